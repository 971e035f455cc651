"""Gather, GatherElements and GatherND."""

import numpy as np

from zonnx._graph.types import TensorType
from zonnx._graph.value import Value
from zonnx.ops._arrays import Array
from zonnx.ops._families._axes import from_front, indices_from_front, replaced
from zonnx.ops._registry import downgrade, kernel, same_meaning, shape_rule, value_rule
from zonnx.ops._rewrite import Rewriter
from zonnx.ops._shapes import normalize_axis


@shape_rule("Gather")
def gather_shape(x: TensorType, indices: TensorType, *, axis: int) -> TensorType:
    axis = normalize_axis(axis, len(x.dims))
    return x.with_shape(replaced(x.dims, axis, *indices.dims))


@value_rule("Gather")
@kernel("Gather")
def gather(x: Array, indices: Array, *, axis: int) -> Array:
    if x.flags.c_contiguous:
        return np.asarray(x.take(indices, axis), x.dtype)
    # `take` would first copy all of `x`, which may be a transposed weight.
    return np.asarray(x[(slice(None),) * normalize_axis(axis, x.ndim) + (indices,)], x.dtype)


@downgrade("Gather", below=11)
def gather_from_front(op: Rewriter, x: Value, indices: Value, *, axis: int) -> Value:
    indices = indices_from_front(op, indices, x, axis)
    return op.same(x, indices, axis=axis if x.rank is None else from_front(axis, x))


same_meaning("Gather", at=[13])
