"""Whether results agree with each other, and with inferred types."""

from typing import Any

import numpy as np

from zonnx import _dims
from zonnx._dims import Dim, Expr
from zonnx._graph.types import VARYING, MapType, OptionalType, SequenceType, TensorType, Type
from zonnx._storage import element_types
from zonnx.ops._arrays import is_float

# By the bits of a float; narrower ones must be equal.
_TOLERANCES = {16: 2e-2, 32: 2e-4, 64: 2e-6, 128: 2e-6}


def tolerance_of(element: element_types.ElementType) -> float:
    return _TOLERANCES.get(element.bits, 0) if element.kind in ("float", "complex") else 0


def difference(got: Any, wanted: Any) -> str | None:
    """How two results differ beyond float rounding, if they do."""
    if isinstance(wanted, dict) and isinstance(got, dict):
        if got.keys() != wanted.keys():
            return f"keys {list(got)}, not {list(wanted)}"
        return difference([got[key] for key in wanted], list(wanted.values()))
    if isinstance(wanted, list | tuple) and isinstance(got, list | tuple):
        if len(got) != len(wanted):
            return f"{len(got)} items, not {len(wanted)}"
        found = (f"[{i}] {d}" for i, d in enumerate(map(difference, got, wanted)) if d)
        return next(found, None)
    got, wanted = np.asarray(got), np.asarray(wanted)
    element, got_element = element_types.of_dtype(wanted.dtype), element_types.of_dtype(got.dtype)
    if (got_element, got.shape) != (element, wanted.shape):
        return f"{TensorType(got_element, got.shape)}, not {TensorType(element, wanted.shape)}"
    if element.kind in ("float", "complex"):
        tolerance = tolerance_of(element)
        wide = np.complex128 if element.kind == "complex" else np.float64
        close = np.isclose(got.astype(wide), wanted.astype(wide), tolerance, tolerance, True)
    else:
        close = got == wanted
    if np.all(close):
        return None
    index = tuple(map(int, np.argwhere(~np.asarray(close))[0]))
    return f"{got[index]}, not {wanted[index]}, at {list(index)}"


def contradiction(type_: Type, result: Any, sizes: dict[Expr, Dim]) -> str | None:
    """How a result belies its type. Fresh symbols are added to `sizes` as they are met."""
    match type_, result:
        case OptionalType(item), _:
            return None if result is None else contradiction(item, result, sizes)
        case SequenceType(item), list():
            return next(filter(None, (contradiction(item, part, sizes) for part in result)), None)
        case MapType(), dict():
            return None
        case TensorType(element, shape, values), np.ndarray():
            actual = TensorType(element_types.of_dtype(result.dtype), result.shape)
            if element != actual.element or not _agree(shape, result.shape, sizes):
                return f"inferred {type_}, but got {actual}"
            if not is_float(result) and not _agree(values, result.ravel().tolist(), sizes):
                return f"inferred the values {values}, but got {result.ravel().tolist()}"
            return None
    return f"inferred {type_}, but got a {type(result).__name__}"


def _agree(inferred: Any, actual: Any, sizes: dict[Expr, Dim]) -> bool:
    if inferred is None:
        return True
    if len(inferred) != len(actual):
        return False
    for dim, number in zip(inferred, actual, strict=True):
        value = _dims.substitute(dim, sizes) if isinstance(dim, Expr) else dim
        if not isinstance(value, Expr):
            if value != number:
                return False
        elif not value.bounds[0] <= number <= value.bounds[1]:
            return False
        elif value is not VARYING and _dims.symbols_in(value) == {value}:
            sizes[value] = number
    return True
