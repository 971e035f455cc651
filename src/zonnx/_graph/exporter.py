"""The IR -> messages."""

import copy
from collections.abc import Callable
from typing import Any

from zonnx._dims import Expr
from zonnx._graph import attributes
from zonnx._graph.graph import Function, Graph, Model
from zonnx._graph.importer import canonical_domain
from zonnx._graph.naming import unique_names
from zonnx._graph.node import Node
from zonnx._graph.types import UNKNOWN, to_type_proto
from zonnx._graph.value import Value
from zonnx._messages import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    TensorProto,
    ValueInfoProto,
)

DimNamer = Callable[[Expr], str | None]


def to_proto(model: Model, name_dim: DimNamer | None = None) -> ModelProto:
    """The model as a message, which shares its weights.

    Values keep the declarations that they came with. With `name_dim`, which spells sizes that are
    not numbers, the results of nodes are declared with their present types instead.
    """
    proto = copy.deepcopy(model.source)
    if model.ir_version != proto.ir_version:
        proto.ir_version = model.ir_version
    _write_opsets(proto, model.opsets)
    proto.graph.CopyFrom(_Exporter(model.graph, name_dim).graph(model.graph))
    proto.functions.extend(map(function_to_proto, model.functions.values()))
    return proto


def function_to_proto(function: Function) -> FunctionProto:
    exporter = _Exporter(function, None)
    proto = copy.deepcopy(function.source)
    _write_opsets(proto, function.opsets)
    proto.input.extend(map(exporter.name, function.inputs))
    proto.output.extend(map(exporter.name, function.outputs))
    proto.node.extend(map(exporter.node, function))
    values = [*function.inputs, *(value for node in function for value in node.outputs)]
    proto.value_info.extend(exporter.info(value) for value in values if value.info is not None)
    return proto


def _write_opsets(proto: ModelProto | FunctionProto, opsets: dict[str, int]) -> None:
    for entry in list(proto.opset_import):
        if (domain := canonical_domain(entry.domain)) in opsets:
            entry.version = opsets[domain]
        else:
            proto.opset_import.remove(entry)
    listed = {canonical_domain(entry.domain) for entry in proto.opset_import}
    for domain, version in opsets.items():
        if domain not in listed:
            proto.opset_import.add(domain=domain, version=version)


class _Exporter:
    def __init__(self, root: Graph, name_dim: DimNamer | None) -> None:
        self._renamed = unique_names(root)
        self._name_dim = name_dim

    def name(self, value: Value) -> str:
        return self._renamed.get(value, value.name)

    def graph(self, graph: Graph) -> GraphProto:
        proto = copy.deepcopy(graph.source)
        assert isinstance(proto, GraphProto)
        proto.node.extend(map(self.node, graph))
        for value in graph.initializers:
            if isinstance(value.initializer, TensorProto):
                proto.initializer.append(value.initializer).name = self.name(value)
            elif value.initializer is not None:
                proto.sparse_initializer.append(value.initializer).values.name = self.name(value)
        proto.input.extend(map(self.info, graph.inputs))
        proto.output.extend(map(self.info, graph.outputs))
        ports = {*graph.inputs, *graph.outputs}
        for value in (*graph.initializers, *(value for node in graph for value in node.outputs)):
            if value not in ports and (value.info is not None or self._is_redeclared(value)):
                proto.value_info.append(self.info(value))
        return proto

    def node(self, node: Node) -> NodeProto:
        proto = copy.deepcopy(node.source)
        proto.op_type = node.op_type
        if canonical_domain(proto.domain) != node.domain:
            proto.domain = node.domain
        proto.input[:] = map(self.name, node.inputs)
        proto.output[:] = map(self.name, node.outputs)
        if node._attributes is not None:
            stated = {attribute.name: attribute for attribute in node.source.attribute}
            del proto.attribute[:]
            for name, value in node._attributes.items():
                proto.attribute.append(self._attribute(node, name, value, stated.get(name)))
        return proto

    def info(self, value: Value) -> ValueInfoProto:
        info = ValueInfoProto() if value.info is None else copy.deepcopy(value.info)
        info.name = self.name(value)
        if self._name_dim and self._is_redeclared(value):
            info.type.CopyFrom(to_type_proto(value.type, self._name_dim))
        elif value.info is None and value.type != UNKNOWN:
            info.type.CopyFrom(to_type_proto(value.type))
        return info

    def _is_redeclared(self, value: Value) -> bool:
        return bool(self._name_dim and value.producer and value.name and value.type != UNKNOWN)

    def _attribute(
        self, node: Node, name: str, value: Any, stated: AttributeProto | None
    ) -> AttributeProto:
        if isinstance(value, Graph):
            value = self.graph(value)
        elif isinstance(value, tuple) and value and isinstance(value[0], Graph):
            value = list(map(self.graph, value))
        elif stated is not None and attributes.decode(stated) == value:
            return stated
        schema = node.schema
        formal = schema.attributes.get(name) if schema else None
        encoded = attributes.encode(name, value, int(formal.type) if formal else None)
        if stated is not None and stated.doc_string:
            encoded.doc_string = stated.doc_string
        return encoded
