"""The faults that can be mended in the messages themselves, in place.

Where a model says something twice, what stays is what onnxruntime would have used: the last.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from contextlib import suppress
from typing import TypeAlias, TypeVar

import numpy as np

from zonnx import _core, _signatures
from zonnx._core import Message, RepeatedCompositeContainer
from zonnx._graph import attributes
from zonnx._graph.importer import canonical_domain, opsets_of
from zonnx._graph.value import CONSTANT_DTYPES
from zonnx._messages import (
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    SparseTensorProto,
    TensorProto,
    ValueInfoProto,
)
from zonnx._messages.attribute_kinds import WORD_OF, kind_of
from zonnx._messages.subgraphs import bodies_of, subgraphs_of
from zonnx._storage import arrays
from zonnx._storage.element_types import BY_CODE
from zonnx.helper import make_attribute, make_tensor_type_proto

_T = TypeVar("_T", bound=Message)
_Body: TypeAlias = GraphProto | FunctionProto

# The opset from which a Constant may hold plain numbers and strings.
_PLAIN_CONSTANTS = 12
_INDICES = TensorProto.INT8, TensorProto.INT16, TensorProto.INT32, TensorProto.INT64
_PAYLOADS = {"raw_data", *(element.field for element in BY_CODE.values())}


def mend_messages(model: ModelProto) -> None:
    """Everything but the order and the names of nodes, and the IR version."""
    _keep_last(model.metadata_props, lambda entry: entry.key)
    _keep_last(model.graph.input, ValueInfoProto.SerializeToString)
    _drop_equal_functions(model)
    for body in bodies_of(model):
        _keep_last(body.value_info, lambda info: info.name)
        for node in body.node:
            _keep_last(node.attribute, lambda attribute: attribute.name)
            for attribute in node.attribute:
                attribute.type = attribute.type or kind_of(attribute)
                if attribute.HasField("sparse_tensor"):
                    _mend_sparse(attribute.sparse_tensor)
            if node.domain != canonical_domain(node.domain):
                node.domain = ""
        if isinstance(body, GraphProto):
            _mend_graph(body)
        else:
            _mend_function(body)
    _mend_imports(model)
    if opsets_of(model.opset_import).get("", _PLAIN_CONSTANTS) < _PLAIN_CONSTANTS:
        _store_constants_as_tensors(model.graph)
    for tensor, _ in _core.list_tensors(model):
        _keep_one_payload(tensor)


def _keep_one_payload(tensor: TensorProto) -> None:
    """That is `raw_data`, or else the field of the tensor's type. An empty tensor has none."""
    held = [field for field in _PAYLOADS if _holds(tensor, field)]
    if 0 in tensor.dims:
        wanted = None
    elif len(held) > 1 and (element := BY_CODE.get(tensor.data_type)):
        wanted = "raw_data" if "raw_data" in held else element.field
    else:
        return
    for field in held:
        if field != wanted:
            tensor.ClearField(field)


def _holds(tensor: TensorProto, field: str) -> bool:
    return bool(
        _core.payload_size(tensor, field) if field == "raw_data" else getattr(tensor, field)
    )


def _mend_graph(graph: GraphProto) -> None:
    if not graph.name and graph.ListFields():
        graph.name = "graph"
    _drop_replaced_constants(graph)
    _drop_unread_stubs(graph)
    _complete_defaults(graph)
    _complete_outputs(graph)
    for sparse in graph.sparse_initializer:
        _mend_sparse(sparse)


def _mend_sparse(sparse: SparseTensorProto) -> None:
    """Its indices become int64, and ascend."""
    if sparse.indices.data_type not in _INDICES or sparse.indices.data_location:
        return
    with suppress(ValueError, TypeError):  # The checker says better what is wrong.
        indices = arrays.to_array(sparse.indices).astype(np.int64)
        order = np.lexsort(np.atleast_2d(indices.T)[::-1]) if indices.size else np.arange(0)
        is_sorted = np.all(order[:-1] < order[1:])
        if not (is_sorted or sparse.values.data_location) and sparse.values.dims == [len(order)]:
            values = arrays.to_array(sparse.values)[order]
            sparse.values.CopyFrom(arrays.from_array(values, sparse.values.name))
            indices = indices[order]
        elif sparse.indices.data_type == TensorProto.INT64:
            return
        sparse.indices.CopyFrom(arrays.from_array(indices))


def _drop_replaced_constants(graph: GraphProto) -> None:
    """A Constant node replaces an initializer of its name, and a sparse one replaces both."""
    constants = [node for node in graph.node if _is_constant(node)]
    stored = [
        *((tensor.name, tensor) for tensor in graph.initializer),
        *((node.output[0], node) for node in constants),
        *((sparse.values.name, sparse) for sparse in graph.sparse_initializer),
    ]
    in_force = dict(stored)
    if unused := {id(each) for name, each in stored if not name or in_force[name] is not each}:

        def is_used(each: Message) -> bool:
            return id(each) not in unused

        _keep(graph.initializer, is_used)
        _keep(graph.node, is_used)
        _keep(graph.sparse_initializer, is_used)


def _drop_unread_stubs(graph: GraphProto) -> None:
    """Those are initializers that have neither elements nor a reader."""
    stubs = {
        tensor.name
        for tensor in graph.initializer
        if not (
            0 in tensor.dims or tensor.data_location or any(_holds(tensor, f) for f in _PAYLOADS)
        )
    }
    for each in (graph, *subgraphs_of(graph)) if stubs else ():
        stubs.difference_update(*(node.input for node in each.node))
        stubs.difference_update(port.name for port in (*each.input, *each.output))
    _keep(graph.initializer, lambda tensor: tensor.name not in stubs)


