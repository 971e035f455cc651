"""Gradient is the one operator that names values in its attributes, where no use is recorded."""

from collections.abc import Mapping

from zonnx._graph.node import Node
from zonnx._messages import NodeProto

TRAINING = "ai.onnx.preview.training"


def is_gradient(node: Node | NodeProto) -> bool:
    return node.op_type == "Gradient" and node.domain == TRAINING


def mentions(gradient: Node) -> tuple[list[str], list[str]]:
    """The names at which the differentiated part starts, and the one at which it ends."""
    xs, zs, y = map(gradient.attribute, ("xs", "zs", "y"))
    return [*(xs or ()), *(zs or ())], [y] if y else []


def rename_mentions(gradient: Node | NodeProto, names: Mapping[str, str]) -> None:
    if isinstance(gradient, Node):
        for key, value in gradient.attributes.items():
            if isinstance(value, str):
                gradient.attributes[key] = names.get(value, value)
            elif isinstance(value, tuple):
                gradient.attributes[key] = tuple(names.get(name, name) for name in value)
        return

    def renamed(name: bytes) -> bytes:
        text = name.decode(errors="surrogateescape")
        return names.get(text, text).encode(errors="surrogateescape")

    for attribute in gradient.attribute:
        attribute.strings[:] = list(map(renamed, attribute.strings))
        if attribute.s:
            attribute.s = renamed(attribute.s)
