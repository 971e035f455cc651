#include <cstring>

#include "proto/data_origin.h"
#include "proto/unroll.h"
#include "proto/wire.h"
#include "zonnx/codec.h"
#include "zonnx/fields.h"

namespace zonnx {
namespace {

// Negative numbers are sign-extended to ten bytes, whatever their type.
template <class T>
size_t number_size(T number) {
  if constexpr (std::is_integral_v<T>) return wire::varint_size(static_cast<uint64_t>(number));
  return sizeof(T);
}

size_t tag_size(const Field& field) { return field.number < 16 ? 1 : 2; }

size_t delimited_size(size_t length) {
  return (length < 0x80 ? 1 : wire::varint_size(length)) + length;
}

class Measurer {
 public:
  explicit Measurer(std::vector<size_t>& lengths) : lengths_(lengths) {}

  size_t shared_size = 0;
  bool has_data_origins = false;

  size_t measure(const Message& message, int depth) {
    return detail::run_for_type(*this, message, depth);
  }

  template <size_t kType>
  size_t run(const Message& message, int depth) {
    detail::prefetch_beyond(&message, message.type_info().size);
    if (depth > kMaxDepth) throw_too_deep();
    size_t size = message.unknown_fields().size();
    if (size) check_groups(message, depth);
    if (message.data_origin() && message.data_origin()->file) has_data_origins = true;
    detail::for_each_field<kType>(message, [&](const Field& field, const auto& member) {
      size += measure(field, member, depth);
    });
    return size;
  }

 private:
  template <class T>
  size_t measure(const Field& field, const Scalar<T>& scalar, int) {
    return scalar.has_value() ? tag_size(field) + number_size(scalar.value()) : 0;
  }

  size_t measure(const Field& field, const String& string, int) {
    return string.has_value() ? tag_size(field) + measure_string(string) : 0;
  }

  size_t measure(const Field& field, const MessageRef& child, int depth) {
    return child ? tag_size(field) + measure_child(*child, depth) : 0;
  }

  template <class T>
  size_t measure(const Field& field, const Numbers<T>& numbers, int) {
    return numbers.empty() ? 0 : measure_numbers(field, numbers);
  }

  size_t measure(const Field& field, const Strings& strings, int) {
    size_t size = tag_size(field) * strings.size();
    for (const String& string : strings) size += measure_string(string);
    return size;
  }

  size_t measure(const Field& field, const MessageRefs& children, int depth) {
    size_t size = tag_size(field) * children.size();
    for (const MessageRef& child : children) size += measure_child(*child, depth);
    return size;
  }

  size_t measure_string(const String& string) {
    if (string.shared()) shared_size += string.size();
    return delimited_size(string.size());
  }

  [[noreturn, gnu::noinline]] static void throw_too_deep() {
    throw EncodeError("messages are nested deeper than the limit of " + std::to_string(kMaxDepth));
  }

  // Unknown groups count as nesting when read, and may have been moved further down since.
  [[gnu::noinline]] static void check_groups(const Message& message, int depth) {
    try {
      for (wire::Reader reader(message.unknown_fields()); !reader.done();) {
        reader.skip(reader.tag(), depth);
      }
    } catch (const DecodeError& error) {
      throw EncodeError(error.what());
    }
  }

  [[gnu::noinline]] size_t measure_child(const Message& child, int depth) {
    const size_t slot = lengths_.size();
    lengths_.push_back(0);
    const size_t length = measure(child, depth + 1);
    return delimited_size(lengths_[slot] = length);
  }

  template <class T>
  [[gnu::noinline]] size_t measure_numbers(const Field& field, const Numbers<T>& numbers) {
    const size_t tag = tag_size(field);
    size_t length = 0;
    if constexpr (std::is_integral_v<T>) {
      for (const T number : numbers) length += number_size(number);
    } else {
      length = numbers.bytes().size();
      if (numbers.shared() && field.label == Label::kPacked) shared_size += length;
    }
    if (field.label != Label::kPacked) return tag * numbers.size() + length;
    lengths_.push_back(length);
    return tag + delimited_size(length);
  }

  std::vector<size_t>& lengths_;
};

// A shared payload that belongs before the byte at `position` of what was written.
struct Insertion {
  const char* position;
  Buffer payload;
};

class Writer {
 public:
  /// With `insertions`, shared payloads are listed there instead of being written.
  Writer(const std::vector<size_t>& lengths, std::vector<Insertion>* insertions)
      : next_length_(lengths.data()), insertions_(insertions) {}

