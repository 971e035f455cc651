"""Operators that make tensors from their attributes."""

import numpy as np

from zonnx._graph.types import TensorType
from zonnx.ops._arrays import Array
from zonnx.ops._registry import kernel, same_meaning, shape_rule


@shape_rule("Constant")
def constant_shape(*, value: TensorType) -> TensorType:
    return value


@kernel("Constant")
def constant(*, value: Array) -> Array:
    return np.asarray(value)


same_meaning("Constant", at=[9, 11, 12, 13, 19, 21, 23, 24, 25])
