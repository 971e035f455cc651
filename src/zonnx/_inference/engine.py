"""Walks graphs and gives each value its type."""

from typing import Any

from zonnx._graph.graph import Graph, Model
from zonnx._graph.node import Node
from zonnx._graph.types import (
    UNKNOWN,
    NotKnown,
    TensorType,
    Type,
    from_type_proto,
    type_of_tensor,
)
from zonnx._graph.value import Value, tensor_to_array
from zonnx._inference import small_values
from zonnx._inference.elements import with_implied_elements
from zonnx._inference.merging import merge
from zonnx._messages import SparseTensorProto, TensorProto, TypeProto
from zonnx.ops._binding import as_results, bind_inputs, bind_keywords, parameters_of
from zonnx.ops._registry import Operator, operator_of
from zonnx.ops._shapes import InferenceError


def infer(model: Model, *, strict: bool = False) -> None:
    """Sets `type` on every value, as exactly as it can be known."""
    Inference(strict=strict).graph(model.graph)


class Inference:
    def __init__(self, *, strict: bool = False) -> None:
        self._strict = strict

    def graph(self, graph: Graph) -> None:
        for value in graph.initializers:
            if value.initializer is not None and not graph.is_overridable(value):
                value.type = _constant_type(value.initializer, graph)
        for node in graph.in_order():
            self.node(node)

    def node(self, node: Node) -> None:
        try:
            for value, inferred in zip(node.outputs, self._output_types(node), strict=True):
                value.type = merge(inferred, _declared(value), value.name)
        except InferenceError as error:
            if self._strict:
                inputs = ", ".join(f"{v.name!r} is {v.type}" for v in node.inputs if v.name)
                raise InferenceError(f"{node}: {error}" + (inputs and f": {inputs}")) from None

    def _output_types(self, node: Node) -> list[Type]:
        operator = operator_of(node)
        types = list(self._apply_rule(node, operator))[: len(node.outputs)]
        types += [UNKNOWN] * (len(node.outputs) - len(types))
        return small_values.propagate(node, operator, with_implied_elements(node, operator, types))

    def _apply_rule(self, node: Node, operator: Operator) -> tuple[Type, ...]:
        rule = operator.shape_rule
        if rule is None:
            return ()

        def convert(attribute: Any) -> Any:
            if isinstance(attribute, Graph):
                return _Subgraph(self, attribute)
            if isinstance(attribute, TensorProto | SparseTensorProto):
                return _constant_type(attribute, node.graph)
            return from_type_proto(attribute) if isinstance(attribute, TypeProto) else attribute

        inputs = [value.type if value.name else None for value in node.inputs]
        count = parameters_of(rule).positional
        arguments = bind_inputs(inputs, count, node, operator.moves, small_values.type_of_array)
        try:
            return as_results(rule(*arguments, **bind_keywords(rule, node, operator, convert)))
        except NotKnown:
            return ()


class _Subgraph:
    """A graph attribute, as a shape rule sees it."""

    def __init__(self, engine: Inference, graph: Graph) -> None:
        self._engine = engine
        self._graph = graph
        self.input_count = len(graph.inputs)
        self.output_count = len(graph.outputs)

    def __call__(self, *types: Type) -> tuple[Type, ...]:
        if len(types) != self.input_count:
            name = self._graph.name
            raise InferenceError(f"{name!r} takes {self.input_count} inputs, not {len(types)}")
        for value, given in zip(self._graph.inputs, types, strict=True):
            value.type = merge(given, _declared(value), value.name)
        self._engine.graph(self._graph)
        return tuple(value.type for value in self._graph.outputs)


def _declared(value: Value) -> Type:
    return UNKNOWN if value.info is None else from_type_proto(value.info.type)


def _constant_type(tensor: TensorProto | SparseTensorProto, graph: Graph | None) -> TensorType:
    type_ = type_of_tensor(tensor)
    if small_values.is_small(type_):
        return small_values.type_of_array(tensor_to_array(tensor, graph))
    return type_
