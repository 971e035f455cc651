"""NonZero, Compress, Unique and TopK, which pick elements by their values."""

from functools import partial
from typing import Any

import numpy as np

from zonnx import _dims
from zonnx._graph.node import Node
from zonnx._graph.types import TensorType
from zonnx._graph.value import Value
from zonnx._storage.element_types import BY_TYPE_STRING
from zonnx.ops._arrays import Array, widened
from zonnx.ops._families._axes import (
    entries_if_counted,
    from_front,
    integers_of,
    or_fresh,
    replaced,
)
from zonnx.ops._families._wider_types import cast_back, has_kind
from zonnx.ops._lanes import Lanes, along_axis
from zonnx.ops._registry import (
    Trait,
    batch_rule,
    became_input,
    downgrade,
    kernel,
    same_meaning,
    shape_rule,
    trait,
)
from zonnx.ops._rewrite import NotExpressible, Rewriter, known_array
from zonnx.ops._shapes import normalize_axis, require, shaped

trait(Trait.CORRECTLY_ROUNDED, "TopK", "Unique")
trait(Trait.STEP, "NonZero", "Unique", "TopK")
trait(Trait.REARRANGES, "Compress")


@shape_rule("NonZero")
def non_zero_shape(x: TensorType) -> TensorType:
    known = x.values is not None and all(isinstance(v, int | float) for v in x.values)
    count = sum(value != 0 for value in x.values or ()) if known else _dims.unknown()
    return shaped(_dims.unknown() if x.rank is None else x.rank, count)


@kernel("NonZero")
def non_zero(x: Array) -> Array:
    return np.argwhere(x).T.astype(np.int64, copy=False)


@shape_rule("Compress")
def compress_shape(x: TensorType, condition: TensorType, *, axis: int | None) -> TensorType:
    require(condition.rank in (None, 1), f"condition must have rank 1, not {condition.rank}")
    require(x.rank != 0, "the input may not be a scalar")
    flags = integers_of(condition)
    if axis is None:
        room = None if x.shape is None else x.size
    else:
        axis = normalize_axis(axis, len(x.dims))
        room = x.dims[axis]
    fits = flags is not None and not (isinstance(room, int) and any(flags[room:]))
    count = sum(flags or ()) if fits else _dims.unknown()
    return x.with_shape([count] if axis is None else replaced(x.dims, axis, count))


@kernel("Compress")
def compress(x: Array, condition: Array, *, axis: int | None) -> Array:
    return np.compress(condition, x, axis)


@downgrade("Compress", below=11)
def compress_from_front(op: Rewriter, x: Value, condition: Value, *, axis: int | None) -> Value:
    return op.same(x, condition, axis=axis and from_front(axis, x))


@shape_rule("Unique")
def unique_shape(x: TensorType, *, axis: int | None) -> tuple[TensorType, ...]:
    count = _dims.unknown()
    if x.shape is None:
        dims, total = (count,) if axis is None else None, _dims.unknown()
        return x.with_shape(dims), shaped(count), shaped(total), shaped(count)
    if axis is None:
        return x.with_shape([count]), shaped(count), shaped(x.size), shaped(count)
    axis = normalize_axis(axis, len(x.shape))
    distinct = x.with_shape(replaced(x.shape, axis, count))
    return distinct, shaped(count), shaped(x.shape[axis]), shaped(count)


@kernel("Unique")
def unique(x: Array, *, axis: int | None, sorted: int) -> tuple[Array, ...]:
    keys = widened(x)
    if axis is not None and x.dtype == object:
        # NumPy compares slices only of numbers, so each string gives way to its rank.
        keys = np.unique(x, return_inverse=True)[1].reshape(x.shape)
    _, first, inverse, counts = np.unique(keys, True, True, True, axis)
    inverse = inverse.ravel()
    if not sorted:
        order = first.argsort()
        first, inverse, counts = first[order], order.argsort()[inverse], counts[order]
    return x.take(first, axis), *(a.astype(np.int64, copy=False) for a in (first, inverse, counts))


