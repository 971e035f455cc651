"""Carries the elements of small tensors, such as shapes, along with their types."""

import math
from typing import Any

import numpy as np

from zonnx import _dims
from zonnx._dims import Expr
from zonnx._graph.graph import Graph
from zonnx._graph.node import Node
from zonnx._graph.types import NotKnown, TensorType, Type
from zonnx._graph.value import tensor_to_array
from zonnx._messages import SparseTensorProto, TensorProto
from zonnx._storage import element_types
from zonnx.ops._arrays import Array
from zonnx.ops._binding import as_results, bind_inputs, bind_keywords, parameters_of
from zonnx.ops._registry import Operator

# The most elements that are carried. Integers may be the sizes of a Split into many parts.
_LIMITS = {"int": 1024, "uint": 16, "bool": 16, "float": 16}


def is_small(type_: Type) -> bool:
    if not isinstance(type_, TensorType) or type_.element is None or type_.shape is None:
        return False
    sizes = [size for size in type_.shape if isinstance(size, int)]
    limit = _LIMITS.get(type_.element.kind, -1) if type_.element.bits >= 32 else 16
    return len(sizes) == len(type_.shape) and math.prod(max(s, 1) for s in sizes) <= limit


def type_of_array(array: Array) -> TensorType:
    return TensorType(
        element_types.of_dtype(array.dtype), array.shape, tuple(array.ravel().tolist())
    )


def propagate(node: Node, operator: Operator, types: list[Type]) -> list[Type]:
    """`types`, with the values that follow from those of the node's inputs."""
    if not all(isinstance(t, TensorType) and t.values is None and is_small(t) for t in types):
        return types
    try:
        results = _evaluate(node, operator)
    except NotKnown:
        return types
    for index, (type_, result) in enumerate(zip(types, results, strict=False)):
        assert isinstance(type_, TensorType)
        types[index] = type_._replace(values=tuple(map(_plain, np.ravel(result))))
    return types


def _evaluate(node: Node, operator: Operator) -> tuple[Any, ...]:
    def convert(attribute: Any) -> Any:
        if isinstance(attribute, Graph):
            raise NotKnown
        if isinstance(attribute, TensorProto | SparseTensorProto):
            return tensor_to_array(attribute, node.graph)
        return attribute

    inputs = [_as_array(value.type) if value.name else None for value in node.inputs]
    kernel, function = operator.kernel, operator.value_rule
    if not any(array is not None and array.dtype == object for array in inputs):
        function = kernel.function if kernel and not (kernel.random or kernel.prepared) else None
    if function is None:
        raise NotKnown
    arguments = bind_inputs(
        inputs, parameters_of(function).positional, node, operator.moves, np.asarray
    )
    try:
        with np.errstate(all="ignore"):
            return as_results(
                function(*arguments, **bind_keywords(function, node, operator, convert))
            )
    except (ArithmeticError, IndexError, TypeError, ValueError):
        # The node would fail if it ran, or it needs a plain number where there is a symbol.
        raise NotKnown from None


def _as_array(type_: Type) -> Array:
    if not isinstance(type_, TensorType) or type_.element is None or not is_small(type_):
        raise NotKnown
    shape = tuple(size for size in type_.dims if isinstance(size, int))
    values = type_.values
    if values is None:
        if type_.element.kind != "int":
            raise NotKnown
        values = tuple(_dims.unknown(-math.inf) for _ in range(math.prod(shape)))
    symbolic = any(isinstance(value, Expr) for value in values)
    return np.array(values, object if symbolic else type_.element.dtype).reshape(shape)


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value
