"""A sequence whose items are known gives way to those items."""

from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx.passes._editor import Editor
from zonnx.passes._facts import is_a, is_plain, made_by, operand
from zonnx.passes._rules import BuiltInRules

resolve_sequences = BuiltInRules("resolve_sequences")
rule = resolve_sequences.on

# A Split lists every output, read or not.
_MAX_PARTS = 1024


@rule("SplitToSequence")
def split_that_is_only_indexed(op: Editor, node: Node) -> Value | None:
    readers = node.output.consumers
    if node.output.is_output or not all(is_a(r, "SequenceAt") and is_plain(r) for r in readers):
        return None
    sizes, axis = _sizes_of_parts(node), node.attribute("axis")
    if not sizes or not all(_is_within(reader, len(sizes)) for reader in readers):
        return None
    parts = op.call("Split", node.inputs[0], sizes, axis=axis, outputs=len(sizes))
    if node.input(1) is None and not node.attribute("keepdims"):
        parts = [op.Squeeze(part, [axis]) for part in parts]
    return op.SequenceConstruct(*parts)


def _sizes_of_parts(node: Node) -> list[int] | None:
    x, split, stated = node.inputs[0], node.input(1), operand(node, 1, default=(1,))
    if stated is None or (split is not None and split.rank == 1):
        return None if stated is None else list(stated)
    length, size = x.shape[node.attribute("axis")] if x.shape else None, stated[0]
    if not isinstance(length, int) or not 0 < length <= size * _MAX_PARTS:
        return None
    return [min(size, length - start) for start in range(0, length, size)]


def _is_within(sequence_at: Node, count: int) -> bool:
    position = operand(sequence_at, 1)
    return bool(position) and -count <= position[0] < count


@rule("SequenceAt")
def item_of_listed_sequence(op: Editor, node: Node) -> Value | None:
    inner = made_by(node.inputs[0], "SequenceConstruct")
    if inner is None or not _is_within(node, len(inner.inputs)):
        return None
    return inner.inputs[int(operand(node, 1)[0])]


@rule("ConcatFromSequence")
def concat_of_listed_sequence(op: Editor, node: Node) -> Value | None:
    inner = made_by(node.inputs[0], "SequenceConstruct")
    if inner is None or node.attribute("new_axis"):
        return None
    return op.Concat(*inner.inputs, axis=node.attribute("axis"))
