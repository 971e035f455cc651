"""Input axes of one name become one size, where the number of heads proves them equal.

An exporter may split `[a, length, 64]` into `[b, length, -1, 16]`, reading the batch `b` from
another input. That makes `4 * a / b` heads, and hides every pattern behind them. It may do the same
with the length, or with both.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from zonnx import _dims
from zonnx._dims import Dim, Expr
from zonnx._graph.builder import Builder
from zonnx._graph.graph import Graph, Model
from zonnx._graph.node import Node
from zonnx._graph.types import dims_in, map_dims
from zonnx._inference.engine import infer
from zonnx.ops._rewrite import known_shape, known_values
from zonnx.passes._facts import is_a, is_plain
from zonnx.passes._removal import release
from zonnx.passes._runner import built_in
from zonnx.passes._simplify.reshaping import constant_target


class _Ratio(NamedTuple):
    """`heads * above / below`, which a Reshape has shown to be a whole number."""

    heads: int
    above: Expr
    below: Expr


@built_in
def join_sizes(model: Model) -> bool:
    graph = model.graph
    given = {size for value in graph.inputs for size in dims_in(value.type)}
    if not any(map(_dims.has_namesakes, given)) or not any(map(_ratio_made_by, graph)):
        return False
    running = graph.needed_for(graph.outputs)
    reshapes = {node: made for node in running if (made := _ratio_made_by(node))}
    ratios = dict(reshapes.values())
    equal = {ratio[1:] for node in running for ratio in _pinned_by(node, ratios)}
    changed = False
    for reshape, (size, ratio) in reshapes.items():
        if ratio[1:] not in equal:
            continue
        if {ratio.above, ratio.below} <= given:
            _join(graph, ratio.above, ratio.below)
            given.remove(ratio.above)
            changed = True
        else:
            changed |= _copy_the_batch(reshape, size, ratio) or _state_the_heads(reshape, ratio)
    if changed:
        infer(model)
    return changed


def _join(graph: Graph, old: Expr, new: Expr) -> None:
    for value in graph.inputs:
        value.refine_type(map_dims(value.type, lambda size: _dims.substitute(size, {old: new})))


def _copy_the_batch(reshape: Node, heads: Dim, ratio: _Ratio) -> bool:
    """For a batch that is not one input's, as when two have been broadcast together."""
    (x, stated), (batch, *sizes) = reshape.inputs, known_shape(reshape.output)
    if batch != ratio.below:
        return False
    shape = ratio.above, *(ratio.heads if size == heads else size for size in sizes)
    if not (target := constant_target(x.shape, shape, nonzero=1)) or not reshape.graph:
        return False
    reshape.set_input(1, Builder(reshape.graph, reshape).constant(target))
    reshape.attributes.pop("allowzero", None)
    release([stated])
    return True


def _state_the_heads(reshape: Node, ratio: _Ratio) -> bool:
    """Turns the target's -1 into their number."""
    stated = reshape.inputs[1]
    if not reshape.graph:
        return False
    steps = [ratio.heads + 1 if entry == -1 else 0 for entry in known_values(stated) or ()]
    reshape.set_input(1, Builder(reshape.graph, reshape).Add(stated, steps))
    return True


def _ratio_made_by(node: Node) -> tuple[Dim, _Ratio] | None:
    target = known_values(node.inputs[1]) if is_a(node, "Reshape") and node.input(1) else None
    if not target or -1 not in target or not node.inputs[0].shape or not node.output.shape:
        return None
    axis = target.index(-1)
    size, leading = node.output.shape[axis], (node.inputs[0].shape, node.output.shape[:axis])
    differing = [(old, new) for old, new in zip(*leading, strict=False) if old != new]
    above, below = (math.prod(pair[side] for pair in differing) for side in (0, 1))
    if not isinstance(above, Expr) or not isinstance(below, Expr) or above == below:
        return None
    if not isinstance(heads := _dims.by_name(size), int) or size != heads * above // below:
        return None
    return (size, _Ratio(heads, above, below)) if heads > 0 and is_plain(node) else None


def _pinned_by(node: Node, ratios: dict[Dim, _Ratio]) -> Iterator[_Ratio]:
    """The ratios whose two sizes must be equal for this node to run."""
    if not is_a(node, "MatMul") or not is_plain(node):
        return
    left, right = (x.shape or () for x in node.inputs)
    if min(len(left), len(right)) < 2:
        return
    for size in _dims.zero_factors(left[-1]):
        width = _dims.divide_exactly(left[-1], size)
        if size in ratios and isinstance(width, int) and width * ratios[size].heads == right[-2]:
            yield ratios[size]
    # Heads may also be broadcast from a single one, unless fewer heads would then be a fraction.
    for own, other in zip(left[-3::-1], right[-3::-1], strict=False):
        if (ratio := ratios.get(own)) and ratio.heads == other:
            alike = (each.heads for each in ratios.values() if each[1:] == ratio[1:])
            if any(count % ratio.heads for count in alike):
                yield ratio
