"""Which local functions call which."""

from graphlib import CycleError, TopologicalSorter

from zonnx._core import ValidationError
from zonnx._graph.graph import Function, Model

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
