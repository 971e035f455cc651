"""Attributes as plain Python values.

Numbers are int or float, strings are str, lists are tuples, and tensors and types stay messages.
Subgraphs are `Graph`s, which the importer and exporter look after.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

from zonnx import helper
from zonnx._messages import AttributeProto
from zonnx._signatures import OpSchema


@dataclass(frozen=True, slots=True)
class AttributeRef:
    """In a function's body: stands for the attribute `name` of the call."""

    name: str
    type: int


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


def _text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
