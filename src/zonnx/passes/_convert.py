"""Takes nodes to another opset, a version at a time."""

from collections.abc import Mapping

from zonnx import _signatures
from zonnx._graph.node import Node
from zonnx._graph.types import type_string
from zonnx._signatures import OpSchema
from zonnx.ops._registry import DIALECT, Rewrite, operator_of, step_to
from zonnx.ops._rewrite import NotExpressible
from zonnx.passes import _generic_adapter
from zonnx.passes._rewriting import rewrite

# Adapters that keep making work for each other would otherwise never end.
_MAX_REWRITES = 20_000


def convert_node(node: Node, opsets: Mapping[str, int]) -> None:
    """Replaces a typed node by nodes of these opsets, or raises NotExpressible."""
    pending = [node]
    for _ in range(_MAX_REWRITES):
        if not pending:
            return
        current = pending.pop()
        if current.graph is not None:
            pending += _advance(current, opsets.get(current.domain, current.opset))
    raise NotExpressible("its conversion does not end")


def expand(node: Node) -> list[Node]:
    """Replaces a typed node by its function body, whose nodes are of the body's own opset."""
    operator = operator_of(node)
    made = rewrite(node, operator.body, node.opset, operator.moves) if operator.body else None
    if made is None:
        raise NotExpressible(f"{node.op_type} has no function body")
    return made


def _advance(node: Node, opset: int) -> list[Node]:
    """Does one step, and returns the nodes that may need more."""
    source, target = node.schema, _signatures.find(node.op_type, opset, node.domain)
    if source is None:
        node.opset = opset
        return []
    try:
        if source is not target:
            return _step(node, source, opset)
        check_types(node, source)
    except NotExpressible:
        if operator_of(node).body is None:
            raise
        return expand(node)
    node.opset = opset
    return []


def _step(node: Node, source: OpSchema, opset: int) -> list[Node]:
    history = _signatures.history(node.op_type, node.domain)
    index = history.index(source)
    if opset > source.since_version:
        neighbour: OpSchema | None = history[index + 1]
        step = step_to(node.op_type, history[index + 1].since_version, node.domain)
        adapter, version = step.up, history[index + 1].since_version
    else:
        neighbour = history[index - 1] if index else None
        step = step_to(node.op_type, source.since_version, node.domain)
        adapter, version = step.down, source.since_version - 1
    if adapter and (made := rewrite(node, adapter, version)) is not None:
        return made
    if neighbour is None or neighbour.deprecated:
        raise NotExpressible(f"opset {opset} has no {node.op_type}")
    if not step.reviewed:
        raise NotExpressible(f"{node.op_type} has no adapter to version {neighbour.since_version}")
    generic = Rewrite(
        lambda op, *_: _generic_adapter.adapt(op, source, neighbour, step.moves), DIALECT
    )
    return rewrite(node, generic, version) or []


def check_types(node: Node, schema: OpSchema) -> None:
    allowed = {c.type_param_str: c.allowed_type_strs for c in schema.type_constraints}
    for values, formals in (node.inputs, schema.inputs), (node.outputs, schema.outputs):
        for index, value in enumerate(values):
            parameter = formals[min(index, len(formals) - 1)].type_str
            actual = type_string(value.type) if value.name else None
            if actual and actual not in allowed.get(parameter, [parameter]):
                raise NotExpressible(f"{node.op_type}-{schema.since_version} takes no {actual}")
