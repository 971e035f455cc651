"""The IR -> messages."""

import copy
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from zonnx._dims import Expr
from zonnx._graph import attributes
from zonnx._graph.collector import collector_paused
from zonnx._graph.graph import Function, Graph, Model
from zonnx._graph.importer import canonical_domain, opsets_of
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
    with collector_paused():
        exporter = _Exporter(model.graph, name_dim)
        exporter.write_graph(model.graph, proto.graph)
        proto.functions.extend(map(function_to_proto, model.functions.values()))
    write_opsets(proto, model.opsets | exporter.missing_opsets)
    return proto


def graph_to_proto(graph: Graph) -> GraphProto:
    proto = GraphProto()
    _Exporter(graph, None).write_graph(graph, proto)
    return proto


def function_to_proto(function: Function) -> FunctionProto:
    exporter = _Exporter(function, None)
    proto = copy.deepcopy(function.source)
    proto.input.extend(map(exporter.name, function.inputs))
    proto.output.extend(map(exporter.name, function.outputs))
    exporter.write_nodes(function, proto)
    exporter.write_declarations(function, function.inputs, set(), proto)
    write_opsets(proto, function.opsets | exporter.missing_opsets)
    return proto


def write_opsets(proto: ModelProto | FunctionProto, opsets: dict[str, int]) -> None:
    listed = opsets_of(proto.opset_import)
    for entry in list(proto.opset_import):
        if (domain := canonical_domain(entry.domain)) not in opsets:
            proto.opset_import.remove(entry)
        elif opsets[domain] != listed[domain]:
            entry.version = opsets[domain]
    for domain, version in opsets.items():
        if domain not in listed:
            proto.opset_import.add(domain=domain, version=version)


class _Exporter:
    def __init__(self, root: Graph, name_dim: DimNamer | None) -> None:
        self._renamed = unique_names(root)
        self._name_dim = name_dim
        self._root = root
        self.missing_opsets: dict[str, int] = {}
        """Those of new nodes from a domain that is not imported."""

    def name(self, value: Value) -> str:
        return self._renamed.get(value, value.name)

    def write_graph(self, graph: Graph, proto: GraphProto) -> None:
        assert isinstance(graph.source, GraphProto)
        proto.CopyFrom(graph.source)
        self.write_nodes(graph, proto)
        for value in graph.initializers:
            if isinstance(value.initializer, TensorProto):
                self._rename(proto.initializer.append(value.initializer), value)
            elif value.initializer is not None:
                self._rename(proto.sparse_initializer.append(value.initializer).values, value)
        proto.input.extend(map(self._info, graph.inputs))
        for value in graph.outputs:
            repeats = self._repeats(graph, value, as_output=True)
            proto.output.append(repeats[0] if repeats else self._info(value))
        self.write_declarations(graph, graph.initializers, {*graph.inputs, *graph.outputs}, proto)

    def write_nodes(self, graph: Graph, parent: GraphProto | FunctionProto) -> None:
        append, renamed = parent.node.append, self._renamed.get
        for node in graph:
            proto = append(node.source)
            if proto.op_type != node.op_type:
                proto.op_type = node.op_type
            if proto.domain != node.domain and canonical_domain(proto.domain) != node.domain:
                proto.domain = node.domain
            if node.domain and node.opset and not self._root.opset_of(node.domain):
                self.missing_opsets.setdefault(node.domain, node.opset)
            for names, values in (proto.input, node._inputs), (proto.output, node._outputs):
                if names != (wanted := [renamed(value, value.name) for value in values]):
                    names[:] = wanted
            if node._attributes is not None:
                self._write_attributes(node, proto)

    def write_declarations(
        self,
        graph: Graph,
        sources: Iterable[Value],
        ports: set[Value],
        proto: GraphProto | FunctionProto,
    ) -> None:
        infos = [
            self._info(value)
            for value in (*sources, *(value for node in graph for value in node._outputs))
            if (value.info is not None or self._is_redeclared(value)) and value not in ports
        ]
        for value in graph._repeats:
            if value.graph is graph:
                infos += self._repeats(graph, value, as_output=False)
        infos += proto.value_info
        order = graph._declaration_order
        infos.sort(key=lambda info: order.get(info.name, len(infos)))
        del proto.value_info[:]
        proto.value_info.extend(infos)

    def _repeats(self, graph: Graph, value: Value, *, as_output: bool) -> list[ValueInfoProto]:
        """The value's further declarations, unless it has changed since."""
        return [
            repeat.info
            for repeat in graph._repeats.get(value, ())
            if repeat.as_output == as_output
            and repeat.first is value.info
            and repeat.info.name == self.name(value)
            and not self._is_redeclared(value)
        ]

    def _rename(self, proto: TensorProto | ValueInfoProto, value: Value) -> None:
        if proto.name != self.name(value):
            proto.name = self.name(value)

    def _info(self, value: Value) -> ValueInfoProto:
        info = ValueInfoProto() if value.info is None else copy.deepcopy(value.info)
        self._rename(info, value)
        if self._name_dim and self._is_redeclared(value):
            info.type.CopyFrom(to_type_proto(value.type, self._name_dim))
        elif value.info is None and value.type != UNKNOWN:
            info.type.CopyFrom(to_type_proto(value.type))
        return info

    def _is_redeclared(self, value: Value) -> bool:
        return bool(self._name_dim and value.producer and value.name and value.type != UNKNOWN)

    def _write_attributes(self, node: Node, proto: NodeProto) -> None:
        stated = {attribute.name: attribute for attribute in node.source.attribute}
        decoded = node._decoded or {}
        del proto.attribute[:]
        for name, value in node.attributes.items():
            before = stated.get(name)
            if isinstance(value, Graph):
                attribute = proto.attribute.append(_shell(name, before, AttributeProto.GRAPH))
                self.write_graph(value, attribute.g)
            elif isinstance(value, tuple) and value and isinstance(value[0], Graph):
                attribute = proto.attribute.append(_shell(name, before, AttributeProto.GRAPHS))
                for graph in value:
                    self.write_graph(graph, attribute.graphs.add())
            elif before is not None and (
                value is decoded.get(name) or _is_same(attributes.decode(before), value)
            ):
                proto.attribute.append(before)
            else:
                proto.attribute.append(_encoded(node, name, value, before))


def _is_same(decoded: Any, value: Any) -> bool:
    """Floats are compared as bytes, since NaN is not equal to itself and -0.0 is equal to 0.0."""
    first = decoded[0] if isinstance(decoded, tuple) and decoded else decoded
    if isinstance(first, float) or isinstance(value, float):
        before, after = np.array(decoded), np.array(value)
        return before.shape == after.shape and before.tobytes() == after.tobytes()
    return bool(decoded == value)


def _shell(name: str, before: AttributeProto | None, kind: int) -> AttributeProto:
    """An attribute without its graphs, which keeps what else it had."""
    if before is None or before.ref_attr_name or before.type != kind:
        return AttributeProto(name=name, type=kind)
    shell = copy.deepcopy(before)
    shell.ClearField("g")
    shell.ClearField("graphs")
    return shell


def _encoded(node: Node, name: str, value: Any, before: AttributeProto | None) -> AttributeProto:
    formal = node.schema.attributes.get(name) if node.schema else None
    kind = int(formal.type) if formal else None
    if kind is None and before is not None and isinstance(value, tuple) and not value:
        kind = before.type
    encoded = attributes.encode(name, value, kind)
    if before is not None and before.doc_string:
        encoded.doc_string = before.doc_string
    return encoded
