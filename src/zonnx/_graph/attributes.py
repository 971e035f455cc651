"""Attributes as plain Python values.

Numbers are int or float, strings are str, lists are tuples, and tensors and types stay messages.
Subgraphs are `Graph`s, which the importer and exporter look after.
"""

import reprlib
from array import array
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache
from typing import Any

from zonnx import helper
from zonnx._core import Message
from zonnx._graph.types import type_of_tensor
from zonnx._messages import AttributeProto, SparseTensorProto, TensorProto
from zonnx._signatures import OpSchema
from zonnx._storage.external import origins_in

_MAX_KEY_BYTES = 1024


@dataclass(frozen=True, slots=True)
class AttributeRef:
    """In a function's body: stands for the attribute `name` of the call."""

    name: str
    """The name of the function's attribute."""
    type: int
    """Its type, such as `AttributeProto.INT`."""


def decode(attribute: AttributeProto) -> Any:
    if attribute.ref_attr_name:
        return AttributeRef(attribute.ref_attr_name, attribute.type)
    kind = attribute.type
    if kind == AttributeProto.INT:
        return attribute.i
    if kind == AttributeProto.INTS:
        return tuple(attribute.ints)
    if kind == AttributeProto.STRING:
        return _text(attribute.s)
    if kind == AttributeProto.STRINGS:
        # The modes of a forest's nodes are a few words, repeated by the hundred thousand.
        strings = list(attribute.strings)
        texts = {data: _text(data) for data in set(strings)}
        return tuple(map(texts.__getitem__, strings))
    value = helper.get_attribute_value(attribute)
    return tuple(value) if isinstance(value, list) else value


def encode(name: str, value: Any, declared_type: int | None) -> AttributeProto:
    """`declared_type` settles what the value leaves open: an empty list, or an int for a float."""
    if isinstance(value, AttributeRef):
        return AttributeProto(name=name, ref_attr_name=value.name, type=value.type)
    if declared_type == AttributeProto.FLOAT:
        value = float(value)
    elif declared_type == AttributeProto.FLOATS:
        value = list(map(float, value))
    elif isinstance(value, str):
        value = _bytes(value)
    elif isinstance(value, tuple | list):
        value = [_bytes(item) if isinstance(item, str) else item for item in value]
    return helper.make_attribute(name, value, attr_type=declared_type)


@cache
def defaults(schema: OpSchema) -> dict[str, Any]:
    """The attributes that have a default value. Callers share the result."""
    return {
        name: decode(attribute.default_value)
        for name, attribute in schema.attributes.items()
        if attribute.default_value.type
    }


def key(value: Any) -> Hashable:
    """Equal only for attributes that mean the same. A graph or large tensor equals only itself."""
    first = value[0] if isinstance(value, tuple | list) and value else value
    if isinstance(first, float):  # by their bits, since 0.0 and -0.0 compare equal
        return float, value is first, array("d", [value] if value is first else value).tobytes()
    if isinstance(value, Message):
        if value.ByteSize() > _MAX_KEY_BYTES:
            return _Identity(value)
        return value.SerializeToString(), origins_in(value)
    if isinstance(first, Message) or isinstance(value, list):
        return tuple(map(key, value))
    return value if isinstance(value, Hashable) else _Identity(value)


def brief(value: Any) -> str:
    """An attribute in a few words, for a node's repr."""
    if isinstance(value, TensorProto | SparseTensorProto):
        return str(type_of_tensor(value))
    if isinstance(value, tuple):
        return f"[{', '.join(map(brief, value[:8]))}{', ...' * (len(value) > 8)}]"
    if isinstance(value, int | float | str | AttributeRef):
        return f"{value:g}" if isinstance(value, float) else reprlib.repr(value)
    return f"<{type(value).__name__}>"


class _Identity:
    """Unlike a bare `id`, it keeps its object alive, so that no other can take that address."""

    def __init__(self, held: object) -> None:
        self._held = held

    def __hash__(self) -> int:
        return id(self._held)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other._held is self._held


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
