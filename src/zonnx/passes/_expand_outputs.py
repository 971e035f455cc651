"""Each output gets one more dimension, of size 1."""

import copy

from zonnx._graph.builder import Builder
from zonnx._graph.graph import Graph
from zonnx._graph.types import TensorType
from zonnx._graph.value import Value
from zonnx._messages import TensorShapeProto, ValueInfoProto

_AXES_AS_INPUT = 13
_NEGATIVE_AXES = 11


def expand_outputs(graph: Graph, axis: int, opset: int) -> None:
    """The outputs keep their names. Nodes that read one still get it as it was."""
    op = Builder(graph, opset=opset)
    axes = op.constant([axis]) if opset >= _AXES_AS_INPUT and graph.outputs else None
    expanded: dict[Value, Value] = {}
    for value in dict.fromkeys(graph.outputs):
        position = _position(value, axis)
        if axes is not None:
            result = op.Unsqueeze(value, axes)
        elif position >= 0 or opset >= _NEGATIVE_AXES:
            result = op.Unsqueeze(value, axes=[position])
        else:
            raise ValueError(f"opset {opset} has no negative axes, and {value.name!r} has no rank")
        result.name, result.info = value.name, _with_dimension(value.info, position)
        value.name = f"{value.name}_collapsed_dim_{axis}"
        graph.repeats.pop(value, None)
        expanded[value] = result
    graph.outputs = [expanded[value] for value in graph.outputs]


def _position(value: Value, axis: int) -> int:
    if not isinstance(value.type, TensorType):
        raise ValueError(f"the output {value.name!r} is {value.type}, not a tensor")
    if value.is_input:
        raise ValueError(
            f"{value.name!r} is both an input and an output, and cannot have two ranks"
        )
    if value.rank is None:
        return axis
    if not -value.rank - 1 <= axis <= value.rank:
        raise ValueError(
            f"the output {value.name!r} is {value.type}, and cannot get an axis {axis}"
        )
    return axis % (value.rank + 1)


def _with_dimension(info: ValueInfoProto | None, position: int) -> ValueInfoProto | None:
    info = copy.deepcopy(info)
    if info is not None and info.type.tensor_type.HasField("shape"):
        info.type.tensor_type.shape.dim.insert(position, TensorShapeProto.Dimension(dim_value=1))
    return info
