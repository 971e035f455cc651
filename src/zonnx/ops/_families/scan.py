"""Scan. Version 8 has a batch axis in front of everything, and scans each batch item apart."""

from collections.abc import Sequence
from functools import reduce
from typing import Any, TypeVar

import numpy as np

from zonnx import _dims
from zonnx._dims import Dim
from zonnx._graph.graph import Graph
from zonnx._graph.types import TensorType, Type
from zonnx._graph.value import Value
from zonnx._storage.element_types import of_dtype
from zonnx.ops._arrays import Array
from zonnx.ops._families._axes import INT64_MAX, from_front, replaced
from zonnx.ops._families._iteration import settle, stacked, stacked_type
from zonnx.ops._registry import downgrade, kernel, same_meaning, shape_rule, upgrade
from zonnx.ops._rewrite import NotExpressible, Rewriter, known_shape
from zonnx.ops._shapes import expect, normalize_axis, require, unify

T = TypeVar("T")
Flags = tuple[int, ...] | None


def _states_and_scanned(inputs: Sequence[T], count: int) -> tuple[Sequence[T], Sequence[T]]:
    require(0 < count <= len(inputs), f"num_scan_inputs is {count}, of {len(inputs)} inputs")
    return inputs[:-count], inputs[-count:]


def _one_each(flags: Flags, count: int, name: str) -> tuple[int, ...]:
    require(not flags or len(flags) == count, f"{name} must have {count} entries")
    return flags or (0,) * count


def _peeled(
    tensors: Sequence[TensorType], axes: Sequence[int], what: str
) -> tuple[Dim, list[TensorType]]:
    """The size that the tensors share along their axes, and their types without those."""
    sizes, slices = [_dims.unknown()], []
    for tensor, axis in zip(tensors, axes, strict=True):
        if tensor.shape is not None:
            axis = normalize_axis(axis, len(tensor.shape))
            sizes.insert(-1, tensor.shape[axis])
            tensor = tensor.with_shape(replaced(tensor.shape, axis))
        slices.append(tensor)
    return reduce(lambda a, b: unify(a, b, what), sizes), slices


@shape_rule("Scan", since=9)
def scan_types(
    *inputs: TensorType,
    body: Any,
    num_scan_inputs: int,
    scan_input_axes: Flags = None,
    scan_output_axes: Flags = None,
    outputs: tuple[bool, ...],
) -> tuple[Type, ...]:
    require(all(isinstance(x, TensorType) for x in inputs), "all inputs must be tensors")
    initial, scanned = _states_and_scanned(inputs, num_scan_inputs)
    wanted = len(outputs)
    require(len(initial) <= wanted, f"it has {len(initial)} loop state variables, {wanted} outputs")
    require(body.output_count == wanted, f"its body has {body.output_count} outputs, not {wanted}")
    input_axes = _one_each(scan_input_axes, len(scanned), "scan_input_axes")
    length, slices = _peeled(scanned, input_axes, "the scanned lengths")
    _, results = settle(initial, lambda states: body(*states, *slices))
    final = list(map(_kept_state, initial, results))
    results = results[len(final) :]
    axes = _one_each(scan_output_axes, len(results), "scan_output_axes")
    return *final, *(stacked_type(r, length, axis) for r, axis in zip(results, axes, strict=True))


def _kept_state(initial: TensorType, result: Type) -> TensorType:
    """Unlike a Loop's, a state must keep its shape, so both of these describe it."""
    last = expect(result, TensorType, "a state")
    shape = last.shape if initial.shape is None else initial.shape
    if initial.shape is not None and initial.rank == last.rank:
        shape = tuple(
            unify(a, b, "a state's sizes") for a, b in zip(initial.shape, last.dims, strict=True)
        )
    return TensorType(initial.element or last.element, shape)


@kernel("Scan", since=9)
def scan(
    *inputs: Array,
    body: Any,
    num_scan_inputs: int,
    scan_input_axes: Flags = None,
    scan_input_directions: Flags = None,
    scan_output_axes: Flags = None,
    scan_output_directions: Flags = None,
) -> tuple[Array, ...]:
    states, scanned = _states_and_scanned(inputs, num_scan_inputs)
    input_axes = _one_each(scan_input_axes, len(scanned), "scan_input_axes")
    backwards = _one_each(scan_input_directions, len(scanned), "scan_input_directions")
    scanned = [
        np.moveaxis(x, axis, 0)[:: -1 if backward else 1]
        for x, axis, backward in zip(scanned, input_axes, backwards, strict=True)
    ]
    lengths = sorted({len(x) for x in scanned})
    require(len(lengths) == 1, f"the scanned lengths differ: {lengths}")
    count, rows = len(states), []
    for index in range(lengths[0]):
        results = body(*states, *(x[index, ...] for x in scanned))
        states = results[:count]
        rows.append(results[count:])
    types = body.output_types[count:] if rows else _types_without_running(body, states, scanned)
    axes = _one_each(scan_output_axes, len(types), "scan_output_axes")
    prepended = _one_each(scan_output_directions, len(types), "scan_output_directions")
    return *states, *(
        stacked(
            [row[column] for row in rows[:: -1 if prepended[column] else 1]], type_, axes[column]
        )
        for column, type_ in enumerate(types)
    )


