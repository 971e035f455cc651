"""The schema as protobuf's reflection shows it. Imported when a DESCRIPTOR is first read."""

from __future__ import annotations

from zonnx._messages import schema

_PACKAGE = "onnx"


class _NoOptions:
    """What protobuf's text_format and json_format ask of a definition's options."""

    map_entry = False

    def HasExtension(self, extension: object) -> bool:
        return False


class _Definition:
    has_options = False

    def GetOptions(self) -> _NoOptions:
        return _NoOptions()


class _Named(_Definition):
    def __init__(self, name: str) -> None:
        self.name = name.rpartition(".")[2]
        self.full_name = f"{_PACKAGE}.{name}"

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.full_name}>"


class FileDescriptor:
    package = _PACKAGE

    def __init__(self, name: str) -> None:
        self.name = name
        self.message_types_by_name: dict[str, Descriptor] = {}
        self.enum_types_by_name: dict[str, EnumDescriptor] = {}


class EnumValueDescriptor(_Definition):
    def __init__(self, enum: EnumDescriptor, index: int, name: str, number: int) -> None:
        self.type = enum
        self.index = index
        self.name = name
        self.number = number


class EnumDescriptor(_Named):
    is_closed = True

    def __init__(self, name: str, file: FileDescriptor, numbers: dict[str, int]) -> None:
        super().__init__(name)
        self.file = file
        self.containing_type: Descriptor | None = None
        self.values = [
            EnumValueDescriptor(self, i, *item) for i, item in enumerate(numbers.items())
        ]
        self.values_by_name = {value.name: value for value in self.values}
        self.values_by_number = {value.number: value for value in self.values}


class OneofDescriptor(_Named):
    def __init__(self, name: str, message: Descriptor, index: int) -> None:
        super().__init__(name)
        self.containing_type = message
        self.index = index
        self.fields: list[FieldDescriptor] = []


class FieldDescriptor(_Named):
    # The numbers are those of descriptor.proto and descriptor.h.
    TYPE_DOUBLE, TYPE_FLOAT, TYPE_INT64, TYPE_UINT64, TYPE_INT32, TYPE_FIXED64 = range(1, 7)
    TYPE_FIXED32, TYPE_BOOL, TYPE_STRING, TYPE_GROUP, TYPE_MESSAGE, TYPE_BYTES = range(7, 13)
    TYPE_UINT32, TYPE_ENUM, TYPE_SFIXED32, TYPE_SFIXED64, TYPE_SINT32, TYPE_SINT64 = range(13, 19)
    CPPTYPE_INT32, CPPTYPE_INT64, CPPTYPE_UINT32, CPPTYPE_UINT64, CPPTYPE_DOUBLE = range(1, 6)
    CPPTYPE_FLOAT, CPPTYPE_BOOL, CPPTYPE_ENUM, CPPTYPE_STRING, CPPTYPE_MESSAGE = range(6, 11)
    LABEL_OPTIONAL, LABEL_REQUIRED, LABEL_REPEATED = range(1, 4)

    has_default_value = is_extension = is_required = False
    extension_scope = None

    def __init__(self, scope: str, index: int, row: schema.FieldRow) -> None:
        name, self.number, kind, target, self.is_repeated, self.is_packed, oneof = row
        super().__init__(f"{scope}.{name}")
        self.index = index
        self.containing_type = MESSAGES[scope]
        self.containing_oneof = self.containing_type.oneofs_by_name.get(oneof)
        self.file = self.containing_type.file
        self.message_type = MESSAGES.get(target)
        self.enum_type = ENUMS.get(target)
        self.type, self.cpp_type, self._default = _KINDS[kind]
        self.label = self.LABEL_REPEATED if self.is_repeated else self.LABEL_OPTIONAL
        self.has_presence = not self.is_repeated
        first, *others = name.split("_")
        self.json_name = self.camelcase_name = first + "".join(map(str.capitalize, others))

    @property
    def default_value(self) -> object:
        return [] if self.is_repeated else self._default


