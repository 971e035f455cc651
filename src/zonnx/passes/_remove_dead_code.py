"""Nodes, initializers and functions that no output needs go."""

from zonnx._graph.graph import Function, Graph, Model
from zonnx.passes._rules import graphs_of, remove_unused


def remove_dead_code(model: Model) -> bool:
    before = _size(model)
    remove_unused(list(model.walk()))
    called = _called_from(model)
    model.functions = {key: body for key, body in model.functions.items() if body in called}
    for graph in graphs_of(model):
        for value in graph.initializers:
            if not value.is_used and not value.is_input:
                graph.remove_initializer(value)
    return _size(model) < before


def _called_from(model: Model) -> set[Function]:
    called: set[Function] = set()
    pending: list[Graph] = [model.graph]
    while pending:
        for node in pending.pop().walk():
            if (function := model.function_called_by(node)) and function not in called:
                called.add(function)
                pending.append(function)
    return called


def _size(model: Model) -> int:
    return sum(1 + len(graph) + len(graph.initializers) for graph in graphs_of(model))
