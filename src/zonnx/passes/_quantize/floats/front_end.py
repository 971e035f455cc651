"""Finds where a model brings a raw input, such as 16-bit audio, to scale.

Invented inputs are of about size 1, so they do not show how large the values before that get.
"""

from collections.abc import Callable, Iterator

import numpy as np

from zonnx._graph.graph import Graph
from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx.ops._arrays import Array
from zonnx.ops._registry import Trait, operator_of
from zonnx.passes._facts import is_a, is_float, single_number

# A front end may have this share of the products. If it is built for large inputs, it may have a
# few in any case, as a spectrogram needs.
_SHARE_OF_PRODUCTS, _FEW_PRODUCTS = 0.1, 4
_MOST_NODES = 200
_LARGE_DIVISOR = 100
# A feature whose weights are all below this has had a large divisor folded into them.
_TINY_WEIGHT = 1e-3
_ENDS = (
    "GroupNormalization",
    "InstanceNormalization",
    "LayerNormalization",
    "Log",
    "LpNormalization",
    "MeanVarianceNormalization",
    "RMSNormalization",
    "Softmax",
)


class FrontEnd:
    """The first few nodes, which read values that grow with the inputs."""

    def __init__(self, graph: Graph, bounds_result: Callable[[Node], bool]) -> None:
        self._bounds_result = bounds_result
        nodes = list(_inner_first(graph))
        self._products = {node for node in nodes if operator_of(node).cost}
        # For each value that grows with the inputs, the nodes on its ways from them.
        self._ways = {value: frozenset[Node]() for value in graph.inputs if value.weight is None}
        self._way_through: dict[Node, frozenset[Node]] = {}
        # What a residual connection or a cache reads, and so carries through the whole model.
        self._carried_on: set[Value] = set()
        self._learnt: set[Value] = set()
        for node in nodes:
            self._follow(node)

    def scaling(self) -> set[Node]:
        """The nodes up to each one that brings its input to scale."""
        found: set[Node] = set()
        for node, way in self._way_through.items():
            if self._ends_a_front_end(node, way):
                found |= way
        return found

    def before_any_product(self) -> set[Node]:
        """The arithmetic on the inputs themselves, which takes no more casts in float32."""
        return {
            node
            for node, way in self._way_through.items()
            if self._products and self._products.isdisjoint(way)
            if not is_a(node, Trait.MOVES, "Cast")
        }

    def folded_scalers(self) -> set[Node]:
        """The first layers whose weights bring some features to scale."""
        return set(filter(self._is_folded_scaler, self._way_through))

    def _follow(self, node: Node) -> None:
        read = [*node.inputs, *(value for graph in node.subgraphs for value in graph.outputs)]
        growing = [value for value in read if value in self._ways and _passes_size(value, node)]
        learnt = [value for value in read if value in self._learnt and value not in self._ways]
        if node in self._products or not self._learnt.isdisjoint(read):
            self._learnt.update(filter(is_float, node.outputs))
        if not growing:
            return
        is_end = self._is_end(node)
        if learnt and not is_end:
            self._carried_on.update(growing)
            return
        way = frozenset([node]).union(*(self._ways[value] for value in growing))
        if len(way) > _MOST_NODES:
            return
        self._way_through[node] = way
        if not is_end:
            from_integers = not any(map(is_float, growing))
            self._ways |= {value: way for value in node.outputs if from_integers or is_float(value)}

    def _is_end(self, node: Node) -> bool:
        """Whether its result no longer grows with its input."""
        if is_a(node, "Div") and node.inputs[1] in self._ways:
            return True
        divisors = _divisors(node)
        is_divided = divisors.size and np.median(divisors) >= _LARGE_DIVISOR
        return bool(is_divided) or is_a(node, *_ENDS) or self._bounds_result(node)

    def _ends_a_front_end(self, node: Node, way: frozenset[Node]) -> bool:
        count, total = len(way & self._products), len(self._products)
        if count > max(_FEW_PRODUCTS, _SHARE_OF_PRODUCTS * total):
            return False
        if _compresses(node) or self._is_folded_scaler(node):
            return True
        if np.any(_divisors(node) >= _LARGE_DIVISOR):
            return count < total
        is_small = count <= _SHARE_OF_PRODUCTS * total or any(map(_compresses, way))
        read = (value for earlier in way for value in earlier.inputs)
        return is_small and self._is_end(node) and self._carried_on.isdisjoint(read)

    def _is_folded_scaler(self, node: Node) -> bool:
        if not is_a(node, "Gemm", "MatMul") or len(self._way_through[node] & self._products) > 1:
            return False
        matrix = _constant(node.inputs[1])
        if matrix.ndim != 2 or not matrix.size:
            return False
        axis = 0 if node.attributes.get("transB") else 1
        peaks = np.maximum(matrix.max(axis), -matrix.min(axis))
        return bool(np.any((peaks > 0) & (peaks < _TINY_WEIGHT)))


def _inner_first(graph: Graph) -> Iterator[Node]:
    for node in graph:
        for subgraph in node.subgraphs:
            yield from _inner_first(subgraph)
        yield node


def _passes_size(value: Value, node: Node) -> bool:
    """An integer that is an index or a size does not, nor does a float that gives only those."""
    if is_float(value):
        return any(map(is_float, node.outputs))
    is_data = value is node.input(0) and value.element is not None and value.element.kind != "bool"
    return is_data and is_a(node, Trait.ELEMENTWISE, Trait.MOVES, "Cast", "DequantizeLinear")


def _compresses(node: Node) -> bool:
    """A logarithm or a root, as of a power spectrum. Not the root that a norm divides by."""
    is_power = is_a(node, "Pow") and 0 < (single_number(node.inputs[1], ()) or 1) < 1
    if is_power or is_a(node, "Sqrt"):
        divisions = (n for n in node.output.consumers if is_a(n, "Div", "Reciprocal"))
        return not any(division.inputs[-1] is node.output for division in divisions)
    return is_a(node, "Log")


def _divisors(node: Node) -> Array:
    """The constants that it divides by, in any spelling."""
    if is_a(node, "Div"):
        return np.abs(_constant(node.inputs[1]))
    if is_a(node, "Mul"):
        factors = np.abs(max(map(_constant, node.inputs), key=np.size))
        return 1 / np.maximum(factors[factors > 0], 1e-30, dtype=np.float32)
    if is_a(node, "BatchNormalization"):
        return np.asarray(np.sqrt(np.abs(_constant(node.inputs[4]))))
    return np.empty(0)


def _constant(value: Value) -> Array:
    """The elements of a constant of floats, and none for any other value."""
    array = value.array if value.is_constant and is_float(value) else None
    return np.empty(0) if array is None else array
