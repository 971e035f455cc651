"""Which local functions call which."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

from zonnx._core import ValidationError
from zonnx._graph.graph import Function, Model
from zonnx._graph.node import Node

MAX_CALL_DEPTH = 100


def callees_first(model: Model) -> list[Function]:
    """The functions, each after those that it calls. Refuses recursion and too deep a chain."""
    callees = {
        function: dict.fromkeys(filter(None, map(model.function_called_by, function.walk())))
        for function in model.functions.values()
    }
    try:
        order = list(TopologicalSorter(callees).static_order())
    except CycleError as error:
        cycle = " -> ".join(repr(function.name) for function in reversed(error.args[1]))
        raise ValidationError(f"local functions are recursive, in the cycle {cycle}") from None
    depths: dict[Function, int] = {}
    for function in order:
        depths[function] = 1 + max(map(depths.__getitem__, callees[function]), default=0)
        if depths[function] > MAX_CALL_DEPTH:
            raise ValidationError(
                f"function {function.name!r} exceeds the call depth of {MAX_CALL_DEPTH}"
            )
    return order


def uncalled_functions(model: Model) -> list[Function]:
    """The local functions that the main graph has no need of."""
    called = functions_called_by(model, model.graph)
    return [function for function in model.functions.values() if function not in called]


def functions_called_by(model: Model, nodes: Iterable[Node]) -> set[Function]:
    """The local functions that these nodes need, through subgraphs and further calls."""
    called: set[Function] = set()
    pending = list(nodes) if model.functions else []
    while pending:
        node = pending.pop()
        for graph in node.subgraphs:
            pending += graph
        if (function := model.function_called_by(node)) and function not in called:
            called.add(function)
            pending += function
    return called


def nodes_run_by(node: Node, model: Model) -> list[Node]:
    """The node, and those of its subgraphs and of the functions that they call."""
    graphs = *node.subgraphs, *functions_called_by(model, [node])
    return [node, *(inner for graph in graphs for inner in graph.walk())]
