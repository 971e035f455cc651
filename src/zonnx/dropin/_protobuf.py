"""Makes zonnx's messages and errors kinds of protobuf's, for code that tests or catches those."""

from google.protobuf import json_format, message, text_format

from zonnx import _core
from zonnx._text.errors import JsonParseError, TextprotoParseError


def join_hierarchies() -> None:
    counterparts = {
        _core.DecodeError: message.DecodeError,
        _core.EncodeError: message.EncodeError,
        JsonParseError: json_format.ParseError,
        TextprotoParseError: text_format.ParseError,
        **dict.fromkeys(_core.message_types.values(), message.Message),
    }
    for ours, theirs in counterparts.items():
        if not issubclass(ours, theirs):
            ours.__bases__ += (theirs,)
    _unpickle_nested_messages()


def _unpickle_nested_messages() -> None:
    """onnx's pickle of a nested message, such as a Dimension, names a function and not a class."""
    construct = message._InternalConstructMessage
    classes = {f"onnx.{name}": cls for name, cls in _core.message_types.items()}

    def _InternalConstructMessage(full_name: str) -> object:
        return classes[full_name]() if full_name in classes else construct(full_name)

    # Pickling another nested message looks the function up by these.
    _InternalConstructMessage.__module__ = construct.__module__
    _InternalConstructMessage.__qualname__ = construct.__qualname__
    message._InternalConstructMessage = _InternalConstructMessage
