"""Facts about element types, by `TensorProto.DataType`. An unknown one is a KeyError."""

from __future__ import annotations

from collections.abc import KeysView
from typing import TYPE_CHECKING, Any

from zonnx._storage.element_types import BY_CODE, FIELD_TYPES, of_dtype

if TYPE_CHECKING:
    import numpy as np


def get_all_tensor_dtypes() -> KeysView[int]:
    """Every element type but UNDEFINED."""
    return BY_CODE.keys()


def tensor_dtype_to_np_dtype(tensor_dtype: int) -> np.dtype[Any]:
    """The dtype of arrays of this element type."""
    return BY_CODE[tensor_dtype].dtype


def np_dtype_to_tensor_dtype(np_dtype: np.dtype[Any]) -> int:
    """The element type of arrays of this dtype, or a ValueError."""
    import numpy as np

    if not isinstance(np_dtype, np.dtype):
        raise ValueError(f"{np_dtype!r} is not a dtype: pass it through numpy.dtype first")
    return of_dtype(np_dtype).code


def tensor_dtype_to_field(tensor_dtype: int) -> str:
    """The field of `TensorProto` that holds this element type when `raw_data` does not."""
    return BY_CODE[tensor_dtype].field


def tensor_dtype_to_storage_tensor_dtype(tensor_dtype: int) -> int:
    """The element type of the entries of `tensor_dtype_to_field`'s field."""
    return FIELD_TYPES[BY_CODE[tensor_dtype].field].code


def tensor_dtype_to_string(tensor_dtype: int) -> str:
    """A name such as 'TensorProto.FLOAT'."""
    return f"TensorProto.{BY_CODE[tensor_dtype].name}"
