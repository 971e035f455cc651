// A string or bytes field.
#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <utility>

#include "zonnx/buffer.h"
#include "zonnx/detail/memory.h"

namespace zonnx {

static_assert(std::endian::native == std::endian::little && sizeof(void*) == 8,
              "zonnx uses payloads as they lie in the file, on 64-bit little-endian machines");

/// Reads as a std::string_view, which is empty if the field is not set. In 16 bytes it holds short
/// text in place, longer text in a block of its own, or a share of a Buffer.
class String {
 public:
  String() = default;
  template <std::convertible_to<std::string_view> Text>
  String(const Text& text) : String(std::string_view(text), nullptr) {}
  /// Shares the bytes if they are large.
  String(Buffer bytes);
  String(const String& other) : String(other, nullptr) {}
  String(String&& other) noexcept : state_(std::exchange(other.state_, {})) {}
  String& operator=(String other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
  ~String() {
    if (state_.tag >= kOwned) release();
  }

  String(std::string_view text, detail::Pool* pool) {
    if (text.size() > kInlineCapacity) {
      char* block = static_cast<char*>(detail::allocate(text.size(), pool));
      detail::copy_bytes(block, text.data(), text.size());
      point_to(block, text.size(), kOwned);
    } else {
      detail::copy_bytes(state_.bytes, text.data(), text.size());
      state_.tag = static_cast<uint8_t>(kInline + text.size());
    }
  }
  String(const String& other, detail::Pool* pool) {
    if (other.state_.tag < kOwned) {
      state_ = other.state_;
    } else {
      *this = other.shared() ? String(*other.shared()) : String(other.view(), pool);
    }
  }

  bool has_value() const { return state_.tag != kUnset; }
  void reset() { *this = String(); }

  size_t size() const {
    if (state_.tag < kOwned) return state_.tag - (state_.tag != kUnset);
    uint64_t size_and_tag;
    std::memcpy(&size_and_tag, reinterpret_cast<const char*>(&state_) + 8, 8);
    return size_and_tag << 8 >> 8;
  }
  bool empty() const { return state_.tag <= kInline; }
  const char* data() const {
    if (state_.tag < kOwned) return state_.bytes;
    return shared() ? shared()->data() : static_cast<const char*>(pointer());
  }
  std::string_view view() const { return {data(), size()}; }
  operator std::string_view() const { return view(); }
  std::string str() const { return std::string(view()); }

  /// The Buffer that holds the bytes, or null if this field has its own copy.
  const Buffer* shared() const {
    return state_.tag == kShared ? static_cast<const Buffer*>(pointer()) : nullptr;
  }
  /// The bytes, in a form that outlives this field.
  Buffer buffer() const { return shared() ? *shared() : Buffer::copy_of(view()); }

  template <std::convertible_to<std::string_view> Text>
  bool operator==(const Text& text) const {
    return view() == std::string_view(text);
  }
  bool operator==(const String& other) const { return view() == other.view(); }

 private:
  static constexpr size_t kInlineCapacity = 15;
  // Tags from kInline up to kOwned also give the size.
  enum Tag : uint8_t { kUnset, kInline, kOwned = kInline + kInlineCapacity + 1, kShared };

  // The text itself, or a pointer and a size of seven bytes.
  struct alignas(8) State {
    char bytes[kInlineCapacity];
    uint8_t tag;
  };

  void* pointer() const {
    void* target;
    std::memcpy(&target, state_.bytes, 8);
    return target;
  }
  void point_to(void* target, uint64_t size, Tag tag) {
    const uint64_t size_and_tag = size | uint64_t{tag} << 56;
    std::memcpy(state_.bytes, &target, 8);
    std::memcpy(reinterpret_cast<char*>(&state_) + 8, &size_and_tag, 8);
  }
  void release() noexcept;

  State state_{};
};

}  // namespace zonnx
