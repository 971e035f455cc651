"""The objects that stand for enums, such as TensorProto.DataType. Their values are plain ints."""

from __future__ import annotations

TYPE_CHECKING = False  # importing typing would take longer than importing zonnx
if TYPE_CHECKING:
    from zonnx._messages.descriptors import EnumDescriptor


class EnumTypeWrapper:
    """Translates between an enum's labels and numbers. Each label is an attribute too."""

    ValueType = int

    def __init__(self, name: str, numbers: dict[str, int]) -> None:
        self._name = name
        self._numbers = numbers
        self._labels = {number: label for label, number in numbers.items()}
        vars(self).update(numbers)

    @property
    def DESCRIPTOR(self) -> EnumDescriptor:
        from zonnx._messages.descriptors import ENUMS

        return ENUMS[self._name]

    def Name(self, number: int) -> str:
        if number in self._labels:
            return self._labels[number]
        if not hasattr(number, "__index__"):
            raise TypeError(f"a number of {self._name} is an int, not {type(number).__name__}")
        raise ValueError(f"{self._name} has no value numbered {number}")

    def Value(self, name: str) -> int:
        if name not in self._numbers:
            raise ValueError(f"{self._name} has no value named {name!r}")
        return self._numbers[name]

    def keys(self) -> list[str]:
        return list(self._numbers)

    def values(self) -> list[int]:
        return list(self._numbers.values())

    def items(self) -> list[tuple[str, int]]:
        return list(self._numbers.items())

    # In an annotation, an enum means int.
    def __or__(self, other: type | None) -> object:
        return int | other

    def __ror__(self, other: type | None) -> object:
        return other | int

    def __repr__(self) -> str:
        return f"<enum {self._name}>"
