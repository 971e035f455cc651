"""Where a result is joined from parts that may differ in scale, such as boxes and their scores."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from typing import TypeAlias

from zonnx._dims import Dim
from zonnx._graph.graph import Graph
from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx.ops._registry import Trait, has_trait

Seams: TypeAlias = dict[int, set[int]]
"""By axis, the indices at which a new part starts."""

_MOST_SEAMS = 64  # on one axis, so that a long chain of joins takes linear time
_LEAST_ELEMENTS = 16  # Fewer may all be sums that happen to cancel, and so tell no scale.


def seams_of_outputs(graph: Graph) -> dict[str, Seams]:
    """Those of each Concat that reaches an output through nothing but moves and casts."""
    found: dict[Value, Seams] = {}
    for node in graph.in_order():
        if node.inputs and node.outputs and (seams := _seams_after(node, found)):
            found[node.outputs[0]] = seams
    return {value.name: found[value] for value in graph.outputs if value in found}


def parts_of(shape: tuple[int, ...], seams: Seams) -> Iterator[tuple[slice, ...]]:
    """An index for each part that is large enough to have a scale of its own."""
    for axis, starts in sorted(seams.items()):
        if axis < len(shape):
            for start, stop in pairwise([0, *sorted(starts), shape[axis]]):
                others = math.prod(shape[:axis] + shape[axis + 1 :])
                if (stop - start) * others >= _LEAST_ELEMENTS:
                    yield *[slice(None)] * axis, slice(start, stop)


def _seams_after(node: Node, found: dict[Value, Seams]) -> Seams:
    source, result = node.inputs[0], node.outputs[0]
    if node.domain or source.shape is None or result.shape is None:
        return {}
    if node.op_type == "Concat":
        return _joined(node, len(result.shape), found)
    if not (seams := found.get(source)) or node.op_type in ("Cast", "CastLike"):
        return seams or {}
    if node.op_type == "Transpose":
        order = node.attributes.get("perm") or range(len(source.shape))[::-1]
        return {axis: seams[old] for axis, old in enumerate(order) if old in seams}
    if has_trait(node, Trait.VIEW):
        return {
            axis: starts
            for old, starts in seams.items()
            for axis in range(len(result.shape))
            if _extent(result.shape, axis) == _extent(source.shape, old)
        }
    if has_trait(node, Trait.MOVES):  # Such as a Gather or a Slice of another axis.
        kept: Seams = {}
        for old, starts in seams.items():
            places = old + len(result.shape) - len(source.shape), old
            alike = (
                a for a in places if result.shape[a : a + 1] == (source.shape[old],) and a >= 0
            )
            if (axis := next(alike, None)) is not None:
                kept[axis] = starts
        return kept
    return {}


def _extent(shape: tuple[Dim, ...], axis: int) -> tuple[Dim, Dim]:
    """An axis's size and stride, which tell it among the axes of another view."""
    stride: Dim = 1
    for size in shape[axis + 1 :]:
        stride *= size
    return shape[axis], stride


def _joined(concat: Node, rank: int, found: dict[Value, Seams]) -> Seams:
    along = concat.attributes.get("axis", 1) % max(rank, 1)
    seams: Seams = defaultdict(set)
    offset: Dim | None = 0
    for part in concat.inputs:
        for axis, starts in found.get(part, {}).items():
            if axis != along:
                seams[axis] |= starts
        if isinstance(offset, int):
            inner = found.get(part, {}).get(along, ())
            seams[along] |= {offset + start for start in (0, *inner)} - {0}
            offset = offset + part.shape[along] if part.shape and part.rank == rank else None
    return {axis: starts for axis, starts in seams.items() if 0 < len(starts) <= _MOST_SEAMS}
