"""spec/messages.json -> typed stubs of the messages, and the public modules that export them."""

from collections.abc import Iterator
from pathlib import PurePosixPath
from textwrap import indent

from tools import message_spec
from tools.message_spec import NOTICE, Enum, Field, Message

_SCALARS = {"float": "float", "double": "float", "string": "str", "bytes": "bytes"}

# Names that a field or a nested message could shadow are imported with an underscore.
_STUB_HEADER = f"""# {NOTICE}
from collections.abc import Iterable as _Iterable
from typing import Any as _Any
from typing import Final as _Final

from zonnx._messages._base import Message as Message
from zonnx._messages._base import RepeatedCompositeContainer as RepeatedCompositeContainer
from zonnx._messages._base import RepeatedScalarContainer as RepeatedScalarContainer
from zonnx._messages.enums import EnumTypeWrapper as _EnumTypeWrapper

class _EnumMeta(_EnumTypeWrapper, type): ...  # type: ignore[misc]
"""


def _element(field: Field) -> str:
    return field.target if field.type == "message" else _SCALARS.get(field.type, "int")


def _parameter(field: Field) -> str:
    also = {"message": " | dict[str, _Any]", "enum": " | str", "string": " | bytes"}
    accepted = _element(field) + also.get(field.type, "")
    return f"{field.name}: {f'_Iterable[{accepted}]' if field.repeated else accepted} | None = None"


def _attribute(field: Field) -> str:
    held = _element(field)
    if field.repeated:
        held = f"Repeated{'Composite' if field.type == 'message' else 'Scalar'}Container[{held}]"
    elif field.type != "message":
        return f"{field.name}: {held}"
    return f"@property\ndef {field.name}(self) -> {held}: ..."


def _scope(name: str, messages: list[Message], enums: list[Enum]) -> Iterator[str]:
    """The declarations directly inside the message `name`, or at the top level if it is empty."""
    for enum in enums:
        if enum.scope == name:
            constants = [f"{label}: _Final = {number}" for label, number in enum.values.items()]
            yield f"class {enum.short_name}(int, metaclass=_EnumMeta):"
            yield from (indent(constant, "    ") for constant in constants)
            yield from constants
    for message in messages:
        if message.scope == name:
            members = [
                *_scope(message.name, messages, enums),
                *(f"{f.name.upper()}_FIELD_NUMBER: _Final = {f.number}" for f in message.fields),
                *map(_attribute, message.fields),
                f"def __init__(self, *, {', '.join(map(_parameter, message.fields))}) -> None: ...",
            ]
            yield f"class {message.short_name}(Message):"
            yield from (indent(member, "    ") for member in members)


def _public_module(file: str, messages: list[Message], enums: list[Enum]) -> str:
    own = [each for each in [*messages, *enums] if each.file == file and not each.scope]
    labels = [label for each in own if isinstance(each, Enum) for label in each.values]
    names = [name for name in [*(each.name for each in own), *labels] if name[0] != "_"]
    return f'''# {NOTICE}
"""The definitions of {file}."""

from zonnx._messages import {", ".join(sorted(names, key=_import_order))}
from zonnx._messages.descriptors import FILES as _FILES

DESCRIPTOR = _FILES[{file!r}]

__all__ = {sorted([*names, "DESCRIPTOR"], key=_import_order)!r}
'''


def _import_order(name: str) -> tuple[bool, str]:
    return not name.isupper(), name


def outputs() -> dict[str, str]:
    messages, enums = message_spec.read()
    stub = "\n".join([_STUB_HEADER, *_scope("", messages, enums), ""])
    files = {"src/zonnx/_messages/__init__.pyi": stub}
    for file in dict.fromkeys(message.file for message in messages):
        module = PurePosixPath(file).stem.replace("-", "_") + "_pb2"
        files[f"src/zonnx/{module}.py"] = _public_module(file, messages, enums)
    return files
