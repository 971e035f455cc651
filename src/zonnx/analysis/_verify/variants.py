"""Variants of an invented set of inputs, for what such a set leaves untried."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

from zonnx._graph.calls import nodes_run_by
from zonnx._graph.graph import Graph, Model
from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx._graph.weights import Array, is_sparse
from zonnx._runtime.random_inputs import (
    is_mask,
    is_position,
    is_quantity,
    keeps_integers,
    rows_indexed_by,
    uses_of,
)
from zonnx._storage.element_types import BY_CODE
from zonnx.ops._registry import Trait, has_trait

Feeds = Mapping[str, Any]

FEW_ELEMENTS = 16
_MOST_FLAGS = 3
_MOST_SETTINGS = 8
_MOST_DEFAULT_BYTES = 256 << 20
_LEAST_PENALTY = 1000
_LAST_POSITION = 16
_MOST_LANDMARKS = 8
_LARGEST_SIZE = 64
_MOST_TRIPS = 10_000
_COMPARISONS = "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"
_THRESHOLDS = *_COMPARISONS, "Clip", "Min", "Max"


def variants(
    model: Model,
    pairs: Sequence[tuple[Value, Value]],
    feeds: Feeds,
    seed: int,
    *,
    believes_declarations: bool,
) -> Iterator[Feeds]:
    """`pairs` are the inputs of `model`, each with the one that stands for it in the new model."""
    graph, rng = model.graph, np.random.default_rng([seed, 2])
    held = steering_loops(model)
    defaults = [old for old, new in pairs if old not in held and _share_a_default(old, new)]
    if believes_declarations:
        defaults = [value for value in defaults if not _may_be_a_declared_size(value)]
    for changes in (
        *_other_flags(feeds),
        _graded_masks(graph, feeds, rng),
        _other_positions(graph, feeds, rng),
        *_landmarks(graph, feeds, held),
        *_other_defaults(defaults, rng),
    ):
        if changes:
            yield {**feeds, **changes}


def steering_loops(model: Model) -> set[Value]:
    """The values that a Loop's condition may follow. With other numbers it might never end."""
    steering: set[Value] = set()
    for node in reversed(model.graph.in_order()):
        if not steering.isdisjoint(node.outputs) or any(map(_is_while, nodes_run_by(node, model))):
            steering.update(node.reads())
    return steering


def _is_while(node: Node) -> bool:
    """Whether this is a Loop that computes its condition, and has no modest limit on its trips."""
    if node.op_type != "Loop" or not node.subgraphs or not node.subgraphs[0].outputs:
        return False
    limit = count.array if (count := node.input(0)) else None
    maker = node.subgraphs[0].outputs[0].producer
    while maker and maker.op_type == "Identity":
        maker = maker.inputs[0].producer
    return bool(maker and maker.inputs) and (limit is None or bool((limit > _MOST_TRIPS).any()))


def _may_be_a_declared_size(value: Value) -> bool:
    if not _may_be_a_size(value):
        return False
    later = (node.outputs for node, _ in uses_of(value, through=lambda *_: True))
    return any(v.info is not None and v.consumers for results in later for v in results)


def _tensors(graph: Graph, feeds: Feeds) -> Iterator[tuple[Value, Array]]:
    for value in graph.inputs:
        if isinstance(fed := feeds.get(value.name), np.ndarray):
            yield value, fed


def _other_flags(feeds: Feeds) -> Iterator[Feeds]:
    """The combinations besides the given one and its reverse, which have had their runs."""
    tensors = ((name, fed) for name, fed in feeds.items() if isinstance(fed, np.ndarray))
    flags = [name for name, fed in tensors if fed.dtype == bool and fed.size == 1][:_MOST_FLAGS]
    for flips in product((False, True), repeat=len(flags)):
        if any(flips) and not all(flips):
            yield {n: np.asarray(feeds[n] ^ flip) for n, flip in zip(flags, flips, strict=True)}


def _graded_masks(graph: Graph, feeds: Feeds, rng: "np.random.Generator") -> Feeds:
    """A float mask may be a weight, a bias or an image, unless the model takes it for a switch."""
    return {
        value.name: np.asarray(rng.standard_normal(fed.shape)).astype(fed.dtype)
        for value, fed in _tensors(graph, feeds)
        if is_mask(value)
        and _kind(value) == "float"
        and not any(_switches(node) for node, _ in uses_of(value, through=_keeps_elements))
    }


def _keeps_elements(node: Node, index: int) -> bool:
    """Whether the result is made of the mask and constants alone."""
    others = (value for i, value in enumerate(node.inputs) if i != index)
    is_scaled = has_trait(node, Trait.ELEMENTWISE) and all(value.is_constant for value in others)
    return is_scaled or (index == 0 and has_trait(node, Trait.MOVES))


