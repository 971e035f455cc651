"""If and Loop."""

import itertools
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from zonnx import _dims
from zonnx._dims import Dim
from zonnx._graph.builder import Builder
from zonnx._graph.cloning import clone
from zonnx._graph.graph import Graph
from zonnx._graph.types import TensorType, Type
from zonnx._graph.value import Value
from zonnx._storage.element_types import BY_TYPE_STRING
from zonnx.ops._arrays import Array
from zonnx.ops._families._axes import integers_of, or_fresh
from zonnx.ops._families._iteration import settle, stacked, stacked_type
from zonnx.ops._families._unions import union
from zonnx.ops._registry import downgrade, kernel, same_meaning, shape_rule
from zonnx.ops._rewrite import NotExpressible, Rewriter
from zonnx.ops._shapes import require


def _truth(condition: Type) -> bool | None:
    flags = integers_of(condition) if isinstance(condition, TensorType) else None
    return bool(flags[0]) if flags else None


@shape_rule("If")
def if_types(
    condition: TensorType, *, then_branch: Any, else_branch: Any, outputs: tuple[bool, ...]
) -> tuple[Type, ...]:
    if condition.shape is not None and isinstance(size := condition.size, int):
        require(size == 1, f"the condition has {size} elements")
    counts = then_branch.output_count, else_branch.output_count
    require(set(counts) == {len(outputs)}, f"it has {len(outputs)} outputs, its branches {counts}")
    if (truth := _truth(condition)) is not None:
        (else_branch if truth else then_branch).unreached()
        return cast(tuple[Type, ...], then_branch() if truth else else_branch())
    pairs = zip(then_branch(), else_branch(), strict=True)
    return tuple(union(*pair, "the branches") for pair in pairs)


@kernel("If")
def if_(condition: Array, *, then_branch: Any, else_branch: Any) -> Any:
    return then_branch() if condition.item() else else_branch()


@downgrade("If", below=11)
def refuse_differing_shapes(
    _: Rewriter, _condition: Value, *, then_branch: Graph, else_branch: Graph
) -> None:
    for one, other in zip(then_branch.outputs, else_branch.outputs, strict=True):
        if one.shape is None or other.shape is None:
            continue
        if one.rank != other.rank or any(map(_dims.differ, one.shape, other.shape)):
            raise NotExpressible(f"its branches give {one.type} and {other.type}")


@shape_rule("Loop")
def loop_types(
    limit: TensorType | None,
    condition: TensorType | None,
    *initial: Type,
    body: Any,
    outputs: tuple[bool, ...],
) -> tuple[Type, ...]:
    require(None not in initial, "the initial value of a state is omitted")
    wanted = 1 + len(outputs)
    require(body.output_count == wanted, f"its body has {body.output_count} outputs, not {wanted}")
    index_shape, flag_shape = _counter_shapes(body.input_types)
    keeps_going = False

    def step(states: list[Type]) -> Sequence[Type]:
        nonlocal keeps_going
        index = TensorType(BY_TYPE_STRING["int64"], index_shape, (_dims.unknown(),))
        flag = TensorType(BY_TYPE_STRING["bool"], flag_shape, (True,))
        going, *results = body(index, flag, *states)
        keeps_going = _truth(going) is True
        return cast(Sequence[Type], results)

    final, results = settle(initial, step)
    starts = True if condition is None else _truth(condition)
    count: Dim = 0 if starts is False else _dims.unknown()
    if starts and keeps_going and limit is not None and limit.values:
        count = or_fresh(_dims.maximum(limit.values[0], 0))
    return *final, *(stacked_type(result, count) for result in results[len(final) :])


def _counter_shapes(declared: Sequence[Type]) -> list[tuple[int, ...]]:
    """The iteration number and the condition are scalars, unless the body wants lists of one."""
    require(len(declared) >= 2, "the body must take the iteration number and the condition")
    return [
        (1,) * (type_.rank or 0) if isinstance(type_, TensorType) else () for type_ in declared[:2]
    ]


@kernel("Loop")
def loop(limit: Array | None, condition: Array | None, *states: Any, body: Any) -> tuple[Any, ...]:
    index_shape, flag_shape = _counter_shapes(body.input_types)
    # With only a limit, the standard ignores the body's condition. With neither, it alone can end
    # the loop.
    heeds_body = condition is not None or limit is None
    going = condition is None or condition.item()
    flag, count, rows = np.full(flag_shape, True), len(states), []
    for index in itertools.count() if limit is None else range(limit.item()):
        if not going:
            break
        verdict, *results = body(np.full(index_shape, index, np.int64), flag, *states)
        going = not heeds_body or verdict.item()
        states = tuple(results[:count])
        if len(results) > count:
            rows.append(results[count:])
    declared = enumerate(body.output_types[1 + count :])
    return *states, *(stacked([row[column] for row in rows], type_) for column, type_ in declared)


@downgrade("Loop", below=11)
def carry_something(op: Rewriter, *inputs: Value | None, body: Graph) -> tuple[Value, ...] | None:
    """The first version wants at least one state."""
    if len(inputs) > 2:
        return None
    limit, condition = (*inputs, None, None)[:2]
    idle, twin = op.constant(0.0), clone(body)
    state = Value(f"{body.name}_idle", TensorType(idle.element, ()))
    passed_on = Builder(twin, opset=op.node.opset).Identity(state)
    passed_on.type = state.type
    twin.inputs = [*twin.inputs[:2], state, *twin.inputs[2:]]
    twin.outputs = [twin.outputs[0], passed_on, *twin.outputs[1:]]
    return op.same_outputs(limit, condition, idle, body=twin, outputs=1 + len(op.node.outputs))[1:]


same_meaning("If", "Loop", at=[13, 16, 19, 21, 23, 24, 25])
