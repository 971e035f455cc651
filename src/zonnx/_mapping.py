"""The element types in the form that `onnx._mapping` gives them."""

from typing import Any, NamedTuple

import numpy as np

from zonnx._storage.element_types import BY_CODE, FIELD_TYPES

__all__ = ["TENSOR_TYPE_MAP", "TensorDtypeMap"]


class TensorDtypeMap(NamedTuple):
    np_dtype: np.dtype[Any]
    storage_dtype: int
    name: str


TENSOR_TYPE_MAP = {
    code: TensorDtypeMap(
        element.dtype, FIELD_TYPES[element.field].code, f"TensorProto.{element.name}"
    )
    for code, element in BY_CODE.items()
}
