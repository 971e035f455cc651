// Immutable bytes with a shared owner: how weights pass between messages without being copied.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>

namespace zonnx {

/// Copying a Buffer shares its bytes, and is safe across threads. The last copy releases the owner,
/// which may be memory, a file map or anything else that a std::shared_ptr can keep alive.
class Buffer {
 public:
  /// Memory that zonnx allocates for a Buffer is aligned to this.
  static constexpr size_t kAlignment = 64;
  /// Payloads from this size up are shared between messages; smaller ones are copied.
  static constexpr size_t kSharedSize = 1024;

  Buffer() = default;
  Buffer(std::shared_ptr<const char> data, size_t size) : data_(std::move(data)), size_(size) {}

  /// Allocates `size` bytes and calls `fill(char*)` to write all of them.
  template <class Fill>
  static Buffer filled(size_t size, Fill&& fill) {
    std::shared_ptr<char> memory = allocate(size);
    fill(memory.get());
    return {std::move(memory), size};
  }
  static Buffer copy_of(std::string_view bytes);

  const char* data() const { return data_.get(); }
  size_t size() const { return size_; }
  std::string_view view() const { return {data(), size_}; }
  const std::shared_ptr<const char>& owner() const { return data_; }

  /// `part`, which must lie within view(), under the same owner.
  Buffer slice(std::string_view part) const { return {{data_, part.data()}, part.size()}; }

 private:
  static std::shared_ptr<char> allocate(size_t size);

  std::shared_ptr<const char> data_;
  size_t size_ = 0;
};

}  // namespace zonnx