class Descriptor(_Named):
    """Describes a type of message. `fields` is in order of declaration."""

    is_extendable = False

    def __init__(self, name: str, file: FileDescriptor, rows: tuple[schema.FieldRow, ...]) -> None:
        super().__init__(name)
        self.file = file
        self.containing_type: Descriptor | None = None
        oneofs = dict.fromkeys(oneof for *_, oneof in rows if oneof)
        self.oneofs = [OneofDescriptor(f"{name}.{each}", self, i) for i, each in enumerate(oneofs)]
        self.oneofs_by_name = {oneof.name: oneof for oneof in self.oneofs}
        self.fields: list[FieldDescriptor] = []
        self.fields_by_name: dict[str, FieldDescriptor] = {}
        self.fields_by_number: dict[int, FieldDescriptor] = {}
        self.fields_by_camelcase_name: dict[str, FieldDescriptor] = {}
        self.nested_types_by_name: dict[str, Descriptor] = {}
        self.enum_types_by_name: dict[str, EnumDescriptor] = {}

    @property
    def nested_types(self) -> list[Descriptor]:
        return list(self.nested_types_by_name.values())

    @property
    def enum_types(self) -> list[EnumDescriptor]:
        return list(self.enum_types_by_name.values())

    @property
    def enum_values_by_name(self) -> dict[str, EnumValueDescriptor]:
        return {value.name: value for enum in self.enum_types for value in enum.values}

    def EnumValueName(self, enum: str, value: int) -> str:
        return self.enum_types_by_name[enum].values_by_number[value].name

    def _add(self, field: FieldDescriptor) -> None:
        self.fields.append(field)
        self.fields_by_name[field.name] = field
        self.fields_by_number[field.number] = field
        self.fields_by_camelcase_name[field.camelcase_name] = field
        if field.containing_oneof:
            field.containing_oneof.fields.append(field)


# The schema's name of a type -> type, cpp_type, default value
_KINDS: dict[str, tuple[int, int, object]] = {
    "int32": (FieldDescriptor.TYPE_INT32, FieldDescriptor.CPPTYPE_INT32, 0),
    "int64": (FieldDescriptor.TYPE_INT64, FieldDescriptor.CPPTYPE_INT64, 0),
    "uint64": (FieldDescriptor.TYPE_UINT64, FieldDescriptor.CPPTYPE_UINT64, 0),
    "float": (FieldDescriptor.TYPE_FLOAT, FieldDescriptor.CPPTYPE_FLOAT, 0.0),
    "double": (FieldDescriptor.TYPE_DOUBLE, FieldDescriptor.CPPTYPE_DOUBLE, 0.0),
    "enum": (FieldDescriptor.TYPE_ENUM, FieldDescriptor.CPPTYPE_ENUM, 0),
    "string": (FieldDescriptor.TYPE_STRING, FieldDescriptor.CPPTYPE_STRING, ""),
    "bytes": (FieldDescriptor.TYPE_BYTES, FieldDescriptor.CPPTYPE_STRING, b""),
    "message": (FieldDescriptor.TYPE_MESSAGE, FieldDescriptor.CPPTYPE_MESSAGE, None),
}

FILES = {file: FileDescriptor(file) for file, _ in schema.MESSAGES.values()}
MESSAGES: dict[str, Descriptor] = {
    name: Descriptor(name, FILES[file], rows) for name, (file, rows) in schema.MESSAGES.items()
}
ENUMS: dict[str, EnumDescriptor] = {
    name: EnumDescriptor(name, FILES[file], values) for name, (file, values) in schema.ENUMS.items()
}


def _link() -> None:
    """Adds what refers from one definition to another, now that all of them exist."""
    for name, message in MESSAGES.items():
        parent = message.containing_type = MESSAGES.get(name.rpartition(".")[0])
        siblings = parent.nested_types_by_name if parent else message.file.message_types_by_name
        siblings[message.name] = message
        for index, row in enumerate(schema.MESSAGES[name][1]):
            message._add(FieldDescriptor(name, index, row))
    for name, enum in ENUMS.items():
        enum.containing_type = MESSAGES.get(name.rpartition(".")[0])
        (enum.containing_type or enum.file).enum_types_by_name[enum.name] = enum


_link()
