"""What bodies and adapters share that write a Loop, or take a subgraph apart."""

from collections.abc import Iterable, Sequence

from zonnx._graph.builder import Builder
from zonnx._graph.cloning import clone_nodes
from zonnx._graph.graph import Graph
from zonnx._graph.types import TensorType
from zonnx._graph.value import Value
from zonnx._storage.element_types import BY_TYPE_STRING

LOOP_COUNTERS = TensorType(BY_TYPE_STRING["int64"], ()), TensorType(BY_TYPE_STRING["bool"], ())
"""The first inputs of a Loop's body: the iteration number and the condition."""


def inlined(op: Builder, graph: Graph, inputs: Iterable[Value]) -> Sequence[Value]:
    """Adds a copy of the graph's nodes, which reads `inputs`, and returns its outputs."""
    bound = dict(zip(graph.inputs, inputs, strict=True))
    bound |= {value: op.Constant(value=value.initializer) for value in graph.initializers}
    nodes, results = clone_nodes(graph, bound)
    for node in nodes:
        op.add(node)
    return results
