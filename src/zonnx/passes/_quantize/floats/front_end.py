"""Finds where a model brings a raw input, such as 16-bit audio, to scale.

Invented inputs are of about size 1, so they do not show how large the values before that get.
"""

from collections.abc import Callable

import numpy as np

from zonnx._graph.graph import Graph
from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx.ops._registry import operator_of
from zonnx.passes._facts import is_a, is_float

# A front end may have this share of the products. If it is built for large inputs, it may have a
# few in any case, as a spectrogram needs.
_SHARE_OF_PRODUCTS, _FEW_PRODUCTS = 0.1, 4
_MOST_NODES = 200
_LARGE_DIVISOR = 100
_NORMS = (
    "GroupNormalization",
    "InstanceNormalization",
    "LayerNormalization",
    "LpNormalization",
    "MeanVarianceNormalization",
    "RMSNormalization",
)


def front_ends(graph: Graph, bounds_result: Callable[[Node], bool]) -> set[Node]:
    """The nodes that read values which grow with an input, where those are only the first few."""
    products = {node for node in graph if operator_of(node).cost}
    learnt: set[Value] = set()
    for node in graph:
        if node in products or not learnt.isdisjoint(node.inputs):
            learnt.update(filter(is_float, node.outputs))

    def ends(node: Node) -> bool:
        return _expects_large_input(node) or is_a(node, *_NORMS) or bounds_result(node)

    found: set[Node] = set()
    for source in graph.inputs:
        nodes, values = _reach(source, ends)
        inner = (value for node in nodes if not ends(node) for value in node.inputs)
        # A residual connection or a cache carries the input's scale through the whole model.
        if any(value.is_output for value in values) or learnt.intersection(inner) - values:
            continue
        most = _FEW_PRODUCTS if any(map(_expects_large_input, nodes)) else 0
        count = len(nodes & products)
        if count <= max(min(most, len(products) - 1), _SHARE_OF_PRODUCTS * len(products)):
            found |= nodes
    return found


def _reach(source: Value, ends: Callable[[Node], bool]) -> tuple[set[Node], set[Value]]:
    """The values that grow with the source, and their readers. None of either if they are many."""
    nodes, values, pending = set[Node](), {source}, [source]
    while pending:
        for node in (value := pending.pop()).consumers:
            carries_scale = is_float(value) or is_a(node, "Cast")
            if carries_scale and node not in nodes and any(map(is_float, node.outputs)):
                nodes.add(node)
                results = [] if ends(node) else list(filter(is_float, node.outputs))
                values.update(results)
                pending += results
        if len(nodes) > _MOST_NODES:
            return set(), set()
    return nodes, values


def _expects_large_input(node: Node) -> bool:
    """A logarithm, or a division by a large constant in any spelling."""
    if is_a(node, "Div"):
        return _typical_size(node.inputs[1]) >= _LARGE_DIVISOR
    if is_a(node, "Mul"):
        return any(0 < _typical_size(value) * _LARGE_DIVISOR <= 1 for value in node.inputs)
    if is_a(node, "BatchNormalization"):
        return _typical_size(node.inputs[4]) >= _LARGE_DIVISOR**2
    return is_a(node, "Log")


def _typical_size(value: Value) -> float:
    """Of a constant's elements, or 0 for any other value."""
    array = value.array if value.is_constant and is_float(value) else None
    return float(np.median(np.abs(array))) if array is not None and array.size else 0
