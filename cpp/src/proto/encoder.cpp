#include <cstring>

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

size_t delimited_size(size_t length) { return wire::varint_size(length) + length; }

class Measurer {
 public:
  explicit Measurer(std::vector<size_t>& lengths) : lengths_(lengths) {}

  size_t shared_size = 0;

  size_t measure(const Message& message, int depth) {
    if (depth > kMaxDepth) throw_too_deep();
    size_t size = message.unknown_fields().size();
    if (size) check_groups(message, depth);
    for (const Field& field : message.type_info().fields) {
      const size_t tag = field.number < 16 ? 1 : 2;
      const Overloaded add{
          [&]<class T>(const Scalar<T>& scalar) {
            if (scalar.has_value()) size += tag + number_size(scalar.value());
          },
          [&](const String& string) {
            if (string.has_value()) size += tag + measure(string);
          },
          [&](const MessageRef& child) {
            if (child) size += tag + measure_child(*child, depth);
          },
          [&]<class T>(const Numbers<T>& numbers) {
            if (!numbers.empty()) size += measure(numbers, field, tag);
          },
          [&](const Strings& strings) {
            for (const String& string : strings) size += tag + measure(string);
          },
          [&](const MessageRefs& children) {
            for (const MessageRef& child : children) size += tag + measure_child(*child, depth);
          },
      };
      visit_field(message, field, add);
    }
    return size;
  }

 private:
  [[noreturn]] static void throw_too_deep() {
    throw EncodeError("messages are nested deeper than the limit of " + std::to_string(kMaxDepth));
  }

  // Unknown groups count as nesting when read, and may have been moved further down since.
  static void check_groups(const Message& message, int depth) {
    try {
      for (wire::Reader reader(message.unknown_fields()); !reader.done();) {
        reader.skip(reader.tag(), depth);
      }
    } catch (const DecodeError& error) {
      throw EncodeError(error.what());
    }
  }

  size_t measure_child(const Message& child, int depth) {
    const size_t slot = lengths_.size();
    lengths_.push_back(0);
    const size_t length = measure(child, depth + 1);
    return delimited_size(lengths_[slot] = length);
  }

  size_t measure(const String& string) {
    if (string.shared()) shared_size += string.size();
    return delimited_size(string.size());
  }

  template <class T>
  size_t measure(const Numbers<T>& numbers, const Field& field, size_t tag) {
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
    for (const Field& field : message.type_info().fields) {
      const Overloaded put{
          [&]<class T>(const Scalar<T>& scalar) {
            if (scalar.has_value()) out = write_number(field, scalar.value(), out);
          },
          [&](const String& string) {
            if (string.has_value()) out = write_bytes(field, string, string.shared(), out);
          },
          [&](const MessageRef& child) {
            if (child) out = write(*child, write_header(field, *next_length_++, out));
          },
          [&]<class T>(const Numbers<T>& numbers) {
            if (!numbers.empty()) out = write_numbers(field, numbers, out);
          },
          [&](const Strings& strings) {
            for (const String& text : strings) out = write_bytes(field, text, text.shared(), out);
          },
          [&](const MessageRefs& children) {
            for (const MessageRef& child : children) {
              out = write(*child, write_header(field, *next_length_++, out));
            }
          },
      };
      visit_field(message, field, put);
    }
    const std::string_view unknown = message.unknown_fields();
    return out + unknown.copy(out, unknown.size());
  }

 private:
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
      insertions_->push_back({out, *shared});
      return out;
    }
    std::memcpy(out, bytes.data(), bytes.size());
    return out + bytes.size();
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
