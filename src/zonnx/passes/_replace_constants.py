"""Large constants give way to nodes that make a tensor of the same shape and type."""

import math
from dataclasses import dataclass

import numpy as np

from zonnx import _signatures
from zonnx._graph.builder import Builder
from zonnx._graph.graph import Graph, Model
from zonnx._graph.node import Node
from zonnx._graph.types import TensorType, type_of_tensor
from zonnx._graph.value import Value
from zonnx._messages import SparseTensorProto, TensorProto
from zonnx._storage import arrays
from zonnx._storage.element_types import BY_CODE, ElementType
from zonnx.passes._rules import graphs_of

_FLOAT = BY_CODE[TensorProto.FLOAT]
_NOT_NUMBERS = TensorProto.STRING, TensorProto.COMPLEX64, TensorProto.COMPLEX128
_RESHAPE_ALLOWS_ZERO = 14


@dataclass(frozen=True)
class ReplaceConstants:
    """ConstantOfShape nodes that are already there get the new contents too."""

    threshold: int
    fill: float
    use_range: bool

    def __call__(self, model: Model) -> None:
        for graph in list(graphs_of(model)):
            for node in list(graph):
                if not node.domain and node.op_type in ("Constant", "ConstantOfShape"):
                    self._replace_node(graph, node)
            self._replace_initializers(graph)

    def _replace_node(self, graph: Graph, node: Node) -> None:
        if node.op_type == "Constant":
            made = self._stand_in(Builder(graph, node), node.output)
        else:
            made = self._refilled(Builder(graph, node), node)
        if made is not None:
            assert made.producer is not None
            made.producer.source = node.source
            _take_over(graph, node.output, made)
            graph.remove(node)

    def _replace_initializers(self, graph: Graph) -> None:
        op = Builder(graph, next(iter(graph), None))
        inputs = graph.inputs
        graph.inputs = ()  # Only then do the defaults of inputs count as constants.
        replaced = set()
        for value in graph.initializers:
            if (made := self._stand_in(op, value)) is not None:
                _take_over(graph, value, made)
                graph.remove_initializer(value)
                replaced.add(value)
        graph.inputs = [value for value in inputs if value not in replaced]

    def _stand_in(self, op: Builder, value: Value) -> Value | None:
        constant = value._constant()
        if isinstance(constant, np.ndarray):
            constant = arrays.from_array(constant)
        if constant is None:
            return None
        stored = constant.values if isinstance(constant, SparseTensorProto) else constant
        if math.prod(stored.dims) <= self.threshold or stored.data_type in _NOT_NUMBERS:
            return None
        match type_of_tensor(constant):
            case TensorType(ElementType() as element, tuple() as shape):
                return self._filled(op, op.constant(np.array(shape, np.int64)), element)
        return None

    def _refilled(self, op: Builder, node: Node) -> Value | None:
        value = node.attributes.get("value", TensorProto(data_type=TensorProto.FLOAT))
        if not isinstance(value, TensorProto) or value.data_type not in BY_CODE or not node.inputs:
            return None
        return self._filled(op, node.inputs[0], BY_CODE[value.data_type])

    def _filled(self, op: Builder, shape: Value, element: ElementType) -> Value:
        op_type = "Range" if self.use_range else "ConstantOfShape"
        opset = op.graph.opset_of("")
        if (schema := _signatures.find(op_type, opset, "")) is None:
            raise RuntimeError(f"opset {opset} has no {op_type}: convert the model first")
        if self.use_range:
            made, made_as = _ramp(op, shape, opset), _FLOAT
        else:
            allowed = schema.type_constraints[-1].allowed_type_strs
            made_as = element if f"tensor({element.type_string})" in allowed else _FLOAT
            value = arrays.from_array(np.array([self.fill]).astype(made_as.dtype))
            made = op.ConstantOfShape(shape, value=value)
        return made if made_as is element else op.Cast(made, to=element.code)


def _ramp(op: Builder, shape: Value, opset: int) -> Value:
    """0, 1/n, 2/n, ... in row-major order."""
    count = op.ReduceProd(shape, keepdims=0)
    steps = op.Cast(op.Range(0, count, 1), to=TensorProto.FLOAT)
    flat = op.Div(steps, op.Cast(count, to=TensorProto.FLOAT))
    return op.Reshape(flat, shape, allowzero=1 if opset >= _RESHAPE_ALLOWS_ZERO else None)


def _take_over(graph: Graph, old: Value, new: Value) -> None:
    graph.replace_uses(old, new)
    graph.repeats.pop(old, None)
    new.name, new.info = old.name, old.info
