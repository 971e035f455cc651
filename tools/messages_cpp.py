"""spec/messages.json -> the C++ structs and their field table."""

from tools import message_spec
from tools.message_spec import NOTICE, Enum, Field, Message

_NUMBERS = {
    "int32": "int32_t",
    "int64": "int64_t",
    "uint64": "uint64_t",
    "float": "float",
    "double": "double",
    "enum": "int32_t",
}


def outputs() -> dict[str, str]:
    messages, enums = message_spec.read()
    return {
        "cpp/include/zonnx/messages.h": _header(messages, enums),
        "cpp/src/proto/message_table.h": _field_table(messages, enums),
        "cpp/src/proto/message_table.cpp": _type_table(messages),
    }


def _struct_name(name: str) -> str:
    """Nested messages are declared at namespace scope, since they refer to one another."""
    return name.replace(".", "_")


def _member_name(field: Field) -> str:
    return field.name + "_" if field.oneof or field.name == "operator" else field.name


def _member_type(field: Field) -> str:
    if field.type == "message":
        return f"{'Messages' if field.repeated else 'Child'}<{_struct_name(field.target)}>"
    if field.type in _NUMBERS:
        return f"{'Numbers' if field.repeated else 'Scalar'}<{_NUMBERS[field.type]}>"
    return "Strings" if field.repeated else "String"


def _header(messages: list[Message], enums: list[Enum]) -> str:
    declarations = "".join(f"struct {_struct_name(m.name)};\n" for m in messages)
    top_level_enums = "\n".join(_enum(enum) for enum in enums if not enum.scope)
    structs = "\n".join(_struct(message, messages, enums) for message in messages)
    return f"""// {NOTICE}
//
// The messages of the ONNX standard, as structs with value semantics. See fields.h for the members.
#pragma once

#include "zonnx/fields.h"

namespace zonnx {{

{declarations}
{top_level_enums}
{structs}
}}  // namespace zonnx
"""


def _enum(enum: Enum) -> str:
    values = "".join(f"{name} = {number},\n" for name, number in enum.values.items())
    return f"enum {enum.short_name} : int32_t {{\n{values}}};\n"


def _struct(message: Message, messages: list[Message], enums: list[Enum]) -> str:
    name = _struct_name(message.name)
    nested = [m for m in messages if m.scope == message.name]
    members = {f: f"{_member_type(f)} {_member_name(f)};\n" for f in message.fields}
    exclusive = [field for field in message.fields if field.oneof]
    sections = [
        f"static constexpr uint16_t kTypeIndex = {messages.index(message)};\n"
        f"{name}() noexcept : Message(kTypeIndex) {{}}\n",
        "".join(f"using {m.short_name} = {_struct_name(m.name)};\n" for m in nested),
        *(_enum(enum) for enum in enums if enum.scope == message.name),
        "".join(member for field, member in members.items() if not field.oneof),
    ]
    if exclusive:
        sections += [
            "/// At most one of these is set: select_x() clears the others and gives x to write.\n"
            + "".join(_oneof_accessors(field, exclusive) for field in exclusive),
            "private:\nfriend struct detail::MessageTable;\n"
            + "".join(members[field] for field in exclusive),
        ]
    return f"struct {name} : Message {{\n" + "\n".join(filter(None, sections)) + "};\n"


def _oneof_accessors(field: Field, exclusive: list[Field]) -> str:
    kind, member = _member_type(field), _member_name(field)
    rivals = [other for other in exclusive if other.oneof == field.oneof and other != field]
    resets = "".join(f"{_member_name(rival)}.reset();" for rival in rivals)
    return (
        f"const {kind}& {field.name}() const {{ return {member}; }}\n"
        f"{kind}& select_{field.name}() {{ {resets} return {member}; }}\n"
    )


def _field_table(messages: list[Message], enums: list[Enum]) -> str:
    enum_values = "".join(
        f"inline constexpr int32_t k{_struct_name(enum.name)}Numbers[] = "
        f"{{{', '.join(map(str, enum.values.values()))}}};\n"
        f"inline constexpr std::string_view k{_struct_name(enum.name)}Labels[] = "
        f"{{{', '.join(map(_quoted, enum.values))}}};\n"
        f"inline constexpr EnumType k{_struct_name(enum.name)}{{{_quoted(enum.name)}, "
        f"k{_struct_name(enum.name)}Numbers, k{_struct_name(enum.name)}Labels}};\n\n"
        for enum in enums
        if any(field.target == enum.name for message in messages for field in message.fields)
    )
    fields = "".join(
        f"static constexpr Field k{_struct_name(message.name)}[] = {{\n"
        + "".join(_row(message, f) for f in sorted(message.fields, key=lambda f: f.number))
        + "};\n"
        for message in messages
    )
    by_type = "".join(f"MessageTable::k{_struct_name(m.name)},\n" for m in messages)
    return f"""// {NOTICE}
#pragma once

#include <cstddef>

#include "proto/describe.h"
#include "zonnx/messages.h"

namespace zonnx::detail {{

{enum_values}
#define ZONNX_MEMBER(Struct, name) member<decltype(Struct::name)>(offsetof(Struct, name))

struct MessageTable {{
using enum FieldType;
using enum Label;

{fields}}};

#undef ZONNX_MEMBER

inline constexpr std::span<const Field> kFieldsByType[] = {{
{by_type}}};

}}  // namespace zonnx::detail
"""


def _type_table(messages: list[Message]) -> str:
    types = "".join(
        f"describe<{_struct_name(m.name)}>({_quoted(m.name)}, "
        f"MessageTable::k{_struct_name(m.name)}),\n"
        for m in messages
    )
    return f"""// {NOTICE}
#include "proto/message_table.h"

namespace zonnx::detail {{

constinit const MessageType kMessageTypes[] = {{
{types}}};

constinit const size_t kMessageTypeCount = std::size(kMessageTypes);

}}  // namespace zonnx::detail
"""


def _row(message: Message, field: Field) -> str:
    kind = "kUInt64" if field.type == "uint64" else f"k{field.type.capitalize()}"
    label = "kPacked" if field.packed else "kRepeated" if field.repeated else "kOptional"
    member = f"ZONNX_MEMBER({_struct_name(message.name)}, {_member_name(field)})"
    cells = [_quoted(field.name), str(field.number), kind, label, member]
    if field.oneof or field.type == "enum":
        cells.append(_quoted(field.oneof))
    if field.type == "enum":
        cells.append(f"&k{_struct_name(field.target)}")
    return f"{{{', '.join(cells)}}},\n"


def _quoted(text: str) -> str:
    return f'"{text}"'
