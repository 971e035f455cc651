"""Which nodes must run, in what order, and when each value is no longer needed."""

from collections.abc import Collection, Iterable, Sequence

from zonnx._graph.graph import Graph
from zonnx._graph.node import Node
from zonnx._graph.value import Value


def operands(node: Node) -> list[Value]:
    """What a node's step takes: its inputs, omitted ones too, and then its captures."""
    return [*node.inputs, *captured(node)]


def captured(node: Node) -> list[Value]:
    return list(dict.fromkeys(node.captures()))


def needed(graph: Graph, given: Collection[Value], wanted: Iterable[Value]) -> list[Node]:
    """The nodes between `given` and `wanted`, in an order that can run."""
    missing = {value for value in wanted if value not in given}
    nodes = []
    for node in reversed(graph.in_order()):
        if not missing.isdisjoint(node.outputs):
            nodes.append(node)
            missing.update(value for value in node.reads() if value not in given)
    return nodes[::-1]


def last_uses(nodes: Sequence[Node], kept: Iterable[Value]) -> list[list[Value]]:
    """For each node, the values that nothing needs once it has run."""
    alive, dying = set(kept), []
    for node in reversed(nodes):
        touched = dict.fromkeys([*node.reads(), *node.outputs])
        dying.append([value for value in touched if value not in alive])
        alive.update(touched)
    return dying[::-1]
