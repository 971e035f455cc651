"""Nodes, initializers and functions that no output needs go."""

from zonnx._graph.calls import functions_called_by
from zonnx._graph.graph import Model
from zonnx.passes._rules import graphs_of, remove_unused


def remove_dead_code(model: Model) -> bool:
    before = _size(model)
    remove_unused(list(model.walk()))
    called = functions_called_by(model, model.graph)
    model.functions = {key: body for key, body in model.functions.items() if body in called}
    for graph in graphs_of(model):
        for value in graph.initializers:
            if not value.is_used and not value.is_input:
                graph.remove_initializer(value)
    return _size(model) < before


def _size(model: Model) -> int:
    return sum(1 + len(graph) + len(graph.initializers) for graph in graphs_of(model))