  char* write(const Message& message, char* out) {
    return detail::run_for_type(*this, message, out);
  }

  template <size_t kType>
  char* run(const Message& message, char* out) {
    detail::prefetch_beyond(&message, message.type_info().size);
    detail::for_each_field<kType>(
        message, [&](const Field& field, const auto& member) { out = write(field, member, out); });
    const std::string_view unknown = message.unknown_fields();
    return out + unknown.copy(out, unknown.size());
  }

 private:
  template <class T>
  char* write(const Field& field, const Scalar<T>& scalar, char* out) {
    return scalar.has_value() ? write_number(field, scalar.value(), out) : out;
  }

  char* write(const Field& field, const String& string, char* out) {
    return string.has_value() ? write_bytes(field, string, string.shared(), out) : out;
  }

  char* write(const Field& field, const MessageRef& child, char* out) {
    return child ? write(*child, write_header(field, *next_length_++, out)) : out;
  }

  template <class T>
  char* write(const Field& field, const Numbers<T>& numbers, char* out) {
    return numbers.empty() ? out : write_numbers(field, numbers, out);
  }

  char* write(const Field& field, const Strings& strings, char* out) {
    for (const String& string : strings) out = write_bytes(field, string, string.shared(), out);
    return out;
  }

  char* write(const Field& field, const MessageRefs& children, char* out) {
    for (const MessageRef& child : children) out = write(field, child, out);
    return out;
  }

  static char* write_header(const Field& field, size_t length, char* out) {
    return wire::put_varint(wire::put_varint(out, field.number << 3 | wire::kLength), length);
  }

  template <class T>
  static char* write_number(const Field& field, T number, char* out) {
    out = wire::put_varint(out, field.number << 3 | wire::kTypeOf<T>);
    if constexpr (std::is_integral_v<T>) {
      return wire::put_varint(out, static_cast<uint64_t>(number));
    } else {
      std::memcpy(out, &number, sizeof(T));
      return out + sizeof(T);
    }
  }

  char* write_bytes(const Field& field, std::string_view bytes, const Buffer* shared, char* out) {
    out = write_header(field, bytes.size(), out);
    if (shared && insertions_) {
      insert(out, *shared);
      return out;
    }
    detail::copy_bytes(out, bytes.data(), bytes.size());
    return out + bytes.size();
  }

  [[gnu::noinline]] void insert(const char* position, const Buffer& payload) {
    insertions_->push_back({position, payload});
  }

  template <class T>
  char* write_numbers(const Field& field, const Numbers<T>& numbers, char* out) {
    if (field.label != Label::kPacked) {
      for (const T number : numbers) out = write_number(field, number, out);
      return out;
    }
    const size_t length = *next_length_++;
    if constexpr (std::is_integral_v<T>) {
      out = write_header(field, length, out);
      for (const T number : numbers) out = wire::put_varint(out, static_cast<uint64_t>(number));
      return out;
    } else {
      return write_bytes(field, numbers.bytes(), numbers.shared(), out);
    }
  }

  const size_t* next_length_;
  std::vector<Insertion>* insertions_;
};

}  // namespace

Encoder::Encoder(const Message& message) : message_(message) {
  Measurer measurer(lengths_);
  size_ = measurer.measure(message, 0);
  shared_size_ = measurer.shared_size;
  drops_data_origins_ = measurer.has_data_origins;
}

void Encoder::write_to(char* out) const { Writer(lengths_, nullptr).write(message_, out); }

std::vector<Buffer> Encoder::pieces() const {
  std::vector<Insertion> insertions;
  const Buffer rest = Buffer::filled(
      size_ - shared_size_, [&](char* out) { Writer(lengths_, &insertions).write(message_, out); });
  std::vector<Buffer> pieces;
  const char* start = rest.data();
  for (Insertion& insertion : insertions) {
    pieces.push_back(rest.slice({start, insertion.position}));
    pieces.push_back(std::move(insertion.payload));
    start = insertion.position;
  }
  pieces.push_back(rest.slice({start, rest.data() + rest.size()}));
  return pieces;
}

std::string encode(const Message& message) {
  const Encoder encoder(message);
  std::string bytes(encoder.size(), '\0');
  encoder.write_to(bytes.data());
  return bytes;
}

}  // namespace zonnx
