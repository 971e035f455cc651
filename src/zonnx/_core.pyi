"""The extension, from cpp/python."""

from zonnx._messages._base import Message as Message
from zonnx._messages._base import RepeatedCompositeContainer as RepeatedCompositeContainer
from zonnx._messages._base import RepeatedScalarContainer as RepeatedScalarContainer

MAX_DEPTH: int
message_types: dict[str, type[Message]]

class Error(Exception): ...
class DecodeError(Error): ...
class EncodeError(Error): ...
class ValidationError(Exception): ...

def payload(message: Message, field: str, /) -> memoryview:
    """The little-endian bytes of a bytes or number-list field. Large ones are not copied."""

def payload_size(message: Message, field: str, /) -> int: ...
