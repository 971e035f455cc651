"""Takes a node one version up or down where the meaning is the same."""

from collections.abc import Set
from typing import Any

from zonnx._graph.attributes import defaults
from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx._messages import AttributeProto
from zonnx._signatures import OpSchema
from zonnx.ops._binding import moved_array
from zonnx.ops._registry import Move
from zonnx.ops._rewrite import NotExpressible, Rewriter, known_array, require_default


def fits(node: Node, source: OpSchema, target: OpSchema, moves: tuple[Move, ...]) -> bool:
    """Whether the node, just as it is, means the same in `target`."""
    if moves or len(node.inputs) > target.max_input or "consumed_inputs" in node.attributes:
        return False
    _check_arity(node, [value if value.name else None for value in node.inputs], target)
    changes = _attribute_changes(node, source, target, set())
    return all(value is None and name not in node.attributes for name, value in changes.items())


def adapt(op: Rewriter, source: OpSchema, target: OpSchema, moves: tuple[Move, ...]) -> Any:
    node = op.node
    inputs: list[Any] = [value if value.name else None for value in node.inputs]
    if target.since_version > source.since_version:
        changes = _attributes_to_inputs(op, inputs, target, moves)
    else:
        changes = _inputs_to_attributes(inputs, target, moves)
    changes |= _attribute_changes(node, source, target, changes.keys())
    _check_arity(node, inputs, target)
    return op.same_outputs(*inputs, **changes)


def _attribute_changes(
    node: Node, source: OpSchema, target: OpSchema, moved: Set[str]
) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for name in sorted(source.attributes.keys() - moved - {"consumed_inputs"}):
        value = node.attribute(name)
        if name not in target.attributes:
            require_default(node, name)
            changes[name] = None
        elif name not in node.attributes and value != defaults(target).get(name):
            changes[name] = value
    return changes


def _attributes_to_inputs(
    op: Rewriter, inputs: list[Any], target: OpSchema, moves: tuple[Move, ...]
) -> dict[str, Any]:
    for move in moves:
        if (array := moved_array(op.node, move)) is not None:
            shares_type = target.inputs[move.index].type_str == target.inputs[0].type_str
            inputs += [None] * (move.index + 1 - len(inputs))
            inputs[move.index] = op.constant(array, like=inputs[0] if shares_type else None)
    return dict.fromkeys(move.attribute for move in moves)


def _inputs_to_attributes(
    inputs: list[Any], target: OpSchema, moves: tuple[Move, ...]
) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for move in moves:
        if move.index < len(inputs) and inputs[move.index] is not None:
            kind = int(target.attributes[move.attribute].type)
            changes[move.attribute] = _as_attribute(inputs[move.index], kind)
            inputs[move.index] = None
    return changes


def _as_attribute(value: Value, kind: int) -> Any:
    array = known_array(value).ravel()
    if kind in (AttributeProto.FLOAT, AttributeProto.FLOATS):
        rounded = array.astype("float32")
        if any((rounded.astype(array.dtype) != array) & (array == array)):
            raise NotExpressible(f"{value.name!r} does not fit a float attribute")
        array = rounded
    if kind in (AttributeProto.INTS, AttributeProto.FLOATS):
        return tuple(array.tolist())
    if array.size != 1:
        raise NotExpressible(f"{value.name!r} is not a single number")
    return array.item()


def _check_arity(node: Node, inputs: list[Any], target: OpSchema) -> None:
    for value in inputs[target.max_input :]:
        if value is not None:
            raise NotExpressible(f"it has the input {value.name!r}")
    for index, formal in enumerate(target.inputs[: target.min_input]):
        if index >= len(inputs) or (inputs[index] is None and formal.option.name != "Optional"):
            raise NotExpressible(f"it omits the input {formal.name}")
    if len(node.outputs) > target.max_output:
        raise NotExpressible(f"it has {len(node.outputs)} outputs")
