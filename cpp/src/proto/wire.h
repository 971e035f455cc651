// The pieces of protobuf's wire format: https://protobuf.dev/programming-guides/encoding/
#pragma once

#include <bit>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "zonnx/errors.h"
#include "zonnx/message.h"

namespace zonnx::wire {

enum Type : uint8_t {
  kVarint = 0,
  kFixed64 = 1,
  kLength = 2,
  kGroupStart = 3,
  kGroupEnd = 4,
  kFixed32 = 5,
};

template <class Number>
constexpr Type kTypeOf = std::is_integral_v<Number> ? kVarint
                         : sizeof(Number) == 4      ? kFixed32
                                                    : kFixed64;

struct Tag {
  uint32_t number;
  Type type;
};

/// The input ends in the middle of a field.
struct Truncated : DecodeError {
  using DecodeError::DecodeError;
};

inline size_t varint_size(uint64_t value) { return (std::bit_width(value | 1) * 9 + 64) / 64; }

inline char* put_varint(char* out, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
  return out;
}

[[noreturn]] void throw_truncated();
[[noreturn]] void throw_malformed(const char* cause);
[[noreturn]] void throw_too_deep();

/// Takes values off the front of some bytes. Throws Truncated or another DecodeError.
class Reader {
 public:
  explicit Reader(std::string_view bytes) : next_(bytes.data()), end_(next_ + bytes.size()) {}

  bool done() const { return next_ == end_; }
  const char* position() const { return next_; }
  size_t remaining() const { return static_cast<size_t>(end_ - next_); }

  /// Bits beyond the 64th are dropped, as protobuf drops them.
  uint64_t varint(int max_bytes = 10) {
    if (next_ != end_ && static_cast<uint8_t>(*next_) < 0x80) [[likely]] {
      return static_cast<uint8_t>(*next_++);
    }
    uint64_t value = 0;
    for (int shift = 0; shift < 7 * max_bytes; shift += 7) {
      if (done()) throw_truncated();
      const uint64_t byte = static_cast<uint8_t>(*next_++);
      value |= (byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    throw_malformed("a varint is too long");
  }

  Tag tag() {
    const uint64_t tag = varint(5);
    if (tag < 8 || tag > UINT32_MAX) throw_malformed("a field number is out of range");
    return {static_cast<uint32_t>(tag >> 3), static_cast<Type>(tag & 7)};
  }

  /// Protobuf stops at five bytes. One more lets a field grow to 4 TiB.
  uint64_t length() {
    const char* start = next_;
    const uint64_t length = varint(6);
    if (next_ - start == 6 && length >> 35 == 0) throw_malformed("a varint is too long");
    return length;
  }

  std::string_view bytes(uint64_t count) {
    if (count > remaining()) throw_truncated();
    next_ += count;
    return {next_ - count, count};
  }

  std::string_view length_delimited() { return bytes(length()); }

  /// Passes over the value that follows `tag`, in a message `depth` levels below the root.
  void skip(Tag tag, int depth);

 private:
  const char* next_;
  const char* end_;
};

}  // namespace zonnx::wire
