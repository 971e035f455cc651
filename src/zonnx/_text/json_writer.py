"""Messages in protobuf's JSON mapping, with the schema's own field names."""

import re
from base64 import b64encode
from collections.abc import Callable, Sequence
from json.encoder import encode_basestring_ascii
from typing import Any

from zonnx._core import MAX_DEPTH, Message
from zonnx._messages.descriptors import MESSAGES, FieldDescriptor
from zonnx._text.errors import TOO_DEEP
from zonnx._text.numbers import spell_floats, spell_integers

# Spells a field's values, with the given separator between them
_Speller = Callable[[Sequence[Any], str], str]

_INDENT = "  "
_NOT_FINITE = re.compile("-?(?:inf|nan)")
_WORDS = {"inf": '"Infinity"', "-inf": '"-Infinity"', "nan": '"NaN"', "-nan": '"NaN"'}


def to_json(message: Message) -> str:
    parts: list[str] = []
    _write(message, "\n", 0, parts)
    return "".join(parts)


def _write(message: Message, margin: str, depth: int, parts: list[str]) -> None:
    if depth > MAX_DEPTH:
        raise ValueError(TOO_DEEP)
    fields = message.ListFields()
    inner = margin + _INDENT
    innermost = inner + _INDENT
    before = "{"
    for field, value in fields:
        key = f'{before}{inner}"{field.name}": '
        before = ","
        if not field.message_type:
            if field.is_repeated:
                parts += f"{key}[{innermost}", _SPELLERS[field](value, f",{innermost}"), f"{inner}]"
            else:
                parts += key, _SPELLERS[field]((value,), "")
        elif field.is_repeated:
            lead = f"{key}[{innermost}"
            for child in value:
                parts.append(lead)
                _write(child, innermost, depth + 1, parts)
                lead = f",{innermost}"
            parts.append(f"{inner}]")
        else:
            parts.append(key)
            _write(value, inner, depth + 1, parts)
    parts.append(f"{margin}}}" if fields else "{}")


def _speller(field: FieldDescriptor) -> _Speller:
    labels = {v.number: f'"{v.name}"' for v in field.enum_type.values} if field.enum_type else {}

    def strings(values: Sequence[str], separator: str) -> str:
        try:
            return separator.join(map(encode_basestring_ascii, values))
        except TypeError:
            culprit = next(value for value in values if not isinstance(value, str))
            raise ValueError(
                f"{field.containing_type.name}.{field.name} holds {culprit!r}, which is not UTF-8 "
                "and so has no form in JSON: use textproto"
            ) from None

    def floats(values: Sequence[float], separator: str) -> str:
        text = spell_floats(values, separator, double=field.type == field.TYPE_DOUBLE)
        return _NOT_FINITE.sub(lambda match: _WORDS[match[0]], text) if "n" in text else text

    match field.type:
        case field.TYPE_STRING:
            return strings
        case field.TYPE_FLOAT | field.TYPE_DOUBLE:
            return floats
        case field.TYPE_ENUM:
            return lambda values, separator: separator.join(map(labels.__getitem__, values))
        case field.TYPE_BYTES:
            return _bytes
        case field.TYPE_INT32:
            return spell_integers
    return _quoted_integers


def _bytes(values: Sequence[bytes], separator: str) -> str:
    return '"{}"'.format(f'"{separator}"'.encode().join(map(b64encode, values)).decode())


def _quoted_integers(values: Sequence[int], separator: str) -> str:
    return '"{}"'.format(spell_integers(values, f'"{separator}"'))


_SPELLERS = {field: _speller(field) for message in MESSAGES.values() for field in message.fields}
