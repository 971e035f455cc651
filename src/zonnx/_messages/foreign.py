"""Between zonnx's messages and those of the real onnx, in a program that uses both."""

from __future__ import annotations

import sys
from _collections_abc import MutableSequence  # loaded at start-up, unlike collections.abc

from zonnx import _core

TYPE_CHECKING = False  # importing typing would take longer than importing zonnx
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    _F = TypeVar("_F", bound=Callable[..., Any])

PROTOBUF_LIMIT = 2**31 - 1


def from_onnx(message: Any) -> Any:
    """A copy of one of onnx's messages, of any type and size, as zonnx's."""
    cls = _class_for(message)
    if cls is None:
        raise TypeError(f"from_onnx takes an ONNX message, not {type(message).__name__}")
    result = cls()
    _copy(message, result)
    return result


def to_onnx(message: _core.Message) -> Any:
    """A copy of one of zonnx's messages, of any type and size, as that of the installed onnx."""
    cls = _class_for(message)
    if cls is None:
        raise TypeError(f"to_onnx takes an ONNX message, not {type(message).__name__}")
    import onnx

    scope: Any = onnx
    for name in cls.__qualname__.split("."):
        scope = getattr(scope, name)
    result = scope()
    _copy(message, result)
    return result


def accepts_onnx(function: _F) -> _F:
    """Lets a public function take onnx's messages, alone or in a list or a dict.

    It works on copies, and returns zonnx's messages. What it changes in a copy is written back.
    """

    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        if not _is_onnx_imported():
            return function(*arguments, **keywords)
        copies = _Copies()
        result = function(*map(copies.make, arguments), **copies.make(keywords))
        return copies.write_back(result)

    # functools.wraps would add a third to the time of `import zonnx`.
    for attribute in "__module__", "__name__", "__qualname__", "__doc__", "__annotations__":
        setattr(wrapper, attribute, getattr(function, attribute))
    vars(wrapper)["__wrapped__"] = function
    return wrapper  # type: ignore[return-value]


class _Copies:
    """The copies that stand for onnx's messages during one call."""

    def __init__(self) -> None:
        self._made: list[tuple[Any, _core.Message, _core.Message]] = []

    def make(self, value: Any) -> Any:
        if _is_foreign(value):
            ours = from_onnx(value)
            self._made.append((value, ours, ours.__copy__()))  # it shares the weights
            return ours
        if type(value) is dict:
            return {key: self.make(item) for key, item in value.items()}
        if isinstance(value, MutableSequence | tuple):
            one_of_each_type = {type(item): item for item in value}.values()
            if any(map(_is_foreign, one_of_each_type)):
                return list(map(self.make, value))
        return value

    def write_back(self, result: Any) -> Any:
        for theirs, ours, before in self._made:
            if ours != before:
                theirs.Clear()
                _copy(ours, theirs)
                result = theirs if result is ours else result
        return result


def _is_onnx_imported() -> bool:
    module = sys.modules.get("onnx.onnx_ml_pb2")
    return module is not None and module.__name__.startswith("onnx.")  # or else it is the drop-in


def _class_for(message: Any) -> type[_core.Message] | None:
    descriptor = getattr(type(message), "DESCRIPTOR", None)
    package, _, name = getattr(descriptor, "full_name", "").partition(".")
    return _core.message_types.get(name) if package == "onnx" else None


def _is_foreign(value: object) -> bool:
    return not isinstance(value, _core.Message) and _class_for(value) is not None


def _copy(source: Any, target: Any) -> None:
    """Fills the empty `target`: as bytes if protobuf can handle that many, or else by fields."""
    if (encoded := _encoded(source)) is not None:
        target.MergeFromString(encoded)
        return
    for field, value in source.ListFields():
        if field.message_type is None and isinstance(value, int | float | str | bytes):
            setattr(target, field.name, value)
        elif field.message_type is None:
            getattr(target, field.name).extend(value)
        elif _class_for(value):
            getattr(target, field.name).SetInParent()
            _copy(value, getattr(target, field.name))
        else:
            for item in value:
                _copy(item, getattr(target, field.name).add())


def _encoded(message: Any) -> bytes | None:
    if isinstance(message, _core.Message):
        return message.SerializeToString() if message.ByteSize() <= PROTOBUF_LIMIT else None
    from google.protobuf.message import EncodeError

    try:
        return bytes(message.SerializeToString())
    except EncodeError:
        return None
