#include <algorithm>
#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "proto/wire.h"
#include "zonnx/fields.h"

namespace zonnx {
namespace {

// Unknown fields in a form that ignores varint padding and the order of different tags. It reads up
// to the end of the bytes or of the current group.
std::string canonical_unknown_fields(wire::Reader& reader) {
  std::vector<std::pair<uint32_t, std::string>> fields;
  while (!reader.done()) {
    const wire::Tag tag = reader.tag();
    if (tag.type == wire::kGroupEnd) break;
    std::string& value = fields.emplace_back(tag.number << 3 | tag.type, "").second;
    if (tag.type == wire::kVarint) {
      value = std::to_string(reader.varint());
    } else if (tag.type == wire::kGroupStart) {
      value = canonical_unknown_fields(reader);
    } else if (tag.type == wire::kLength) {
      value = reader.length_delimited();
    } else {
      value = reader.bytes(tag.type == wire::kFixed32 ? 4 : 8);
    }
  }
  std::ranges::stable_sort(fields, {}, [](const auto& field) { return field.first; });
  std::string canonical;
  for (const auto& [tag, value] : fields) {
    canonical += std::to_string(tag) + ' ' + std::to_string(value.size()) + ' ' + value;
  }
  return canonical;
}

bool same_unknown_fields(std::string_view left, std::string_view right) {
  if (left == right) return true;
  wire::Reader left_reader(left), right_reader(right);
  return canonical_unknown_fields(left_reader) == canonical_unknown_fields(right_reader);
}

// A payload that both sides share is not read.
bool same_bytes(std::string_view left, std::string_view right) {
  return left.size() == right.size() && (left.data() == right.data() || left == right);
}

bool equal(const Message& left, const Message& right, int depth) {
  if (depth > kMaxDepth) {
    throw DepthError("cannot compare messages nested deeper than " + std::to_string(kMaxDepth));
  }
  const auto same_child = [depth](const MessageRef& a, const MessageRef& b) {
    return a && b ? equal(*a, *b, depth + 1) : !a && !b;
  };
  for (const Field& field : left.type_info().fields) {
    const Overloaded same{
        [&]<class T>(const Scalar<T>& scalar) {
          const auto& other = member_as<Scalar<T>>(right, field);
          return scalar.has_value() == other.has_value() &&
                 std::memcmp(&scalar.value(), &other.value(), sizeof(T)) == 0;
        },
        [&](const String& string) {
          const auto& other = member_as<String>(right, field);
          return string.has_value() == other.has_value() && same_bytes(string, other);
        },
        [&](const MessageRef& child) {
          return same_child(child, member_as<MessageRef>(right, field));
        },
        [&]<class T>(const Numbers<T>& numbers) {
          return same_bytes(numbers.bytes(), member_as<Numbers<T>>(right, field).bytes());
        },
        [&](const Strings& strings) { return strings == member_as<Strings>(right, field); },
        [&](const MessageRefs& children) {
          return std::ranges::equal(children, member_as<MessageRefs>(right, field), same_child);
        },
    };
    if (!visit_field(left, field, same)) return false;
  }
  return same_unknown_fields(left.unknown_fields(), right.unknown_fields());
}

}  // namespace

bool operator==(const Message& left, const Message& right) {
  return &left.type_info() == &right.type_info() && equal(left, right, 0);
}

}  // namespace zonnx
