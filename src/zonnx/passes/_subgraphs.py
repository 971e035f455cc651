"""The graphs within messages, for changes that need no links between values and their uses."""

from collections.abc import Iterable, Iterator

from zonnx._messages import AttributeProto, FunctionProto, GraphProto


def subgraphs_of(body: GraphProto | FunctionProto) -> Iterator[GraphProto]:
    """At every depth, each before those inside it."""
    if isinstance(body, FunctionProto):
        yield from _graphs_under(body.attribute_proto)
    yield from _graphs_under(attribute for node in body.node for attribute in node.attribute)


def _graphs_under(attributes: Iterable[AttributeProto]) -> Iterator[GraphProto]:
    one, many = AttributeProto.GRAPH, AttributeProto.GRAPHS
    for attribute in attributes:
        if (kind := attribute.type) in (one, many) and not attribute.ref_attr_name:
            for graph in [attribute.g] if kind == one else attribute.graphs:
                yield graph
                yield from subgraphs_of(graph)
