"""Inference for one node or one function, outside any model."""

from collections.abc import Mapping, Sequence

from zonnx._core import ValidationError
from zonnx._graph.importer import canonical_domain, view
from zonnx._graph.node import Node
from zonnx._graph.types import UNKNOWN, to_type_proto
from zonnx._inference.engine import Inference, with_schema
from zonnx._inference.policy import like_onnx
from zonnx._inference.signature_checks import TypeMismatch, check_types, misfit
from zonnx._messages import (
    AttributeProto,
    FunctionProto,
    ModelProto,
    NodeProto,
    OperatorSetIdProto,
    SparseTensorProto,
    TensorProto,
    TypeProto,
    ValueInfoProto,
)
from zonnx._signatures import OpSchema
from zonnx.ops._registry import Operator


def node_outputs(
    schema: OpSchema,
    proto: NodeProto,
    types: Mapping[str, TypeProto],
    constants: Mapping[str, TensorProto | SparseTensorProto],
    opset_imports: Sequence[OperatorSetIdProto],
    ir_version: int,
) -> dict[str, TypeProto]:
    model = ModelProto(ir_version=ir_version, opset_import=opset_imports)
    model.graph.node.append(proto)
    if not any(canonical_domain(entry.domain) == schema.domain for entry in opset_imports):
        model.opset_import.add(domain=schema.domain, version=schema.since_version)
    for name in dict.fromkeys([*filter(None, proto.input), *types]):
        if name not in proto.output:
            model.graph.input.add(name=name, type=types[name])
    graph = view(model).graph
    for value in graph.inputs:
        if value.name in constants and value.name in proto.input:
            graph.add_initializer(value, constants[value.name])
    (node,) = graph
    node.op_type, node.domain, node.opset = schema.name, schema.domain, schema.since_version
    if problem := misfit(node, schema):
        raise ValidationError(f"{node}: {problem}")
    try:
        check_types(node, schema, [UNKNOWN] * len(node.outputs))
    except TypeMismatch as error:
        raise ValidationError(f"{node}: {error}") from None

    class WithSchema(Inference):
        def operator_of(self, of: Node) -> Operator:
            found = super().operator_of(of)
            return with_schema(found, schema) if of is node else found

    WithSchema(like_onnx(check_type=False, data_prop=False), strict=True).graph(graph)
    return {v.name: to_type_proto(v.type) for v in node.outputs if v.name and v.type != UNKNOWN}


def function_outputs(
    function: FunctionProto, types: Sequence[TypeProto], attributes: Sequence[AttributeProto]
) -> list[TypeProto]:
    """An input with an empty type is an omitted one."""
    model = ModelProto(functions=[function], opset_import=function.opset_import)
    model.opset_import.add(domain="zonnx.called", version=1)
    model.functions[0].domain = "zonnx.called"
    names = [f"input {i}" if type_.WhichOneof("value") else "" for i, type_ in enumerate(types)]
    model.graph.input.extend(
        ValueInfoProto(name=n, type=t) for n, t in zip(names, types, strict=True) if n
    )
    model.graph.node.add(
        op_type=function.name,
        domain="zonnx.called",
        overload=function.overload,
        input=names,
        output=[f"output {index}" for index in range(len(function.output))],
        attribute=attributes,
    )
    typed = view(model)
    Inference(like_onnx(check_type=True, data_prop=True), strict=True).model(typed)
    (call,) = typed.graph
    return [to_type_proto(value.type) for value in call.outputs]
