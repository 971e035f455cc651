"""spec/messages.json -> the field table that the Python side reads."""

from dataclasses import astuple

from tools import message_spec
from tools.message_spec import NOTICE


def outputs() -> dict[str, str]:
    messages, enums = message_spec.read()
    message_rows = {m.name: (m.file, tuple(map(astuple, m.fields))) for m in messages}
    enum_rows = {enum.name: (enum.file, enum.values) for enum in enums}
    source = f'''# {NOTICE}
"""Every message and enum, as literals: this is read at import."""

# name, number, type, name of the message or enum that it holds, repeated, packed, oneof
FieldRow = tuple[str, int, str, str, bool, bool, str]

# name -> (file, fields in order of declaration)
MESSAGES: dict[str, tuple[str, tuple[FieldRow, ...]]] = {message_rows!r}

# name -> (file, numbers by label)
ENUMS: dict[str, tuple[str, dict[str, int]]] = {enum_rows!r}
'''
    return {"src/zonnx/_messages/schema.py": source}
