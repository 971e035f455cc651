"""A model still loads when simplifying has revealed that one of its subgraphs cannot run.

A runtime checks every branch while it loads, and refuses the model for a node that fails in one
that is never taken. So such a node gets inputs that are known only when it runs.
"""

from collections.abc import Callable, Container, Iterator
from functools import cache, partial

from zonnx import _dims
from zonnx._graph.builder import Builder
from zonnx._graph.graph import Graph, Model
from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx._inference.engine import MISFIT, Inference, infer
from zonnx._messages import TensorProto
from zonnx.ops._rewrite import known_values
from zonnx.passes._facts import is_a

# The operands that a runtime reads while it loads have these types, and Add takes them too.
_OPERANDS = "INT64", "INT32", "FLOAT"


def hide_failures(model: Model) -> None:
    owners = [n for n in model.walk() if n.subgraphs and n.opset >= 7 and is_a(n, "If", "Loop")]
    hidden: set[Node] = set()
    while True:
        problems = cache(partial(_problems, model))
        failures = [
            (node, owner, graph)
            for owner in owners
            for graph in owner.subgraphs
            for node in _nodes_run_with(graph)
            if node not in hidden and _must_fail(node, model, problems)
        ]
        if not failures:
            break
        for node, owner, graph in failures:
            hidden.add(node)
            _hide_inputs(node, owner, graph)
        infer(model)
    if sum(_hide_unequal_results(n) for n in owners if n.op_type == "If" and n.opset < 11):
        infer(model)


def _problems(model: Model) -> Container[object]:
    inference = Inference()
    inference.model(model)
    return inference.problems


def _nodes_run_with(graph: Graph) -> Iterator[Node]:
    for node in graph:
        yield node
        if is_a(node, "Scan", "SequenceMap"):
            yield from _nodes_run_with(node.attributes["body"])


def _must_fail(node: Node, model: Model, problems: Callable[[], Container[object]]) -> bool:
    if model.function_called_by(node):
        return node in problems()
    if is_a(node, "Div", "Mod") and (element := node.output.element) and element.kind != "float":
        return 0 in (known_values(node.inputs[1]) or ())
    return any(value.type is MISFIT for value in node.outputs)


def _hide_inputs(node: Node, owner: Node, graph: Graph) -> None:
    assert node.graph is not None
    op = Builder(node.graph, node)
    zero = _zero_in(graph, op, owner)
    for index, value in enumerate(node.inputs):
        if index and value.is_constant and value.element and value.element.name in _OPERANDS:
            node.set_input(index, op.Add(value, op.Cast(zero, to=value.element)))
        elif value.rank:
            node.set_input(index, _without_sizes(op, value, zero))


def _hide_unequal_results(choice: Node) -> bool:
    """Before opset 11, a runtime wants both branches to give the same sizes, if it knows them."""
    first, second = choice.subgraphs
    results = list(first.outputs)
    for index, (one, other) in enumerate(zip(first.outputs, second.outputs, strict=False)):
        if any(map(_dims.differ, one.shape or (), other.shape or ())):
            op = Builder(first)
            results[index] = _without_sizes(op, one, _zero_in(first, op, choice))
    is_changed = results != list(first.outputs)
    if is_changed:
        first.outputs = results
    return is_changed


def _without_sizes(op: Builder, value: Value, zero: Value) -> Value:
    """A zero in the target keeps a size. The rank stays known, as a Scan's results need it."""
    return op.Reshape(value, op.Mul(zero, [1] * (value.rank or 0)))


def _zero_in(graph: Graph, op: Builder, owner: Node) -> Value:
    """It is 0 whenever the owner runs this graph, which no inference can tell."""
    if owner.op_type == "Loop":
        false = op.Less(op.Cast(graph.inputs[0], to=TensorProto.FLOAT), 0.0)
    elif graph is owner.attributes["then_branch"]:
        false = op.Not(owner.inputs[0])
    else:
        false = owner.inputs[0]
    return op.Reshape(op.Cast(false, to=TensorProto.INT64), [])
