"""Slices that share out one axis of a tensor become a Split."""

from itertools import pairwise

from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx.passes._editor import Editor
from zonnx.passes._facts import is_a, is_float, is_plain
from zonnx.passes._removal import replace
from zonnx.passes._rules import BuiltInRules
from zonnx.passes._simplify.merge_chains import cuts_of

fuse_slices = BuiltInRules("fuse_slices")

# Each Slice looks at all the others.
_MAX_READERS = 32


# Each slice would give the same outcome, so the first does, ahead of all their readers.
@fuse_slices.on("Slice")
def slices_into_split(op: Editor, node: Node) -> Value | None:
    x, own = node.inputs[0], _span(node)
    if own is None or not is_float(x) or x.shape is None or x.use_count > _MAX_READERS:
        return None
    axis = own[0]
    spans = {
        reader: span[1:]
        for reader in x.consumers
        if reader.graph is node.graph and (span := _span(reader)) and span[0] == axis
    }
    edges = [0, *sorted(stop for _, stop in spans.values())]
    if len(spans) < 2 or edges[-1] != x.shape[axis] or sorted(spans.values()) != [*pairwise(edges)]:
        return None
    sizes = [stop - start for start, stop in pairwise(edges)]
    results = op.call("Split", x, sizes, axis=axis, outputs=len(sizes))
    parts: dict[int, Value] = dict(zip(edges, results, strict=False))
    for other, (start, _) in spans.items():
        parts[start].name = other.output.name
        if other is not node:
            replace(other, [parts[start]])
    return parts[own[1]]


def _span(node: Node) -> tuple[int, int, int] | None:
    """The axis, start and stop of a Slice that takes a run of one axis of known size."""
    if not is_a(node, "Slice") or not is_plain(node) or not node.output.is_used:
        return None
    cuts, shape = cuts_of(node), node.inputs[0].shape
    if not cuts or len(cuts) != 1 or not shape:
        return None
    ((axis, (start, stop, step)),) = cuts.items()
    if step != 1 or not isinstance(size := shape[axis], int):
        return None
    run = range(size)[start:stop]
    return (axis, run.start, run.stop) if run else None
