"""What reading text raises, and how it points at the fault."""

from zonnx._core import MAX_DEPTH, DecodeError

TOO_DEEP = f"messages are nested deeper than the limit of {MAX_DEPTH}"

_CONTEXT = 60  # characters shown on each side of a fault


class ParseError(Exception):
    """Text that is not in the ONNX syntax."""

    __module__ = "zonnx.parser"


class JsonParseError(DecodeError):
    """Text that is not the JSON form of the message."""


class TextprotoParseError(DecodeError):
    """Text that is not the message in protobuf's text format."""


PARSE_ERRORS = (ParseError, JsonParseError, TextprotoParseError)


def located(text: str, offset: int, problem: str) -> str:
    """The problem with its line and column, then that line with a caret under `offset`."""
    line_start = text.rfind("\n", 0, offset) + 1
    line_number = text.count("\n", 0, offset) + 1
    start = max(line_start, offset - _CONTEXT)
    before = ("..." if start > line_start else "") + visible(text[start:offset])
    after = visible(text[offset : offset + _CONTEXT].partition("\n")[0].rstrip("\r"))
    position = f"line {line_number}, column {offset - line_start + 1}"
    return f"{position}: {problem}\n{before}{after}\n{' ' * len(before)}^"


def visible(text: str) -> str:
    """`text` with escapes in place of what a terminal would obey or hide."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def excerpt(text: str) -> str:
    return visible(text if len(text) <= _CONTEXT else f"{text[:_CONTEXT]}...")
