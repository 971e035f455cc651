"""The Reduce operators, ArgMax and ArgMin."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from zonnx import _dims
from zonnx._graph.types import NotKnown, Shape, TensorType
from zonnx._graph.value import Value
from zonnx.ops._arrays import Array, cast_like, finite_range, is_float, widened
from zonnx.ops._families import _computed_axes as computed
from zonnx.ops._families import _exact as exact
from zonnx.ops._families._axes import count_axis_from_front
from zonnx.ops._families._wider_types import at_least_float32, cast_back, cast_to, gained_types
from zonnx.ops._families.arithmetic import divide
from zonnx.ops._registry import (
    Trait,
    became_input,
    downgrade,
    function_body,
    kernel,
    same_meaning,
    shape_rule,
    trait,
    value_rule,
)
from zonnx.ops._rewrite import Rewriter, known_array, known_shape
from zonnx.ops._shapes import normalize_axis, require, shaped, unknown_dims

Axes = tuple[int, ...]
Reducer = Callable[[Array, Axes], Any]
"""Keeps the reduced axes, with size 1."""


def _sum(x: Array, axes: Axes) -> Any:
    return np.add.reduce(x, axes, keepdims=True)


def _mean(x: Array, axes: Axes) -> Any:
    total = _sum(x, axes)
    return divide(total, np.array(math.prod(x.shape[axis] for axis in axes), total.dtype))


def _extremes(x: Array) -> tuple[Any, Any]:
    if x.dtype == bool:
        return False, True
    return (-np.inf, np.inf) if is_float(x) else finite_range(x.dtype)


def _as_floats(x: Array) -> Array:
    return x if is_float(x) else x.astype(np.float64)


def _log_sum_exp(x: Array, axes: Axes) -> Any:
    numbers = _as_floats(x)
    peak = numbers.max(axes, keepdims=True, initial=-np.inf)
    shift = np.where(np.isfinite(peak), peak, 0)
    return np.log(_sum(np.exp(numbers - shift), axes)) + shift


_REDUCERS: dict[str, Reducer] = {
    "ReduceSum": _sum,
    "ReduceMean": _mean,
    "ReduceProd": lambda x, axes: x.prod(axes, keepdims=True),
    "ReduceMax": lambda x, axes: x.max(axes, keepdims=True, initial=_extremes(x)[0]),
    "ReduceMin": lambda x, axes: x.min(axes, keepdims=True, initial=_extremes(x)[1]),
    "ReduceL1": lambda x, axes: _sum(np.abs(x), axes),
    "ReduceL2": lambda x, axes: np.sqrt(_sum(np.square(_as_floats(x)), axes)),
    "ReduceLogSum": lambda x, axes: np.log(_sum(_as_floats(x), axes)),
    "ReduceLogSumExp": _log_sum_exp,
    "ReduceSumSquare": lambda x, axes: _sum(np.square(x), axes),
}
FAMILY = tuple(_REDUCERS)
_BESIDES_SUM = FAMILY[1:]
ARG_FAMILY = "ArgMax", "ArgMin"

trait(Trait.REDUCTION, *FAMILY, *ARG_FAMILY)
trait(Trait.STEP, *ARG_FAMILY)
trait(Trait.POLE, "ReduceLogSum")
trait(Trait.CORRECTLY_ROUNDED, "ReduceMax", "ReduceMin")
trait(Trait.WIDE_ACCUMULATION, *(name for name in FAMILY if name not in ("ReduceMax", "ReduceMin")))


def _reduced_axes(listed: Any, rank: int, noop_with_empty_axes: int) -> Axes:
    if not listed:
        return () if noop_with_empty_axes else tuple(range(rank))
    return tuple({normalize_axis(axis, rank) for axis in listed})


def _reduced_shape(shape: Shape, axes: Axes, keepdims: int) -> TensorType:
    return shaped(
        *(1 if i in axes else size for i, size in enumerate(shape) if keepdims or i not in axes)
    )


@shape_rule(*FAMILY)
def reduce_shape(
    x: TensorType, axes: TensorType | None, *, keepdims: int, noop_with_empty_axes: int = 0
) -> TensorType:
    require(axes is None or (axes.rank or 0) <= 1, "axes must have rank 1")
    try:
        listed = () if axes is None or axes.size == 0 else axes.constants()
    except NotKnown:
        assert axes is not None
        if keepdims:
            return shaped(*(1 if size == 1 else _dims.unknown() for size in x.dims))
        return shaped(*unknown_dims(len(x.dims) - axes.size))
    if not (listed or keepdims or noop_with_empty_axes):
        return shaped()
    return _reduced_shape(
        x.dims, _reduced_axes(listed, len(x.dims), noop_with_empty_axes), keepdims
    )


def _over_axes(reducer: Reducer) -> Callable[..., Array]:
    def reduce(
        x: Array, axes: Array | None, *, keepdims: int, noop_with_empty_axes: int = 0
    ) -> Array:
        listed = None if axes is None else axes.ravel().tolist()
        chosen = _reduced_axes(listed, x.ndim, noop_with_empty_axes)
        result = cast_like(reducer(widened(x), chosen), x)
        return result if keepdims else result.squeeze(chosen)

    return reduce


def _symbolic(combine: Callable[[Any, Any], Any], identity: int | None) -> Callable[..., Array]:
    pairwise = np.frompyfunc(combine, 2, 1, identity=identity)

    def reducer(x: Array, axes: Axes) -> Any:
        if x.dtype != object:
            raise NotKnown
        return pairwise.reduce(x, axes, keepdims=True)

    return _over_axes(reducer)


for _name, _reducer in _REDUCERS.items():
    kernel(_name)(_over_axes(_reducer))

value_rule("ReduceSum")(_symbolic(exact.add, 0))
value_rule("ReduceProd")(_symbolic(exact.multiply, 1))
value_rule("ReduceMax")(_symbolic(exact.maximum, None))
value_rule("ReduceMin")(_symbolic(exact.minimum, None))


@function_body("ReduceL1", since=18)
def l1_body(op: Rewriter, x: Value, axes: Value | None, **attributes: Any) -> Value:
    return op.ReduceSum(op.Abs(x), axes, **attributes)


@function_body("ReduceSumSquare", since=18)
def sum_square_body(op: Rewriter, x: Value, axes: Value | None, **attributes: Any) -> Value:
    return op.ReduceSum(op.Mul(x, x), axes, **attributes)


@function_body("ReduceL2", since=18)
def l2_body(op: Rewriter, x: Value, axes: Value | None, **attributes: Any) -> Value:
    return cast_back(
        op, op.Sqrt(sum_square_body(op, at_least_float32(op, x), axes, **attributes)), x
    )


@function_body("ReduceLogSum", since=18)
def log_sum_body(op: Rewriter, x: Value, axes: Value | None, **attributes: Any) -> Value:
    return cast_back(op, op.Log(op.ReduceSum(at_least_float32(op, x), axes, **attributes)), x)


@function_body("ReduceLogSumExp", since=18)
def log_sum_exp_body(op: Rewriter, x: Value, axes: Value | None, **attributes: Any) -> Value:
    numbers = at_least_float32(op, x)
    peak = op.ReduceMax(numbers, axes, **attributes | {"keepdims": 1})
    is_finite = op.Less(op.Abs(peak), op.constant(np.inf, like=numbers))
    shift = op.Where(is_finite, peak, op.constant(0, like=numbers))
    total = op.ReduceSum(op.Exp(op.Sub(numbers, shift)), axes, **attributes)
    # Summing over axes of size 1 only drops them, if `keepdims` says so.
    return cast_back(op, op.Add(op.Log(total), op.ReduceSum(shift, axes, **attributes)), x)


became_input("ReduceSum", at=13, axes=1)
became_input(*_BESIDES_SUM, at=18, axes=1)
same_meaning(*_BESIDES_SUM, *ARG_FAMILY, at=[13])
same_meaning("ReduceLogSum", "ReduceLogSumExp", at=[28])
gained_types("ReduceMax", "ReduceMin", at=12, int8="int32", uint8="int32")


@downgrade("ReduceMax", "ReduceMin", below=20)
def reduce_booleans_as_bytes(op: Rewriter, x: Value, axes: Value | None) -> Value | None:
    if x.element is None or x.element.kind != "bool":
        return None
    # Unsigned, so that the extremes of an empty set are zero and not zero.
    return cast_back(op, op.same(cast_to(op, x, "uint8"), axes), x)


@downgrade("ReduceSum", below=13)
@downgrade(*_BESIDES_SUM, below=18)
def state_axes(
    op: Rewriter, x: Value, axes: Value | None, *, keepdims: int, noop_with_empty_axes: int
) -> Value:
    if axes is not None and axes.shape != (0,) and computed.is_computed(axes):
        return _over_computed_axes(op, x, axes, keepdims)
    listed = [] if axes is None or axes.shape == (0,) else known_array(axes).ravel().tolist()
    if listed or not noop_with_empty_axes:
        return op.same(x, axes=tuple(listed) or None, noop_with_empty_axes=None)
    return op.same(op.Unsqueeze(x, [0]), axes=(0,), keepdims=0, noop_with_empty_axes=None)


def _over_computed_axes(op: Rewriter, x: Value, axes: Value, keepdims: int) -> Value:
    """Each axis becomes two, (size, 1) to stay or (1, size) to go, and every second is reduced."""
    rank, shape = len(known_shape(x)), op.Shape(x)
    marks = computed.marks_of(op, axes, rank)
    excess = op.Mul(marks, op.Sub(shape, 1))
    halves = (op.Unsqueeze(sizes, [1]) for sizes in (op.Sub(shape, excess), op.Add(excess, 1)))
    paired = computed.reshaped(op, x, op.Reshape(op.Concat(*halves, axis=1), [-1]), x)
    seconds = tuple(range(1, 2 * rank, 2))
    reduced = op.same(paired, axes=seconds, keepdims=0, noop_with_empty_axes=None)
    return reduced if keepdims else computed.squeezed(op, reduced, marks, x)


@downgrade(*FAMILY, below=11)
def count_axes_from_front(op: Rewriter, x: Value, *, axes: Axes | None) -> Value | None:
    if not axes or min(axes) >= 0:
        return None
    return op.same(x, axes=tuple(normalize_axis(axis, len(known_shape(x))) for axis in axes))


@shape_rule(*ARG_FAMILY)
def arg_shape(x: TensorType, *, axis: int, keepdims: int) -> TensorType:
    return _reduced_shape(x.dims, (normalize_axis(axis, len(x.dims)),), keepdims)


def _index_of(find: Callable[..., Any]) -> Callable[..., Array]:
    def index(x: Array, *, axis: int, keepdims: int, select_last_index: int = 0) -> Array:
        ordered = np.flip(x, axis) if select_last_index else x
        found = np.asarray(find(widened(ordered), axis, keepdims=bool(keepdims)), np.int64)
        return x.shape[axis] - 1 - found if select_last_index else found

    return index


kernel("ArgMax")(_index_of(np.argmax))
kernel("ArgMin")(_index_of(np.argmin))


@downgrade(*ARG_FAMILY, below=12)
def search_reversed(op: Rewriter, x: Value, *, axis: int, select_last_index: int) -> Value | None:
    if not select_last_index:
        return None
    backwards = op.Slice(x, [-1], [np.iinfo(np.int64).min], [axis], [-1])
    last = op.Sub(op.Gather(op.Shape(x), axis if axis >= 0 else axis + len(known_shape(x))), 1)
    return op.Sub(last, op.same(backwards, select_last_index=None))


downgrade(*ARG_FAMILY, below=11)(count_axis_from_front)
