"""Types that cover several values: two branches' results, a loop's states, a sequence's items."""

from collections.abc import Callable

from zonnx import _dims
from zonnx._dims import Dim
from zonnx._graph.types import (
    UNKNOWN,
    VARYING,
    MapType,
    OptionalType,
    SequenceType,
    SparseTensorType,
    TensorType,
    Type,
    map_dims,
)
from zonnx.ops._shapes import InferenceError

Widen = Callable[[Dim], Dim]
"""What becomes of a size of the first type where the second has another."""


def fresh(_: Dim) -> Dim:
    return _dims.unknown()


def varying(_: Dim) -> Dim:
    return VARYING


def union(first: Type, second: Type, what: str, widen: Widen = fresh) -> Type:
    """What holds for a value of either type. `what` is a plural: "the branches' results"."""
    if UNKNOWN in (first, second):
        # Whatever the other one is, it is of the same kind and element type.
        return without_shapes(second if first == UNKNOWN else first)
    match first, second:
        case TensorType() as a, TensorType() as b if _elements_agree(a, b):
            return _tensor_union(a, b, widen)
        case SparseTensorType(a), SparseTensorType(b) if _elements_agree(a, b):
            return SparseTensorType(_tensor_union(a, b, widen))
        case SequenceType(one), SequenceType(other):
            return SequenceType(union(one, other, what, varying))
        case OptionalType(one), OptionalType(other):
            return OptionalType(union(one, other, what, widen))
        case MapType(key, one), MapType(other_key, other) if key == other_key:
            return MapType(key, union(one, other, what, varying))
    if first != second:
        raise InferenceError(f"{what} differ in type: {first} and {second}")
    return first


def _elements_agree(first: TensorType, second: TensorType) -> bool:
    return None in (first.element, second.element) or first.element == second.element


def _tensor_union(first: TensorType, second: TensorType, widen: Widen) -> TensorType:
    element = first.element or second.element
    if first.shape is None or second.shape is None or first.rank != second.rank:
        return TensorType(element, None)
    if first.shape == second.shape:
        # Floats are left out, because 0.0 equals -0.0.
        same = first.values == second.values and element is not None and element.kind != "float"
        return TensorType(element, first.shape, first.values if same else None)
    pairs = zip(first.shape, second.shape, strict=True)
    return TensorType(element, tuple(a if a == b else widen(a) for a, b in pairs))


def without_shapes(type_: Type) -> Type:
    match type_:
        case TensorType():
            return type_.with_shape(None)
        case SparseTensorType(dense):
            return SparseTensorType(dense.with_shape(None))
        case SequenceType(item) | OptionalType(item):
            return type(type_)(without_shapes(item))
        case MapType(key, item):
            return MapType(key, without_shapes(item))
    return type_


def without_values(type_: Type) -> Type:
    return map_dims(type_, lambda size: size)


def one_item(sequence: SequenceType) -> Type:
    """The type of one item, which has its own symbol for each size that varies among them."""
    if not isinstance(sequence.item, TensorType):
        return sequence.item
    return map_dims(sequence.item, lambda size: _dims.unknown() if size is VARYING else size)
