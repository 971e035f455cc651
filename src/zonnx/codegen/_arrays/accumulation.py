"""Sums of 16-bit floats are taken in float32, since they would overflow or stop growing."""

from zonnx._graph.builder import Builder
from zonnx._graph.node import Node
from zonnx._graph.types import TensorType
from zonnx._graph.value import Value
from zonnx._storage.element_types import BY_TYPE_STRING, ElementType
from zonnx.ops._registry import has_trait
from zonnx.ops._traits import Trait

_FLOAT = BY_TYPE_STRING["float"]


def needs_float32(node: Node) -> bool:
    """Whether the node adds up 16-bit floats, or compares them with a float32 attribute."""
    combines = node.config.get("reduction") in ("add", "mul") and has_trait(node, Trait.MOVES)
    accumulates = combines or has_trait(node, Trait.WIDE_ACCUMULATION)
    has_threshold = node.op_type in ("ThresholdedRelu", "Shrink")
    return (accumulates or has_threshold) and any(map(_is_half, node.inputs))


def compute_in_float32(node: Node) -> list[Node]:
    """Replaces the node by one on float32 between casts, and returns the new nodes."""
    assert node.graph is not None
    made: list[Node] = []
    op = Builder(node.graph, node, opset=node.opset, on_node=made.append)

    def cast(value: Value, element: ElementType) -> Value:
        result = op.Cast(value, to=element)
        result.type = TensorType(element, value.shape)
        return result

    inputs = [cast(value, _FLOAT) if _is_half(value) else value for value in node.inputs]
    names = [value.name for value in node.outputs]
    wide = Node(node.op_type, inputs, names, node.attributes, opset=node.opset)
    wide.name = node.name
    op.add(wide)
    results = []
    for old, new in zip(node.outputs, wide.outputs, strict=True):
        new.type = TensorType(_FLOAT, old.shape) if _is_half(old) else old.type
        results.append(
            cast(new, old.element) if old.element and old.is_used and _is_half(old) else new
        )
    node.graph.replace(node, results)
    return made


def _is_half(value: Value) -> bool:
    return value.element is not None and value.element.name in ("FLOAT16", "BFLOAT16")
