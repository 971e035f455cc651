"""A model still loads when simplifying has revealed that one of its subgraphs cannot run.

A runtime infers every branch while it loads, and refuses the model if sizes clash in one that is
never taken. So the node at which they clash gets inputs whose shapes are known only when it runs.
"""

from zonnx._graph.builder import Builder
from zonnx._graph.graph import Graph, Model
from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx._inference.engine import MISFIT, infer
from zonnx._messages import TensorProto
from zonnx.passes._facts import is_a


def hide_clashing_sizes(model: Model) -> None:
    owners = [node for node in model.walk() if node.subgraphs and is_a(node, "If", "Loop")]
    hidden: set[Node] = set()
    while clashes := [
        (owner, graph, node)
        for owner in owners
        for graph in owner.subgraphs
        for node in graph
        if node.outputs and node.output.type is MISFIT and node not in hidden and node.opset >= 9
    ]:
        for owner, graph, node in clashes:
            hidden.add(node)
            _hide_sizes(node, owner, graph)
        infer(model)


def _hide_sizes(node: Node, owner: Node, graph: Graph) -> None:
    op, zero = Builder(graph, node), None
    for index, value in enumerate(node.inputs):
        if value.rank is not None and (index == 0 or not value.is_constant):
            zero = zero or op.Cast(op.Reshape(_false_in(op, owner), [1]), to=TensorProto.INT64)
            # A zero in a Reshape's target keeps the size that is there.
            node.set_input(index, op.Reshape(value, op.Expand(zero, op.Add(zero, value.rank))))


def _false_in(op: Builder, owner: Node) -> Value:
    """It is false whenever the builder's graph runs, which no inference can tell."""
    if owner.op_type == "Loop":
        return op.IsNaN(op.Cast(op.graph.inputs[0], to=TensorProto.FLOAT))
    condition = owner.inputs[0]
    return op.Not(condition) if op.graph is owner.attributes["then_branch"] else condition
