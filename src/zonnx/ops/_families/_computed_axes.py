"""For versions whose axes are an attribute: the same work, with axes that a run computes."""

from contextlib import suppress

import numpy as np

from zonnx._graph.value import Value
from zonnx._messages import TensorProto
from zonnx.ops._arrays import Array
from zonnx.ops._rewrite import NotExpressible, Rewriter, known_array, known_shape


def is_computed(value: Value) -> bool:
    with suppress(NotExpressible):
        known_array(value)
        return False
    return True


def count_of(axes: Value) -> int:
    if axes.shape is None or len(axes.shape) != 1 or not isinstance(axes.shape[0], int):
        raise NotExpressible(f"{axes.name!r} is not a constant, nor of a known length")
    return axes.shape[0]


def marks_of(op: Rewriter, axes: Value, rank: int) -> Value:
    """For each of `rank` axes, 1 if it is among `axes` and else 0."""
    return _summed_rows(op, np.eye(rank, dtype=np.int64), axes)


def squeezed(op: Rewriter, x: Value, marks: Value, like: Value) -> Value:
    """`x`, in the shape of `like` without the marked axes."""
    is_kept = op.Not(op.Cast(marks, to=TensorProto.BOOL))
    return reshaped(op, x, op.Compress(op.Shape(like), is_kept, axis=0), like)


def unsqueezed(op: Rewriter, x: Value, axes: Value) -> Value:
    rank = len(known_shape(x)) + count_of(axes)
    added_so_far = _summed_rows(op, np.tri(rank, dtype=np.int64).T, axes)
    sources = op.Sub(np.arange(1, rank + 1), added_so_far)
    sources = op.Mul(sources, op.Sub(1, marks_of(op, axes, rank)))
    return reshaped(op, x, op.Gather(op.Concat([1], op.Shape(x), axis=0), sources), x)


def reshaped(op: Rewriter, x: Value, shape: Value, like: Value) -> Value:
    """A Reshape to sizes that are 1 or those of `like`."""
    is_filled = all(isinstance(size, int) and size > 0 for size in known_shape(like))
    return op.Reshape(x, shape, allowzero=None if is_filled else 1)


def _summed_rows(op: Rewriter, table: Array, axes: Value) -> Value:
    """The table is there twice, for axes that count from the back and from the front."""
    count_of(axes)
    rows = op.Gather(np.concatenate([table, table]), op.Add(axes, len(table)))
    return op.ReduceSum(rows, [0], keepdims=0)
