"""What Loop and Scan share: states that are carried, and results that are stacked."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar

import numpy as np

from zonnx import _dims
from zonnx._dims import Dim, Expr
from zonnx._graph.types import OptionalType, TensorType, Type, map_dims
from zonnx.ops._arrays import Array
from zonnx.ops._families._unions import union, without_shapes, without_values
from zonnx.ops._shapes import expect, normalize_axis, require

# A body is inferred once more for each round in which a state's size turns out to change, and the
# rounds of nested loops multiply. Past these limits the states go in without shapes.
_MAX_ROUNDS = 4
_MAX_NESTING = 3
_nesting = ContextVar("nesting", default=0)

Step = Callable[[list[Type]], Sequence[Type]]


def settle(initial: Sequence[Type], step: Step) -> tuple[list[Type], Sequence[Type]]:
    """The states' final types, and the body's results in any iteration.

    `step` infers the body from the states' types; its results begin with the next states. A state
    keeps a size only if the body, given that size, returns it.
    """
    changing: set[Dim] = set()

    def widen(size: Dim) -> Dim:
        if size not in changing:
            changing.add(size := _dims.unknown())
        return size

    def joined(states: list[Type], results: Sequence[Type]) -> list[Type]:
        require(len(results) >= len(states), "the body has too few outputs")
        return [
            union(state, _wrapped_like(state, result), "a state and its next value", widen)
            for state, result in zip(states, results, strict=False)
        ]

    states = list(map(without_values, initial))
    token = _nesting.set(_nesting.get() + 1)
    try:
        for _ in range(_MAX_ROUNDS if _nesting.get() <= _MAX_NESTING else 0):
            results = step(states)
            previous, states = states, joined(states, results)
            if states == previous:
                break
        else:
            states = list(map(without_shapes, states))
            results = step(states)
            states = joined(states, results)
    finally:
        _nesting.reset(token)
    # The body's symbols stand for one iteration's sizes, so the final states get their own.
    final = [
        map_dims(s, lambda size: _dims.unknown() if size in changing else size) for s in states
    ]
    return list(map(_unwrapped_like, final, results)), results


# A state may start as an optional that the body fills.
def _wrapped_like(state: Type, result: Type) -> Type:
    needs_wrapping = isinstance(state, OptionalType) and not isinstance(result, OptionalType)
    return OptionalType(result) if needs_wrapping else result


def _unwrapped_like(state: Type, result: Type) -> Type:
    is_filled = isinstance(state, OptionalType) and not isinstance(result, OptionalType)
    return state.item if is_filled and isinstance(state, OptionalType) else state


def stacked_type(result: Type, count: Dim, axis: int = 0) -> TensorType:
    """Stacking needs one shape in all iterations, so here the body's symbols do hold throughout."""
    item = expect(result, TensorType, "a scan output")
    if item.shape is None:
        return item
    axis = normalize_axis(axis, len(item.shape) + 1)
    # A body that never runs may have sizes that are negative.
    sizes = [size if _dims.differ(count, 0) else _dims.maximum(size, 0) for size in item.shape]
    return item.with_shape([*sizes[:axis], count, *sizes[axis:]])


def stacked(items: Sequence[Array], declared: Type, axis: int = 0) -> Array:
    if items:
        return np.stack(items, axis)
    # Nothing ran that could show the sizes, so those that are not stated are 0.
    element, dims = declared[:2] if isinstance(declared, TensorType) else (None, None)
    sizes = [0 if isinstance(size, Expr) else size for size in dims or ()]
    empty = np.empty((0, *sizes), element.dtype if element else np.float32)
    return empty if dims is None else np.moveaxis(empty, 0, axis)
