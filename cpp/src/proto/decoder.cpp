#include "proto/decoder.h"

#include <algorithm>
#include <cstring>
#include <memory>

#include "proto/data_origin.h"
#include "proto/unroll.h"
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

// The wire type that writers give a field.
template <class Member>
wire::Type usual_type(const Field&, const Member&) {
  return wire::kLength;
}
template <class T>
wire::Type usual_type(const Field&, const Scalar<T>&) {
  return wire::kTypeOf<T>;
}
template <class T>
wire::Type usual_type(const Field& field, const Numbers<T>&) {
  return field.label == Label::kPacked ? wire::kLength : wire::kTypeOf<T>;
}

// Takes `tag` if it comes next in its shortest form, which for the schema's numbers is two bytes at
// most.
bool take_tag(wire::Reader& reader, wire::Tag tag) {
  const uint32_t value = tag.number << 3 | tag.type;
  const auto* next = reinterpret_cast<const uint8_t*>(reader.position());
  const size_t size = value < 0x80 ? 1 : 2;
  if (reader.remaining() < size) return false;
  const bool found =
      size == 1 ? next[0] == value : next[0] == ((value & 0x7f) | 0x80) && next[1] == value >> 7;
  if (found) reader.bytes(size);
  return found;
}

// Makes room for one element and for all that follow it directly, so that a list is allocated once.
template <class T>
[[gnu::noinline, gnu::flatten]] void make_room_for_run(Vector<T>& list, wire::Tag tag,
                                                       wire::Reader rest, Pool& pool) {
  size_t count = 1;
  for (; take_tag(rest, tag); ++count) {
    if constexpr (std::is_arithmetic_v<T>) {
      read_number<T>(rest);
    } else {
      const std::string_view bytes = rest.length_delimited();
      prefetch_beyond(bytes.data(), bytes.size());
    }
  }
  list.make_room(count, &pool);
}

template <class T>
bool is_full(const Vector<T>& list) {
  return list.size() == list.capacity();
}

// Only payloads share the source: a long doc string must not keep a whole file alive.
bool is_payload(const Field& field, std::string_view bytes) {
  return field.type == FieldType::kBytes && bytes.size() >= Buffer::kSharedSize;
}

}  // namespace

// Writers put fields in order of number, so one sweep over the table usually reads them all.
struct Decoder::Sweep {
  Decoder& decoder;

  template <size_t kType>
  void run(Message& message, std::string_view fields, int depth) {
    if (depth > kMaxDepth) wire::throw_too_deep();
    wire::Reader reader(fields);
    while (true) {
      for_each_field<kType>(message, [&](const Field& field, auto& member) {
        const wire::Tag tag{field.number, usual_type(field, member)};
        wire::Reader ahead = reader;
        while (take_tag(ahead, tag) && decoder.read(member, {message, field, tag, depth}, ahead)) {
          reader = ahead;
        }
      });
      if (reader.done()) break;
      reader = decoder.merge_one_field(message, reader, depth);
    }
    if constexpr (kType == TensorProto::kTypeIndex) {
      auto& tensor = static_cast<TensorProto&>(message);
      if (tensor.data_location == TensorProto::EXTERNAL) {
        decoder.external_tensors.push_back(&tensor);
        record_parsed_location(tensor);
      }
    }
  }
};

void Decoder::merge(Message& message, std::string_view fields, int depth) {
  Sweep sweep{*this};
  run_for_type(sweep, message, fields, depth);
}

// Takes any field: out of order, unknown or in an unusual form. Returns what follows it.
[[gnu::noinline]] wire::Reader Decoder::merge_one_field(Message& message, wire::Reader reader,
                                                        int depth) {
  const char* start = reader.position();
  const wire::Tag tag = reader.tag();
  const Field* field = message.type_info().find(tag.number);
  const auto read_value = [&](auto& member) {
    return read(member, {message, *field, tag, depth}, reader);
  };
  if (field && visit_field(message, *field, read_value)) return reader;
  reader.skip(tag, depth);
  message.append_unknown_fields({start, reader.position()});
  return reader;
}

[[gnu::noinline]] Message& Decoder::next_child(Message& parent, const Field& field) {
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
bool Decoder::read(Scalar<T>& scalar, const Occurrence& at, wire::Reader& reader) {
  if (at.tag.type != wire::kTypeOf<T>) return false;
  wire::Reader ahead = reader;
  const T number = read_number<T>(ahead);
  if constexpr (std::is_same_v<T, int32_t>) {
    if (at.field.enum_type && !at.field.enum_type->contains(number)) return false;
  }
  reader = ahead;
  scalar = number;
  if (!at.field.oneof.empty()) clear_rivals(at.message, at.field);
  return true;
}

template <class T>
bool Decoder::read(Numbers<T>& numbers, const Occurrence& at, wire::Reader& reader) {
  if (at.tag.type == wire::kLength) {
    read_packed(numbers, reader.length_delimited());
    return true;
  }
  if (at.tag.type != wire::kTypeOf<T>) return false;
  const T number = read_number<T>(reader);
  Vector<T>& list = numbers.edit();
  if (is_full(list)) make_room_for_run(list, at.tag, reader, pool_);
  list.emplace_in_room(number);
  return true;
}

inline bool Decoder::read(String& string, const Occurrence& at, wire::Reader& reader) {
  if (at.tag.type != wire::kLength) return false;
  set_text(string, at.field, reader.length_delimited());
  if (!at.field.oneof.empty()) clear_rivals(at.message, at.field);
  return true;
}

inline bool Decoder::read(Strings& strings, const Occurrence& at, wire::Reader& reader) {
  if (at.tag.type != wire::kLength) return false;
  const std::string_view bytes = reader.length_delimited();
  if (is_full(strings)) make_room_for_run(strings, at.tag, reader, pool_);
  if (is_payload(at.field, bytes)) {
    strings.emplace_in_room(retain(bytes));
  } else {
    strings.emplace_in_room(bytes, &pool_);
  }
  return true;
}

inline bool Decoder::read(MessageRef&, const Occurrence& at, wire::Reader& reader) {
  if (at.tag.type != wire::kLength) return false;
  const std::string_view bytes = reader.length_delimited();
  merge(next_child(at.message, at.field), bytes, at.depth + 1);
  return true;
}

inline bool Decoder::read(MessageRefs& children, const Occurrence& at, wire::Reader& reader) {
  if (at.tag.type != wire::kLength) return false;
  const std::string_view bytes = reader.length_delimited();
  if (is_full(children)) make_room_for_run(children, at.tag, reader, pool_);
  merge(*children.emplace_in_room(at.field.message_type(), &pool_), bytes, at.depth + 1);
  return true;
}

template <class T>
[[gnu::noinline]] void Decoder::read_packed(Numbers<T>& numbers, std::string_view bytes) {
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

[[gnu::noinline, gnu::flatten]] void Decoder::set_text(String& string, const Field& field,
                                                       std::string_view bytes) {
  if (is_payload(field, bytes)) {
    string = retain(bytes);
  } else if (string.has_value()) {
    string = String(bytes, &pool_);
  } else {
    // Built in place, since moving a string straight after its bytes were stored stalls the CPU.
    std::construct_at(&string, bytes, &pool_);
  }
}

[[gnu::noinline]] Buffer Decoder::retain(std::string_view bytes) const {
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
