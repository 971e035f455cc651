"""Completes the extension's message classes with all that is not about speed."""

from __future__ import annotations

from _collections_abc import MutableSequence  # loaded at start-up, unlike collections.abc

from zonnx import _core
from zonnx._messages import schema, summaries
from zonnx._messages.docstrings import DOCSTRINGS
from zonnx._messages.enums import EnumTypeWrapper

TYPE_CHECKING = False  # importing typing would take longer than importing zonnx
if TYPE_CHECKING:
    from typing import Any

    from zonnx._messages import Message
    from zonnx._messages.descriptors import Descriptor

_SUMMARIES = {
    "ModelProto": summaries.of_model,
    "GraphProto": summaries.of_graph,
    "FunctionProto": summaries.of_function,
    "NodeProto": summaries.of_node,
    "AttributeProto": summaries.of_attribute,
    "TensorProto": summaries.of_tensor,
}


class _LazyDescriptor:
    """Stands in for a class's DESCRIPTOR until that is first read."""

    def __get__(self, instance: Message | None, owner: type[Message]) -> Descriptor:
        from zonnx._messages.descriptors import MESSAGES

        owner.DESCRIPTOR = MESSAGES[owner.__qualname__]
        return owner.DESCRIPTOR


def _to_text(message: Message) -> str:
    from zonnx._messages.textproto import to_text

    return to_text(message)


def _get_state(message: Message) -> dict[str, Any]:
    """With the folders of tensors that were never loaded, which the wire format does not hold."""
    origins: dict[_core._Origin, list[int]] = {}
    for index, tensor in enumerate(_core.external_tensors(message)):
        if origin := _core.origin_of(tensor):
            origins.setdefault(origin, []).append(index)
    serialized = bytes(message.SerializeToString())
    return {"serialized": serialized} | ({"origins": origins} if origins else {})


def _set_state(message: Message, state: dict[str, Any]) -> None:
    message.ParseFromString(state["serialized"])
    if origins := state.get("origins"):
        tensors = _core.external_tensors(message)
        for origin, indices in origins.items():
            _core.record_origins([tensors[index] for index in indices], origin)


def _reduce(message: Message) -> tuple[type[Message], tuple[()], dict[str, Any]]:
    return type(message), (), _get_state(message)


def _as_plain_bytes(serialized: bytes) -> tuple[type[bytes], tuple[bytes]]:
    """Whoever unpickles a model's bytes may not have zonnx."""
    return bytes, (bytes(serialized),)


def _itself(serialized: bytes, memo: object = None) -> bytes:
    return serialized


def _module_of(file: str) -> str:
    return f"zonnx.{file.removeprefix('onnx/').removesuffix('.proto').replace('-', '_')}_pb2"


def complete() -> dict[str, object]:
    """Fills in every class, and returns the messages, enums and constants of the top level."""
    scopes: dict[str, dict[str, object]] = {"": {}}
    for name, (file, fields) in schema.MESSAGES.items():
        scopes[name] = {
            "__module__": _module_of(file),
            "__qualname__": name,
            "__doc__": DOCSTRINGS.get(name),
            "__str__": _to_text,
            "__repr__": _SUMMARIES.get(name, _to_text),
            "__getstate__": _get_state,
            "__setstate__": _set_state,
            "__reduce__": _reduce,
            "DESCRIPTOR": _LazyDescriptor(),
            **{f"{field.upper()}_FIELD_NUMBER": number for field, number, *_ in fields},
        }
    for name, cls in _core.message_types.items():
        scope, _, short_name = name.rpartition(".")
        scopes[scope][short_name] = cls
    for name, (_, numbers) in schema.ENUMS.items():
        scope, _, short_name = name.rpartition(".")
        scopes[scope] |= {short_name: EnumTypeWrapper(name, numbers), **numbers}
    for name, cls in _core.message_types.items():
        for attribute, value in scopes[name].items():
            setattr(cls, attribute, value)
    for name, method in (
        ("__reduce__", _as_plain_bytes),
        ("__copy__", _itself),
        ("__deepcopy__", _itself),
    ):
        setattr(_core.BytesWithOrigins, name, method)
    # This also lets `match` take them as sequences.
    MutableSequence.register(_core.RepeatedScalarContainer)
    MutableSequence.register(_core.RepeatedCompositeContainer)
    return scopes[""]