def _switches(node: Node) -> bool:
    if node.op_type == "Cast":
        return (target := BY_CODE.get(node.attribute("to"))) is not None and target.kind != "float"
    factors = (v.array for v in node.inputs if node.op_type == "Mul" and v.is_constant)
    penalties = (f is not None and f.size == 1 and abs(f.item()) >= _LEAST_PENALTY for f in factors)
    return node.op_type == "Equal" or any(penalties)


def _other_positions(graph: Graph, feeds: Feeds, rng: "np.random.Generator") -> Feeds:
    """Each input counts on from another start, as after padding on the left or in a later step."""
    changes = {}
    starts = iter(rng.permutation(np.arange(1, _LAST_POSITION)))
    for value, fed in _tensors(graph, feeds):
        if is_position(value) and _kind(value) in ("int", "uint"):
            moved = fed + next(starts, 0)
            rows = rows_indexed_by(value)
            changes[value.name] = np.asarray(moved % rows if rows else moved, fed.dtype)
    return changes


def _landmarks(graph: Graph, feeds: Feeds, held: set[Value]) -> Iterator[Feeds]:
    """Every other element becomes a number that the input is compared with, or lies beyond one."""
    found: dict[tuple[str, float], Array] = {}
    for value, fed in _tensors(graph, feeds):
        if _kind(value) in ("float", "int", "uint") and not is_mask(value) and value not in held:
            for number in _numbers_to_reach(value):
                if number > _LARGEST_SIZE and _may_be_a_size(value):
                    continue
                if len(found) < _MOST_LANDMARKS and fed.size and _holds(fed.dtype, number):
                    changed = found[value.name, number] = fed.copy()
                    changed.flat[min(fed.size - 1, 1) :: 2] = number
    return ({name: changed} for (name, _), changed in found.items())


def _may_be_a_size(value: Value) -> bool:
    if _kind(value) not in ("int", "uint"):
        return False
    return not (is_quantity(value, until=_COMPARISONS) or rows_indexed_by(value))


def _numbers_to_reach(value: Value) -> Iterator[float]:
    for node, _ in uses_of(value, through=keeps_integers):
        for number in _scalars_of(node) if node.op_type in _THRESHOLDS else ():
            if isinstance(number, int | float) and node.op_type == "Equal":
                yield number
            elif isinstance(number, int | float) and 1 <= abs(number) < _LEAST_PENALTY:
                yield 2 * number


def _scalars_of(node: Node) -> Iterator[object]:
    for constant in filter(None, (value.constant for value in node.inputs)):
        if math.prod(constant.shape) == 1:
            yield constant.array().item()
    yield from map(node.attributes.get, ("min", "max"))


def _holds(dtype: np.dtype[Any], number: float) -> bool:
    with np.errstate(all="ignore"):
        return math.isfinite(number) and np.array(number).astype(dtype).item() == number


def _share_a_default(old: Value, new: Value) -> bool:
    """A default that differs may stand for something else, as after a fusion."""
    first, second = old.weight, new.weight
    if first is None or second is None or not (first.is_loaded and second.is_loaded):
        return False
    is_plain = _kind(old) in ("float", "int", "uint", "bool") and not is_sparse(first)
    return is_plain and _bytes(old) <= _MOST_DEFAULT_BYTES and first.digest() == second.digest()


def _other_defaults(defaults: list[Value], rng: "np.random.Generator") -> Iterator[Feeds]:
    """Small ones are settings, and change one at a time, since the model may refuse a value."""
    weights: dict[str, Array] = {}
    settings, room = 0, _MOST_DEFAULT_BYTES
    for value in sorted(defaults, key=_bytes):
        assert value.weight is not None
        if math.prod(value.weight.shape) < FEW_ELEMENTS and settings < _MOST_SETTINGS:
            settings += 1
            yield {value.name: _nearby(value, value.weight.array(), rng)}
        elif _kind(value) == "float" and (room := room - _bytes(value)) >= 0:
            weights[value.name] = _nearby(value, value.weight.array(), rng)
    yield weights


def _nearby(value: Value, default: Array, rng: "np.random.Generator") -> Array:
    """Numbers keep their signs, which a variance needs, and none grows past its type."""
    if _kind(value) == "bool":
        return np.asarray(~default)
    if _kind(value) != "float":
        return np.where(default > 1, default - 1, default + 1).astype(default.dtype)
    factors = 0.5 + 0.25 * rng.random(default.shape, np.float32)
    return np.asarray(default * factors if default.any() else factors).astype(default.dtype)


def _kind(value: Value) -> str | None:
    return value.element.kind if value.element else None


def _bytes(value: Value) -> int:
    assert value.weight is not None
    return math.prod(value.weight.shape) * (value.element.dtype.itemsize if value.element else 1)
