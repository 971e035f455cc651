"""Messages in protobuf's text format, as `str(message)` shows them."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Iterable
from functools import partial
from operator import eq
from typing import TYPE_CHECKING, Any

from zonnx._core import MAX_DEPTH
from zonnx._messages.descriptors import MESSAGES, FieldDescriptor

if TYPE_CHECKING:
    from zonnx._messages import Message

_INDENT = "  "
_CHUNK = 1 << 16  # bounds how many values exist as Python objects at once

_NAMED_ESCAPES = {"\t": r"\t", "\n": r"\n", "\r": r"\r", '"': r"\"", "'": r"\'", "\\": r"\\"}
_BYTE_ESCAPES = [
    _NAMED_ESCAPES.get(chr(code), chr(code) if 32 <= code < 127 else f"\\{code:03o}")
    for code in range(256)
]
# Text keeps all that is not ASCII, except bytes that are not UTF-8, which decode to surrogates.
_TEXT_ESCAPES = {
    code if code < 128 else 0xDC00 + code: escape for code, escape in enumerate(_BYTE_ESCAPES)
}


def to_text(message: Message) -> str:
    """Every known field that is set, a line for each value, in order of field number."""
    lines: list[str] = []
    _write(message, 0, lines)
    return "".join(lines)


def _write(message: Message, depth: int, lines: list[str]) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(f"cannot print messages nested deeper than {MAX_DEPTH}")
    margin = _INDENT * depth
    for field, value in message.ListFields():
        if field.message_type:
            opening, closing = f"{margin}{field.name} {{\n", f"{margin}}}\n"
            for child in value if field.is_repeated else (value,):
                lines.append(opening)
                _write(child, depth + 1, lines)
                lines.append(closing)
        elif field.is_repeated:
            prefix = f"{margin}{field.name}: "
            for start in range(0, len(value), _CHUNK):
                spelled = _SPELLERS[field](value[start : start + _CHUNK])
                lines += prefix, f"\n{prefix}".join(spelled), "\n"
        else:
            lines += f"{margin}{field.name}: ", *_SPELLERS[field]([value]), "\n"


def _spell_bytes(data: bytes) -> str:
    return f'"{data.decode("latin-1").translate(_BYTE_ESCAPES)}"'


def _spell_string(text: str | bytes) -> str:
    if isinstance(text, bytes):
        text = text.decode(errors="surrogateescape")
    return f'"{text.translate(_TEXT_ESCAPES)}"'


def _spell_floats(numbers: list[float], typecode: str, short: int, full: int) -> Iterable[str]:
    """Protobuf tries a short precision, and then the one that always reads back."""
    read_back = array(typecode, map(float, map(f"%.{short}g".__mod__, numbers)))
    precisions = map((full, short).__getitem__, map(eq, read_back, numbers))
    return map("%.*g".__mod__, zip(precisions, numbers, strict=True))


def _speller(field: FieldDescriptor) -> Callable[[list[Any]], Iterable[str]]:
    if field.enum_type:
        labels = {value.number: value.name for value in field.enum_type.values}
        return partial(map, labels.__getitem__)
    by_type: dict[int, Callable[[list[Any]], Iterable[str]]] = {
        field.TYPE_BYTES: partial(map, _spell_bytes),
        field.TYPE_STRING: partial(map, _spell_string),
        field.TYPE_FLOAT: partial(_spell_floats, typecode="f", short=6, full=9),
        field.TYPE_DOUBLE: partial(_spell_floats, typecode="d", short=15, full=17),
    }
    return by_type.get(field.type, partial(map, str))


_SPELLERS = {field: _speller(field) for message in MESSAGES.values() for field in message.fields}