def _complete_defaults(graph: GraphProto) -> None:
    """A Constant node with an input's name is its default, and a default gives an input a type."""
    inputs = {port.name for port in graph.input}
    for node in [node for node in graph.node if _is_constant(node) and node.output[0] in inputs]:
        if node.attribute and node.attribute[0].HasField("t"):
            graph.initializer.append(node.attribute[0].t).name = node.output[0]
            graph.node.remove(node)
    untyped = {port.name: port for port in graph.input if not port.type.ListFields()}
    for tensor in graph.initializer if untyped else ():
        if port := untyped.get(tensor.name):
            port.type.CopyFrom(make_tensor_type_proto(tensor.data_type, tensor.dims))


def _complete_outputs(graph: GraphProto) -> None:
    """Inference types the results of nodes, but an input that is also an output has its type."""
    inputs = {port.name: port for port in graph.input}
    for port in graph.output:
        if _lacks_element_type(port):
            port.ClearField("type")
        if not port.HasField("type") and (twin := inputs.get(port.name)) and twin.HasField("type"):
            port.type.CopyFrom(twin.type)


def _lacks_element_type(info: ValueInfoProto) -> bool:
    return info.type.HasField("tensor_type") and not info.type.tensor_type.elem_type


def _is_constant(node: NodeProto) -> bool:
    return node.op_type == "Constant" and not node.domain and len(node.output) == 1


def _store_constants_as_tensors(graph: GraphProto) -> None:
    """onnxruntime reads a Constant's `value_float` and the like in every opset."""
    for node in filter(_is_constant, _nodes_under(graph)):
        for attribute in node.attribute:
            is_well_formed = attribute.name == f"value_{WORD_OF.get(attribute.type)}"
            dtype = CONSTANT_DTYPES.get(attribute.name)
            if dtype and is_well_formed and not attribute.ref_attr_name:
                tensor = arrays.from_array(np.array(attributes.decode(attribute), dtype))
                attribute.CopyFrom(make_attribute("value", tensor))


def _drop_equal_functions(model: ModelProto) -> None:
    """Two different functions of one name are a real fault: runtimes refuse them too."""
    seen: dict[tuple[str, str, str], FunctionProto] = {}

    def is_new(function: FunctionProto) -> bool:
        other = seen.setdefault((function.domain, function.name, function.overload), function)
        return other is function or other != function

    _keep(model.functions, is_new)


def _mend_function(function: FunctionProto) -> None:
    for entry in function.opset_import:
        if entry.domain != canonical_domain(entry.domain):
            entry.domain = ""
    _keep_last(function.attribute_proto, lambda attribute: attribute.name)
    referred = (each.ref_attr_name for node in _nodes_under(function) for each in node.attribute)
    with_default = {attribute.name for attribute in function.attribute_proto}
    declared = dict.fromkeys([*function.attribute, *filter(None, referred)])
    function.attribute[:] = [name for name in declared if name not in with_default]


def _mend_imports(model: ModelProto) -> None:
    """A missing import is taken from the rest of the model, or else is the latest there is."""
    importers: list[ModelProto | FunctionProto] = [model, *model.functions]
    stated: dict[str, int] = {}
    for importer in reversed(importers):
        _keep_last(importer.opset_import, lambda entry: canonical_domain(entry.domain))
        stated |= opsets_of(importer.opset_import)
    if not stated:
        return
    for importer in importers:
        nodes = _nodes_under(importer.graph if isinstance(importer, ModelProto) else importer)
        imported = opsets_of(importer.opset_import)
        for domain in sorted({node.domain for node in nodes}.difference(imported)):
            if domain not in stated:
                stated[domain] = _oldest_opset_like_the_latest(model, domain)
            importer.opset_import.add(domain=domain, version=stated[domain])


def _oldest_opset_like_the_latest(model: ModelProto, domain: str) -> int:
    """For the model's operators. A runtime may not know the latest opset itself yet."""
    used = {n.op_type for body in bodies_of(model) for n in body.node if n.domain == domain}
    histories = (_signatures.history(op_type, domain) for op_type in used)
    return max((versions[-1].since_version for versions in histories if versions), default=1)


def unlist_initializers(model: ModelProto) -> None:
    """Up to IR version 3 they are inputs only in name. From then on, a caller could set them."""
    for graph in model.graph, *subgraphs_of(model.graph):
        _drop_named(graph.input, {tensor.name for tensor in graph.initializer})


def _drop_named(ports: RepeatedCompositeContainer[ValueInfoProto], names: set[str]) -> None:
    _keep(ports, lambda port: port.name not in names)


def _nodes_under(body: _Body) -> list[NodeProto]:
    return [node for each in (body, *subgraphs_of(body)) for node in each.node]


def _keep_last(items: RepeatedCompositeContainer[_T], key: Callable[[_T], Hashable]) -> None:
    if len(items) > 1 and len(last := {key(item): item for item in items}) < len(items):
        _keep(items, lambda item: last[key(item)] is item)


def _keep(items: RepeatedCompositeContainer[_T], is_wanted: Callable[[_T], bool]) -> None:
    for index in reversed(range(len(items))):
        if not is_wanted(items[index]):
            del items[index]
