"""Turns one node into a function of its inputs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from zonnx._graph.graph import Graph
from zonnx._graph.node import Node
from zonnx._graph.types import from_type_proto
from zonnx._graph.value import tensor_to_array
from zonnx._messages import SparseTensorProto, TensorProto, TypeProto
from zonnx._runtime.values import read_only
from zonnx.ops._binding import as_results, bind_inputs, bind_keywords, parameters_of
from zonnx.ops._registry import operator_of

Step = Callable[[list[Any]], list[Any]]
"""From a node's inputs, with None for omitted ones, to its outputs."""


def compile_node(
    node: Node, subgraph: Callable[[Graph], Any] | None = None, **replaced: Any
) -> Step:
    """`subgraph` makes the function that a kernel gets for a graph attribute.

    `replaced` gives the kernel other values for some attributes than the node states.
    """
    operator = operator_of(node)
    if operator.kernel is None:
        raise NotImplementedError(f"{node} has no kernel")

    def convert(attribute: Any) -> Any:
        if isinstance(attribute, Graph) and subgraph:
            return subgraph(attribute)
        if isinstance(attribute, TensorProto | SparseTensorProto):
            return read_only(tensor_to_array(attribute, node.graph))
        return from_type_proto(attribute) if isinstance(attribute, TypeProto) else attribute

    function = operator.kernel.function
    keywords = bind_keywords(function, node, operator, convert) | replaced
    if operator.kernel.prepared:
        function = call = function(**keywords)
    else:
        call = partial(function, **keywords)
    count = parameters_of(function).positional
    tail = bind_inputs([None] * len(node.inputs), count, node, operator.moves, read_only)
    moved = {index: array for index, array in enumerate(tail) if array is not None}
    padding = tail[len(node.inputs) :]

    def step(inputs: list[Any]) -> list[Any]:
        arguments = inputs + padding
        for index, array in moved.items():
            arguments[index] = array
        results = as_results(call(*arguments))
        return [np.asarray(r) if isinstance(r, np.generic) else r for r in results]

    return step
