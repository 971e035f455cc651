"""Shape and Size, through which sizes become values."""

import numpy as np

from zonnx import _dims
from zonnx._graph.types import TensorType
from zonnx._graph.value import Value
from zonnx.ops._arrays import Array
from zonnx.ops._families._axes import INT64_MAX
from zonnx.ops._registry import downgrade, kernel, same_meaning, shape_rule
from zonnx.ops._rewrite import Rewriter
from zonnx.ops._shapes import shaped


@shape_rule("Shape")
def shape_shape(x: TensorType, *, start: int = 0, end: int | None) -> TensorType:
    if x.shape is None:
        return shaped(_dims.unknown())
    sizes = x.shape[start:end]
    return TensorType(None, (len(sizes),), sizes)


@kernel("Shape")
def shape(x: Array, *, start: int = 0, end: int | None) -> Array:
    return np.array(x.shape[start:end], np.int64)


@downgrade("Shape", below=15)
def slice_whole_shape(op: Rewriter, x: Value, *, start: int, end: int | None) -> Value:
    whole: Value = op.same(x, start=None, end=None)
    if start == 0 and end is None:
        return whole
    return op.Slice(whole, [start], [INT64_MAX if end is None else end])


@shape_rule("Size")
def size_shape(x: TensorType) -> TensorType:
    return TensorType(None, (), (_dims.unknown() if x.shape is None else x.size,))


@kernel("Size")
def size(x: Array) -> Array:
    return np.array(x.size, np.int64)


same_meaning("Shape", "Size", at=[13, 19, 21, 23, 24, 25])
