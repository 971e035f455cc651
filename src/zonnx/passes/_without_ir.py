"""Scopes and names in messages, for changes that need no links from values to their uses."""

from collections.abc import Iterable, Iterator, Mapping

from zonnx._messages import AttributeProto, FunctionProto, GraphProto
from zonnx.passes._gradients import is_gradient, rename_mentions


def subgraphs_of(body: GraphProto | FunctionProto) -> Iterator[GraphProto]:
    """At every depth, each before those inside it."""
    if isinstance(body, FunctionProto):
        yield from _graphs_under(body.attribute_proto)
    yield from _graphs_under(attribute for node in body.node for attribute in node.attribute)


def names_defined_in(bodies: Iterable[GraphProto | FunctionProto]) -> set[str]:
    names: set[str] = set()
    for body in bodies:
        names.update(name for node in body.node for name in node.output)
        if isinstance(body, FunctionProto):
            names.update(body.input)
        else:
            names.update(info.name for info in body.input)
            names.update(tensor.name for tensor in body.initializer)
            names.update(tensor.values.name for tensor in body.sparse_initializer)
    return names


def rename_values(graph: GraphProto, names: Mapping[str, str]) -> None:
    """Wherever this graph mentions them, but not in its subgraphs."""
    renamed = names.get
    for node in graph.node:
        node.input[:] = [renamed(name, name) for name in node.input]
        node.output[:] = [renamed(name, name) for name in node.output]
        if is_gradient(node):
            rename_mentions(node, names)
        for configuration in node.device_configurations:
            for spec in configuration.sharding_spec:
                spec.tensor_name = renamed(spec.tensor_name, spec.tensor_name)
    sparse = [
        part for tensor in graph.sparse_initializer for part in (tensor.values, tensor.indices)
    ]
    for tensor in *graph.initializer, *sparse:
        if tensor.name in names:
            tensor.name = names[tensor.name]
    for info in *graph.input, *graph.output, *graph.value_info:
        if info.name in names:
            info.name = names[info.name]
    for note in graph.quantization_annotation:
        note.tensor_name = renamed(note.tensor_name, note.tensor_name)
        for entry in note.quant_parameter_tensor_names:
            entry.value = renamed(entry.value, entry.value)


def _graphs_under(attributes: Iterable[AttributeProto]) -> Iterator[GraphProto]:
    one, many = AttributeProto.GRAPH, AttributeProto.GRAPHS
    for attribute in attributes:
        if (kind := attribute.type) in (one, many) and not attribute.ref_attr_name:
            for graph in [attribute.g] if kind == one else attribute.graphs:
                yield graph
                yield from subgraphs_of(graph)
