"""The file formats that `load` and `save` know, and how to add one."""

from collections.abc import Collection
from typing import Any, Protocol, TypeVar

from zonnx._core import Message
from zonnx._storage.formats import registry

__all__ = ["ProtoSerializer", "registry"]

_M = TypeVar("_M", bound=Message)


class ProtoSerializer(Protocol):
    """What `registry.register` takes."""

    supported_format: str
    """The name that `format=` selects it by."""
    file_extensions: Collection[str]
    """The extensions that select it, each with its dot."""

    def serialize_proto(self, proto: Message) -> Any:
        """The message as bytes."""

    def deserialize_proto(self, serialized: Any, proto: _M) -> _M:
        """Parses into the empty `proto` and returns it, or returns a new message of its type."""
