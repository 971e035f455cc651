"""spec/messages.json as objects, for the generators."""

import json
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
NOTICE = "Generated from spec/messages.json by `make generate`. Do not edit."
_LARGEST_NUMBER = 31


@dataclass(frozen=True)
class Field:
    name: str
    number: int
    type: str
    target: str = ""
    repeated: bool = False
    packed: bool = False
    oneof: str = ""

    def __post_init__(self) -> None:
        if self.number > _LARGEST_NUMBER:
            raise ValueError(
                f"field {self.name!r} has the number {self.number}, but MessageType::by_number in "
                f"cpp/include/zonnx/message.h ends at {_LARGEST_NUMBER}"
            )


@dataclass(frozen=True)
class Definition:
    name: str
    file: str

    @property
    def scope(self) -> str:
        return self.name.rpartition(".")[0]

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


@dataclass(frozen=True)
class Enum(Definition):
    values: dict[str, int]


@dataclass(frozen=True)
class Message(Definition):
    fields: list[Field]

    @property
    def oneofs(self) -> list[str]:
        return list(dict.fromkeys(field.oneof for field in self.fields if field.oneof))


def read() -> tuple[list[Message], list[Enum]]:
    files = json.loads((ROOT / "spec/messages.json").read_text(encoding="utf-8"))
    messages = [
        Message(message["name"], file["name"], [Field(**field) for field in message["fields"]])
        for file in files
        for message in file["messages"]
    ]
    enums = [
        Enum(enum["name"], file["name"], dict(enum["values"]))
        for file in files
        for enum in file["enums"]
    ]
    return messages, enums
