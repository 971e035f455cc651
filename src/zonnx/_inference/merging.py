"""Combines an inferred type with a declared one."""

from zonnx import _dims
from zonnx._dims import Dim, Expr
from zonnx._graph.types import (
    UNKNOWN,
    VARYING,
    MapType,
    OptionalType,
    SequenceType,
    SparseTensorType,
    TensorType,
    Type,
)
from zonnx.ops._shapes import InferenceError


class _Conflict(Exception):
    pass


def merge(inferred: Type, declared: Type, name: str) -> Type:
    """All that the two types of the value `name` say together."""
    try:
        return _merge(inferred, declared)
    except _Conflict:
        raise InferenceError(f"{name!r} is declared as {declared}, but is {inferred}") from None


def _merge(inferred: Type, declared: Type) -> Type:
    if UNKNOWN in (inferred, declared):
        return inferred if declared == UNKNOWN else declared
    match inferred, declared:
        case TensorType() as ours, TensorType() as theirs:
            return _merge_tensors(ours, theirs)
        case SparseTensorType(our_dense), SparseTensorType(their_dense):
            return SparseTensorType(_merge_tensors(our_dense, their_dense))
        case SequenceType(our_item), SequenceType(their_item):
            return SequenceType(_merge(our_item, their_item))
        case OptionalType(our_item), OptionalType(their_item):
            return OptionalType(_merge(our_item, their_item))
        case MapType(key, our_item), MapType(other_key, their_item) if key == other_key:
            return MapType(key, _merge(our_item, their_item))
    if inferred != declared:
        raise _Conflict
    return inferred


def _merge_tensors(inferred: TensorType, declared: TensorType) -> TensorType:
    element = inferred.element or declared.element
    if declared.element not in (None, element):
        raise _Conflict
    if inferred.shape is None or declared.shape is None:
        shape = declared.shape if inferred.shape is None else inferred.shape
    elif len(inferred.shape) == len(declared.shape):
        shape = tuple(map(_merge_dims, inferred.shape, declared.shape))
    else:
        raise _Conflict
    return TensorType(element, shape, inferred.values)


def _merge_dims(inferred: Dim, declared: Dim) -> Dim:
    if not isinstance(declared, Expr):
        if isinstance(inferred, int) and inferred != declared:
            raise _Conflict
        return declared
    vague = any(symbol.name is None for symbol in _dims.symbols_in(inferred))
    return declared if vague and declared.name and inferred is not VARYING else inferred
