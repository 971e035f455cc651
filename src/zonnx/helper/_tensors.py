"""Tensors from Python values. NumPy is loaded only for values that need converting."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from zonnx._messages import SparseTensorProto, TensorProto
from zonnx._storage import element_types
from zonnx._storage.element_types import ElementType

if TYPE_CHECKING:
    from numpy.typing import NDArray


def make_tensor(
    name: str,
    data_type: int,
    dims: Sequence[int],
    vals: Sequence[Any] | bytes | NDArray[Any],
    raw: bool = False,
) -> TensorProto:
    """A tensor of `vals`, converted to `data_type` and stored in that type's own field.

    The float8 types saturate. With `raw`, nothing is converted: `vals` is the `raw_data`
    itself, or an array whose elements have the right bits.
    """
    element = element_types.of_tensor(name, data_type)
    tensor = TensorProto(name=name, data_type=data_type, dims=dims)
    if any(size < 0 for size in tensor.dims):
        raise ValueError(f"tensor {name!r}: dims {list(tensor.dims)} include a negative one")
    if raw:
        tensor.raw_data = _raw_data(tensor, element, vals)
    else:
        getattr(tensor, element.field).extend(_field_entries(tensor, element, vals))
    return tensor


def make_sparse_tensor(
    values: TensorProto, indices: TensorProto, dims: Sequence[int]
) -> SparseTensorProto:
    """A tensor of shape `dims` that is zero except for `values` at `indices`."""
    return SparseTensorProto(values=values, indices=indices, dims=dims)


def _raw_data(tensor: TensorProto, element: ElementType, vals: object) -> bytes:
    if element.kind == "string":
        raise TypeError(f"tensor {tensor.name!r}: strings cannot be stored in raw_data")
    data = vals if isinstance(vals, bytes) else _array_bytes(tensor, element, vals)
    needed = element.raw_size(math.prod(tensor.dims))
    if len(data) != needed:
        raise ValueError(
            f"tensor {tensor.name!r}: {element.type_string}{list(tensor.dims)} needs "
            f"{needed} bytes of raw data, not {len(data)}"
        )
    return data


def _array_bytes(tensor: TensorProto, element: ElementType, vals: object) -> bytes:
    import numpy as np

    from zonnx._storage.arrays import raw_bytes

    if not isinstance(vals, np.ndarray) or vals.dtype.hasobject:
        raise TypeError(
            f"tensor {tensor.name!r}: raw data is bytes or an array of numbers, "
            f"not this {type(vals).__name__}"
        )
    if element.is_sub_byte:
        _check_count(tensor, vals.nbytes)
    return raw_bytes(vals, element)


def _field_entries(tensor: TensorProto, element: ElementType, vals: Any) -> Any:
    if not _is_ready_to_store(vals, element):
        array = _convert(vals, element)
        if element.kind != "string":
            from zonnx._storage.arrays import field_entries

            _check_count(tensor, array.size)
            return field_entries(array, element)
        vals = array.reshape(-1).tolist()
    _check_count(tensor, len(vals))
    if element.kind == "string":
        return [text.encode() if isinstance(text, str) else text for text in vals]
    return vals


def _is_ready_to_store(vals: Any, element: ElementType) -> bool:
    """Whether `vals` is a flat list of what the field stores, with no bits to rearrange."""
    if not isinstance(vals, list | tuple):
        return False
    classes = set(map(type, vals))
    if element.kind == "string":
        return classes <= {str, bytes}
    if element.kind == "float" and element.bits >= 32:
        return classes <= {float, int}
    if element.kind in ("int", "uint") and not element.is_sub_byte and classes <= {int}:
        span = element.integer_range()
        return min(vals, default=0) in span and max(vals, default=0) in span
    return False


def _convert(vals: Any, element: ElementType) -> NDArray[Any]:
    import numpy as np

    from zonnx._storage.rounding import saturate_cast, to_float8e8m0

    if element.code == TensorProto.FLOAT8E8M0:
        return to_float8e8m0(vals)
    if element.kind == "float" and element.bits == 8:
        return saturate_cast(vals, element.dtype)
    return np.asarray(vals, element.dtype)


def _check_count(tensor: TensorProto, count: int) -> None:
    if count != math.prod(tensor.dims):
        raise ValueError(
            f"Number of values ({count}) does not match tensor dimensions "
            f"{list(tensor.dims)} of {tensor.name!r}"
        )
