"""Messages -> the IR."""

import copy
from collections import ChainMap
from collections.abc import Iterable, MutableMapping
from typing import Any

from zonnx._graph import attributes
from zonnx._graph.graph import Function, Graph, Model
from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx._messages import (
    AttributeProto,
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    OperatorSetIdProto,
    ValueInfoProto,
)

_GRAPH_TYPES = AttributeProto.GRAPH, AttributeProto.GRAPHS


def from_proto(proto: ModelProto, data_folder: str | None = None) -> Model:
    """The IR of a model. It shares the weights with `proto`, and never changes it."""
    # The IR takes its own copy apart, and keeps what is left of each message as `source`.
    source = copy.deepcopy(proto)
    model = Model(source, data_folder)
    model.opsets = opsets_of(source.opset_import)
    model.graph = _Importer(model, model.opsets).graph(source.graph, ChainMap())
    for function_proto in _take(source, "functions"):
        function = _function(function_proto, model)
        model.functions[function.id] = function
    return model


def function_from_proto(proto: FunctionProto, model: Model | None = None) -> Function:
    return _function(copy.deepcopy(proto), model)


def canonical_domain(domain: str) -> str:
    return "" if domain == "ai.onnx" else domain


def opsets_of(imports: Iterable[OperatorSetIdProto]) -> dict[str, int]:
    return {canonical_domain(entry.domain): entry.version for entry in imports}


def _take(message: GraphProto | FunctionProto | ModelProto, field: str) -> Any:
    contents = getattr(message, field)
    message.ClearField(field)
    return contents


def _function(proto: FunctionProto, model: Model | None) -> Function:
    function = Function(model, proto)
    function.opsets = opsets_of(proto.opset_import)
    function.inputs = map(Value, _take(proto, "input"))
    scope = ChainMap({value.name: value for value in function.inputs})
    importer = _Importer(model, (model.opsets if model else {}) | function.opsets)
    importer.fill(function, scope)
    function.outputs = [importer.find(name, scope) for name in _take(proto, "output")]
    return function


class _Importer:
    def __init__(self, model: Model | None, opsets: dict[str, int]) -> None:
        self._model = model
        self._opsets = opsets

    def graph(self, proto: GraphProto, outer: ChainMap[str, Value]) -> Graph:
        graph = Graph(self._model, proto)
        local: dict[str, Value] = {}
        inputs = []
        for info in _take(proto, "input"):
            inputs.append(value := Value(info.name))
            value.info, local[info.name] = info, value
        graph.inputs = inputs
        named = [(tensor.name, tensor) for tensor in _take(proto, "initializer")]
        named += [(sparse.values.name, sparse) for sparse in _take(proto, "sparse_initializer")]
        for name, tensor in named:
            if name not in local or local[name].initializer is not None:
                local[name] = Value(name)
            graph.add_initializer(local[name], tensor)
        scope = outer.new_child(local) if outer.maps[0] else ChainMap(local)
        self.fill(graph, scope)
        graph.outputs = [self._output(info, graph, scope) for info in _take(proto, "output")]
        return graph

    def fill(self, graph: Graph, scope: ChainMap[str, Value]) -> None:
        """Adds the nodes. All outputs are named first, since the nodes may be in any order."""
        local = scope.maps[0]
        nodes = [self._node(proto, local) for proto in _take(graph.source, "node")]
        for node in nodes:
            graph.append(node)
            node.inputs = [local.get(name) or self.find(name, scope) for name in node.source.input]
            for attribute in node.source.attribute:
                if attribute.type in _GRAPH_TYPES:
                    node._attributes = self._attributes(node.source, scope)
                    break
        stray = []
        for info in _take(graph.source, "value_info"):
            value = local.get(info.name)
            if value is None or value.info is not None:
                stray.append(info)
            else:
                value.info = info
        graph.source.value_info.extend(stray)

    def find(self, name: str, scope: ChainMap[str, Value]) -> Value:
        """A name that nothing defines gets one Value, which belongs to no graph."""
        if not name:
            return Value("")
        return scope.get(name) or scope.maps[-1].setdefault(name, Value(name))

    def _node(self, proto: NodeProto, local: MutableMapping[str, Value]) -> Node:
        domain = canonical_domain(proto.domain)
        opset = self._opsets.get(domain, 0)
        node = Node(proto.op_type, (), proto.output, domain=domain, opset=opset, source=proto)
        for value in node.outputs:
            if value.name:
                local[value.name] = value
        return node

    def _attributes(self, proto: NodeProto, scope: ChainMap[str, Value]) -> dict[str, Any]:
        def decode(attribute: AttributeProto) -> Any:
            if attribute.ref_attr_name or attribute.type not in _GRAPH_TYPES:
                return attributes.decode(attribute)
            if attribute.type == AttributeProto.GRAPH:
                return self.graph(attribute.g, scope)
            return tuple(self.graph(graph, scope) for graph in attribute.graphs)

        return {attribute.name: decode(attribute) for attribute in proto.attribute}

    def _output(self, info: ValueInfoProto, graph: Graph, scope: ChainMap[str, Value]) -> Value:
        value = self.find(info.name, scope)
        if value.graph in (graph, None) and not value.is_input:
            value.info = info
        return value