def _types_without_running(
    body: Any, states: Sequence[Array], scanned: Sequence[Array]
) -> Sequence[Type]:
    """For a scan of no steps: what the body states, or else what it makes of a step of zeros."""
    stated: Sequence[Type] = body.output_types[len(states) :]
    shapes = [type_.shape if isinstance(type_, TensorType) else None for type_ in stated]
    if all(shape is not None and all(isinstance(size, int) for size in shape) for shape in shapes):
        return stated
    results = body(*states, *(np.zeros(x.shape[1:], x.dtype) for x in scanned))
    return [TensorType(of_dtype(r.dtype), r.shape) for r in results[len(states) :]]


@shape_rule("Scan", since=8)
def batched_scan_types(
    _lengths: TensorType | None,
    *inputs: TensorType,
    body: Any,
    num_scan_inputs: int,
    outputs: tuple[bool, ...],
) -> tuple[Type, ...]:
    require(all(isinstance(x, TensorType) for x in inputs), "all inputs must be tensors")
    batch, items = _peeled(inputs, [0] * len(inputs), "batch sizes")
    results = scan_types(*items, body=body, num_scan_inputs=num_scan_inputs, outputs=outputs)
    return tuple(stacked_type(result, batch) for result in results)


@kernel("Scan", since=8)
def batched_scan(
    lengths: Array | None, *inputs: Array, body: Any, num_scan_inputs: int, directions: Flags
) -> tuple[Array, ...]:
    states, scanned = _states_and_scanned(inputs, num_scan_inputs)
    batch, longest = scanned[0].shape[:2]

    def scan_item(item_states: list[Array], sequences: list[Array]) -> list[Array]:
        results = scan(
            *item_states,
            *sequences,
            body=body,
            num_scan_inputs=num_scan_inputs,
            scan_input_directions=directions,
        )
        return [*results[: len(states)], *(_padded(r, longest) for r in results[len(states) :])]

    if not batch:
        blanks = [np.zeros(x.shape[1:], x.dtype) for x in inputs]
        results = scan_item(blanks[: len(states)], [x[:0] for x in blanks[len(states) :]])
        return tuple(result[None][:0] for result in results)
    used = [longest] * batch if lengths is None else lengths.tolist()
    rows = [
        scan_item([x[item, ...] for x in states], [x[item, : used[item]] for x in scanned])
        for item in range(batch)
    ]
    return tuple(map(np.stack, zip(*rows, strict=True)))


def _padded(steps: Array, length: int) -> Array:
    filler = np.full((length - len(steps), *steps.shape[1:]), "" if steps.dtype == object else 0)
    return np.concatenate([steps, filler.astype(steps.dtype)])


@upgrade("Scan", to=9, opset=9)
def scan_over_batch_too(
    op: Rewriter,
    lengths: Value | None,
    *inputs: Value,
    body: Graph,
    num_scan_inputs: int,
    directions: Flags,
) -> Any:
    if lengths is not None:
        raise NotExpressible("it has sequence_lens")
    count = len(op.node.outputs)

    def one_item(inner: Rewriter, *items: Value) -> Any:
        return inner.Scan(
            *items,
            body=body,
            num_scan_inputs=num_scan_inputs,
            scan_input_directions=directions,
            outputs=count,
        )

    types = [TensorType(x.element, x.shape and x.shape[1:]) for x in inputs]
    outer = op.subgraph("batch_item", one_item, types)
    return op.call("Scan", *inputs, body=outer, num_scan_inputs=len(inputs), outputs=count)


@downgrade("Scan", below=9)
def scan_batch_of_one(
    op: Rewriter,
    *inputs: Value,
    body: Graph,
    num_scan_inputs: int,
    scan_input_axes: Flags,
    scan_input_directions: Flags,
    scan_output_axes: Flags,
    scan_output_directions: Flags,
) -> Any:
    states, scanned = _states_and_scanned(inputs, num_scan_inputs)
    input_axes = _one_each(scan_input_axes, len(scanned), "scan_input_axes")
    scanned = [_moved(op, x, axis, 0) for x, axis in zip(scanned, input_axes, strict=True)]
    batched = op.call(
        "Scan",
        None,
        *(op.Unsqueeze(x, [0]) for x in (*states, *scanned)),
        body=body,
        num_scan_inputs=num_scan_inputs,
        directions=scan_input_directions,
        outputs=len(op.node.outputs),
        opset=8,
    )
    results = [op.Squeeze(result, [0]) for result in batched]
    for column, index in enumerate(range(len(states), len(results))):
        if scan_output_directions and scan_output_directions[column]:
            results[index] = op.Slice(results[index], [-1], [-INT64_MAX], [0], [-1])
        if scan_output_axes:
            results[index] = _moved(op, results[index], 0, scan_output_axes[column])
    return tuple(results)


def _moved(op: Rewriter, x: Value, source: int, target: int) -> Value:
    if source == target:
        return x
    order = list(range(len(known_shape(x))))
    order.insert(from_front(target, x), order.pop(source))
    return op.Transpose(x, perm=order)


@downgrade("Scan", below=11)
def scan_axes_from_front(
    op: Rewriter, *inputs: Value, scan_input_axes: Flags, scan_output_axes: Flags
) -> Any:
    def counted(axes: Flags, values: Sequence[Value]) -> Flags:
        return tuple(map(from_front, axes, values[-len(axes) :])) if axes else None

    return op.same_outputs(
        *inputs,
        scan_input_axes=counted(scan_input_axes, inputs),
        scan_output_axes=counted(scan_output_axes, op.node.outputs),
    )


same_meaning("Scan", at=[16, 19, 21, 23, 24, 25])
