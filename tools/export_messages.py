"""The installed onnx's message schema -> spec/messages.json."""

import json
from collections.abc import Iterator
from typing import Any

from google.protobuf.descriptor_pb2 import FieldDescriptorProto
from onnx import onnx_data_pb2, onnx_ml_pb2, onnx_operators_ml_pb2


def outputs() -> dict[str, str]:
    modules = onnx_ml_pb2, onnx_data_pb2, onnx_operators_ml_pb2
    files = [_file(module.DESCRIPTOR) for module in modules]
    return {"spec/messages.json": _layout(files) + "\n"}


def _file(file: Any) -> dict[str, Any]:
    messages = list(_with_nested(file.message_types_by_name.values()))
    enums = [*file.enum_types_by_name.values(), *(e for m in messages for e in m.enum_types)]
    return {
        "name": file.name,
        "enums": [
            {"name": _name(enum), "values": [[v.name, v.number] for v in enum.values]}
            for enum in enums
        ],
        "messages": [{"name": _name(m), "fields": list(map(_field, m.fields))} for m in messages],
    }


def _with_nested(messages: Any) -> Iterator[Any]:
    for message in messages:
        yield message
        yield from _with_nested(message.nested_types)


def _field(field: Any) -> dict[str, Any]:
    kind = FieldDescriptorProto.Type.Name(field.type).removeprefix("TYPE_").lower()
    target = field.message_type or field.enum_type
    optional_facts = {
        "target": target and _name(target),
        "repeated": field.is_repeated,
        "packed": field.is_packed,
        "oneof": field.containing_oneof and field.containing_oneof.name,
    }
    facts = {"name": field.name, "number": field.number, "type": kind}
    return facts | {key: value for key, value in optional_facts.items() if value}


def _name(descriptor: Any) -> str:
    return str(descriptor.full_name.removeprefix("onnx."))


def _layout(value: Any, indent: str = "") -> str:
    """JSON with one field or enum value to a line, so that a diff shows what changed."""
    items = value.values() if isinstance(value, dict) else value
    if not isinstance(value, dict | list) or not any(isinstance(i, dict | list) for i in items):
        return json.dumps(value)
    inner = indent + "  "
    if isinstance(value, list):
        lines, brackets = [_layout(item, inner) for item in value], "[]"
    else:
        lines, brackets = [f'"{k}": {_layout(v, inner)}' for k, v in value.items()], "{}"
    return f"{brackets[0]}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{brackets[1]}"
