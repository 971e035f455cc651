"""What a model says about itself: metadata and documentation."""

from typing import Any

from zonnx._messages import (
    FunctionProto,
    GraphProto,
    ModelProto,
    NodeProto,
    StringStringEntryProto,
    TensorProto,
    ValueInfoProto,
)
from zonnx._messages.schema import MESSAGES


def set_metadata_props(
    proto: ModelProto | GraphProto | FunctionProto | NodeProto | TensorProto | ValueInfoProto,
    dict_value: dict[str, str],
) -> None:
    """Replaces all of `metadata_props`."""
    entries = [StringStringEntryProto(key=key, value=value) for key, value in dict_value.items()]
    del proto.metadata_props[:]
    for entry in entries:  # unlike `extend`, this serves onnx's messages too
        proto.metadata_props.add(key=entry.key, value=entry.value)


def set_model_props(model: ModelProto, dict_value: dict[str, str]) -> None:
    """Replaces all of the model's `metadata_props`."""
    set_metadata_props(model, dict_value)


def strip_doc_string(proto: Any) -> None:
    """Clears `doc_string` in a message and in every message under it."""
    if not hasattr(proto, "ClearField"):
        raise TypeError(f"strip_doc_string needs a message, not a {type(proto).__name__}")
    # This follows the schema because `ListFields` would read, and so copy, every `raw_data`.
    pending = [(proto, proto.DESCRIPTOR.full_name.removeprefix("onnx."))]
    while pending:
        message, message_name = pending.pop()
        _file, fields = MESSAGES[message_name]
        for field, _number, field_type, child_name, repeated, *_ in fields:
            if field == "doc_string":
                message.ClearField(field)
            elif field_type == "message" and repeated:
                pending.extend((child, child_name) for child in getattr(message, field))
            elif field_type == "message" and message.HasField(field):
                pending.append((getattr(message, field), child_name))
