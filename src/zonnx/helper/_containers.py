"""Sequence, map and optional values."""

from collections.abc import Sequence
from typing import Any

from zonnx._messages import MapProto, OptionalProto, SequenceProto
from zonnx._storage.element_types import BY_CODE

# Sequences and optionals number their element types alike, and name their fields alike.
_FIELD_STEMS: dict[int, str] = {
    SequenceProto.TENSOR: "tensor",
    SequenceProto.SPARSE_TENSOR: "sparse_tensor",
    SequenceProto.SEQUENCE: "sequence",
    SequenceProto.MAP: "map",
    SequenceProto.OPTIONAL: "optional",
}


def make_sequence(name: str, elem_type: int, values: Sequence[Any]) -> SequenceProto:
    """A sequence of messages of the kind that `elem_type`, a `SequenceProto.DataType`, names."""
    sequence = SequenceProto(name=name, elem_type=elem_type)
    if elem_type != SequenceProto.UNDEFINED:
        getattr(sequence, sequence_field(name, elem_type)).extend(values)
    return sequence


def make_map(name: str, key_type: int, keys: list[Any], values: SequenceProto) -> MapProto:
    """A map from `keys` to the elements of `values`. `key_type` is STRING or an integer type."""
    map_proto = MapProto(name=name, key_type=key_type, values=values)
    element = BY_CODE.get(key_type)
    if element and element.kind == "string":
        map_proto.string_keys.extend([k.encode() if isinstance(k, str) else k for k in keys])
    elif element and element.kind in ("int", "uint") and not element.is_sub_byte:
        map_proto.keys.extend(keys)
    else:
        label = element.name if element else key_type
        raise TypeError(f"map {name!r}: keys are strings or integers of 8 to 64 bits, not {label}")
    return map_proto


def make_optional(name: str, elem_type: int, value: Any | None) -> OptionalProto:
    """An optional that holds a message of the kind that `elem_type` names, or nothing."""
    optional = OptionalProto(name=name, elem_type=elem_type)
    if elem_type != OptionalProto.UNDEFINED:
        field = optional_field(name, elem_type)
        if value is not None:
            getattr(optional, field).CopyFrom(value)
    return optional


def sequence_field(name: str, elem_type: int) -> str:
    return _field_stem("sequence", name, elem_type) + "_values"


def optional_field(name: str, elem_type: int) -> Any:
    return _field_stem("optional", name, elem_type) + "_value"


def _field_stem(container: str, name: str, elem_type: int) -> str:
    if elem_type not in _FIELD_STEMS:
        raise TypeError(f"{container} {name!r}: {elem_type!r} is not a type that it can hold")
    return _FIELD_STEMS[elem_type]