@shape_rule("TopK")
def top_k_shape(x: TensorType, k: TensorType, *, axis: int) -> tuple[TensorType, TensorType]:
    axis = normalize_axis(axis, len(x.dims))
    if (counts := entries_if_counted(k, "K")) is None:
        counts = (_dims.unknown(),)
    require(len(counts) == 1, f"K must be one number, not {len(counts)}")
    count, size = or_fresh(counts[0]), x.dims[axis]
    if isinstance(count, int):
        in_range = count >= 0 and (not isinstance(size, int) or count <= size)
        require(in_range, f"K is {count}, but the axis has size {size}")
    dims = replaced(x.dims, axis, count)
    return x.with_shape(dims), TensorType(BY_TYPE_STRING["int64"], dims)


@kernel("TopK")
def top_k(x: Array, k: Array, *, axis: int, largest: int = 1, sorted: int = 1) -> Any:
    count, rows = int(k.item()), np.moveaxis(widened(x), axis, -1)
    require(0 <= count <= rows.shape[-1], f"K is {count}, but the axis has size {rows.shape[-1]}")
    if largest:
        # Negating the lowest integer would overflow, and an unsigned one is no use.
        rows = -rows if rows.dtype.kind == "f" else ~rows
    indices = np.moveaxis(_lowest(rows, count), -1, axis)
    return np.take_along_axis(x, indices, axis), indices.astype(np.int64, copy=False)


def _lowest(rows: Array, count: int) -> Array:
    """Where each row's lowest elements are, in rising order. Of equal ones the first wins."""
    if 0 < count < rows.shape[-1] // 4:
        limit = np.partition(rows, count - 1)[..., count - 1 : count]
        if not np.isnan(limit).any():
            below, tied = rows < limit, rows == limit
            room = count - below.sum(-1, keepdims=True)
            if (tied.sum(-1, keepdims=True) > room).any():
                tied &= tied.cumsum(-1) <= room
            chosen = np.nonzero(below | tied)[-1].reshape(*rows.shape[:-1], count)
            order = np.take_along_axis(rows, chosen, -1).argsort(kind="stable")
            return np.take_along_axis(chosen, order, -1)
    return rows.argsort(kind="stable")[..., :count]


@downgrade("TopK", below=11)
def negate_for_smallest(
    op: Rewriter, x: Value, k: Value, *, axis: int, largest: int
) -> tuple[Value, ...]:
    axis = axis if axis == -1 else from_front(axis, x)
    largest_of = partial(op.same_outputs, axis=axis, largest=None, sorted=None, outputs=2)
    if largest:
        return largest_of(x, k)
    if not has_kind(x, "float"):
        raise NotExpressible(f"{x.name!r} is not known to hold floats")
    # Runtimes take NaN for the largest, negated or not. It stays last as an infinity, which a
    # factor of zero turns back into NaN.
    is_number = op.Not(op.IsNaN(x))
    negated, indices = largest_of(op.Where(is_number, op.Neg(x), op.constant(-np.inf, x)), k)
    factors, _ = largest_of(cast_back(op, is_number, x), k)
    return op.Mul(op.Neg(negated), factors), indices


@downgrade("TopK", below=10)
def refuse_taking_none(_: Rewriter, _x: Value, k: Value) -> None:
    if not known_array(k).all():
        raise NotExpressible("it takes no elements, which runtimes refuse at that opset")


became_input("TopK", at=10, as_list=True, k=1)
same_meaning("NonZero", at=[13])
same_meaning("TopK", at=[24])
same_meaning("Compress", "Unique", at=[28])


batch_rule("TopK")(along_axis)


@batch_rule("Compress")
def compress_lanes(node: Node) -> Lanes:
    return iter(()) if node.attribute("axis") is None else along_axis(node)
