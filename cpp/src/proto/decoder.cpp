#include "proto/decoder.h"

#include <algorithm>
#include <cstring>

#include "zonnx/codec.h"

namespace zonnx {
namespace detail {
namespace {

template <class T>
T read_number(wire::Reader& reader) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(reader.varint());
  } else {
    T number;
    std::memcpy(&number, reader.bytes(sizeof(T)).data(), sizeof(T));
    return number;
  }
}

// How many more times a field follows directly, so that its list is allocated once. Only tags of
// one byte are counted, which covers the long lists.
size_t count_repeats(wire::Reader reader, wire::Tag tag) {
  if (tag.number > 15) return 0;
  const char tag_byte = static_cast<char>(tag.number << 3 | tag.type);
  size_t count = 0;
  while (reader.remaining() > 1 && *reader.position() == tag_byte) {
    reader.bytes(1);
    if (tag.type == wire::kLength) {
      reader.length_delimited();
    } else {
      reader.skip(tag, 0);
    }
    ++count;
  }
  return count;
}

template <class T>
void make_room_for_run(Vector<T>& list, wire::Tag tag, const wire::Reader& rest, Pool& pool) {
  if (list.size() == list.capacity()) list.make_room(1 + count_repeats(rest, tag), &pool);
}

}  // namespace

void Decoder::merge(Message& message, std::string_view fields, int depth) {
  if (depth > kMaxDepth) wire::throw_too_deep();
  const MessageType& type = message.type_info();
  wire::Reader reader(fields);
  while (!reader.done()) {
    const char* start = reader.position();
    const wire::Tag tag = reader.tag();
    const Field* field = type.find(tag.number);
    const bool delimited = tag.type == wire::kLength;
    const Overloaded read_value{
        [&]<class T>(Scalar<T>& scalar) { return read(scalar, message, *field, tag.type, reader); },
        [&]<class T>(Numbers<T>& numbers) { return read(numbers, tag, reader); },
        [&](String& string) {
          if (!delimited) return false;
          string = text(*field, reader.length_delimited());
          if (!field->oneof.empty()) clear_rivals(message, *field);
          return true;
        },
        [&](Strings& strings) {
          if (!delimited) return false;
          const std::string_view bytes = reader.length_delimited();
          make_room_for_run(strings, tag, reader, pool_);
          strings.emplace_in_room(text(*field, bytes));
          return true;
        },
        [&](MessageRef&) {
          if (!delimited) return false;
          const std::string_view bytes = reader.length_delimited();
          merge(next_child(message, *field), bytes, depth + 1);
          return true;
        },
        [&](MessageRefs& children) {
          if (!delimited) return false;
          const std::string_view bytes = reader.length_delimited();
          make_room_for_run(children, tag, reader, pool_);
          merge(*children.emplace_in_room(field->message_type(), &pool_), bytes, depth + 1);
          return true;
        },
    };
    if (field && visit_field(message, *field, read_value)) continue;
    reader.skip(tag, depth);
    message.append_unknown_fields({start, reader.position()});
  }
}

Message& Decoder::next_child(Message& parent, const Field& field) {
  if (field.repeated()) {
    auto& children = member_as<MessageRefs>(parent, field);
    children.make_room(1, &pool_);
    return *children.emplace_in_room(field.message_type(), &pool_);
  }
  auto& child = member_as<MessageRef>(parent, field);
  if (!child) {
    clear_rivals(parent, field);
    child = MessageRef(field.message_type(), &pool_);
  }
  return *child;
}

template <class T>
bool Decoder::read(Scalar<T>& scalar, Message& message, const Field& field, wire::Type type,
                   wire::Reader& reader) {
  if (type != wire::kTypeOf<T>) return false;
  wire::Reader ahead = reader;
  const T number = read_number<T>(ahead);
  if constexpr (std::is_same_v<T, int32_t>) {
    if (field.enum_type && !field.enum_type->contains(number)) return false;
  }
  reader = ahead;
  scalar = number;
  if (!field.oneof.empty()) clear_rivals(message, field);
  return true;
}

template <class T>
bool Decoder::read(Numbers<T>& numbers, wire::Tag tag, wire::Reader& reader) {
  if (tag.type == wire::kLength) {
    read_packed(numbers, reader.length_delimited());
    return true;
  }
  if (tag.type != wire::kTypeOf<T>) return false;
  const T number = read_number<T>(reader);
  Vector<T>& list = numbers.edit();
  make_room_for_run(list, tag, reader, pool_);
  list.emplace_in_room(number);
  return true;
}

template <class T>
void Decoder::read_packed(Numbers<T>& numbers, std::string_view bytes) {
  const bool shareable = numbers.empty() && bytes.size() >= Buffer::kSharedSize;
  if constexpr (std::is_floating_point_v<T>) {
    if (bytes.size() % sizeof(T)) wire::throw_malformed("packed floats end inside a number");
    if (shareable) {
      numbers = Numbers<T>(retain(bytes));
    } else {
      numbers.edit().append_bytes(bytes.data(), bytes.size() / sizeof(T), &pool_);
    }
  } else {
    const auto ends_number = [](char byte) { return static_cast<uint8_t>(byte) < 0x80; };
    if (!bytes.empty() && !ends_number(bytes.back())) {
      wire::throw_malformed("packed integers end inside a number");
    }
    const size_t count = std::ranges::count_if(bytes, ends_number);
    wire::Reader reader(bytes);
    if (shareable) {
      numbers = Numbers<T>(Buffer::filled(count * sizeof(T), [&](char* out) {
        std::generate_n(reinterpret_cast<T*>(out), count, [&] { return read_number<T>(reader); });
      }));
    } else {
      Vector<T>& list = numbers.edit();
      list.make_room(count, &pool_);
      while (!reader.done()) list.emplace_in_room(read_number<T>(reader));
    }
  }
}

// Only payloads share the source: a long doc string must not keep a whole file alive.
inline String Decoder::text(const Field& field, std::string_view bytes) {
  if (bytes.size() >= Buffer::kSharedSize && field.type == FieldType::kBytes) return retain(bytes);
  return {bytes, &pool_};
}

Buffer Decoder::retain(std::string_view bytes) const {
  return source_ ? source_->slice(bytes) : Buffer::copy_of(bytes);
}

}  // namespace detail

void decode_into(Message& message, std::string_view bytes) {
  detail::Decoder().merge(message, bytes, 0);
}

void decode_into(Message& message, const Buffer& bytes) {
  detail::Decoder(&bytes).merge(message, bytes.view(), 0);
}

}  // namespace zonnx
