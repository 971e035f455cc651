"""Runs a graph's nodes in order."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from zonnx._graph.graph import Graph
from zonnx._graph.value import Value, tensor_to_array
from zonnx._runtime.steps import compile_node


def run(graph: Graph, inputs: Sequence[Any]) -> tuple[Any, ...]:
    with np.errstate(all="ignore"):
        return _Subgraph(graph, {})(*inputs)


class _Subgraph:
    """A graph attribute, as a kernel sees it."""

    def __init__(self, graph: Graph, values: dict[Value, Any]) -> None:
        self._graph = graph
        self._values = values
        self._steps = [
            (node, compile_node(node, lambda inner: _Subgraph(inner, values)))
            for node in graph.in_order()
        ]
        self.input_types = tuple(value.type for value in graph.inputs)
        self.output_types = tuple(value.type for value in graph.outputs)
        """What is declared or inferred, for a loop that must give results without running."""

    def __call__(self, *inputs: Any) -> tuple[Any, ...]:
        graph, values = self._graph, self._values
        for value in graph.initializers:
            assert value.initializer is not None
            values[value] = tensor_to_array(value.initializer, graph)
        values.update(zip(graph.inputs, inputs, strict=False))
        for node, step in self._steps:
            results = step([values[value] if value.name else None for value in node.inputs])
            values.update(zip(node.outputs, results, strict=False))
        return tuple(values[value] for value in graph.outputs)
