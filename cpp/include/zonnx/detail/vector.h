// The 16-byte list behind repeated fields.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <limits>
#include <memory>
#include <stdexcept>
#include <utility>

#include "zonnx/detail/memory.h"

namespace zonnx::detail {

inline constexpr size_t kMaxListSize = std::numeric_limits<uint32_t>::max();

inline void check_list_size(size_t size) {
  if (size > kMaxListSize) throw std::length_error("a repeated field holds under 2^32 elements");
}

/// Elements are moved with memcpy, so they must not point into themselves.
template <class T>
class Vector {
 public:
  using value_type = T;

  Vector() = default;
  Vector(std::initializer_list<T> items) : Vector(items.begin(), items.size()) {}
  Vector(const Vector& other) : Vector(other.data_, other.size_) {}
  Vector(Vector&& other) noexcept { swap(other); }
  Vector& operator=(Vector other) noexcept {
    swap(other);
    return *this;
  }
  ~Vector() {
    if (!data_) return;
    std::destroy_n(data_, size_);
    deallocate(data_);
  }

  size_t size() const { return size_; }
  size_t capacity() const { return capacity_; }
  bool empty() const { return size_ == 0; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  T& operator[](size_t index) { return data_[index]; }
  const T& operator[](size_t index) const { return data_[index]; }

  /// Makes room for `count` more elements, growing geometrically.
  void make_room(size_t count, Pool* pool = nullptr) {
    if (count > capacity_ - size_) grow(size_ + count, pool);
  }

  /// Constructs an element in room that make_room() made.
  template <class... Arguments>
  T& emplace_in_room(Arguments&&... arguments) {
    T* element = new (end()) T(std::forward<Arguments>(arguments)...);
    ++size_;
    return *element;
  }

  void push_back(T element) {
    make_room(1);
    emplace_in_room(std::move(element));
  }

  /// Replaces `count` elements from `first` on with those of `items`.
  void splice(size_t first, size_t count, Vector&& items) {
    if (empty()) return swap(items);
    if (items.size_ > count) make_room(items.size_ - count);
    std::destroy_n(data_ + first, count);
    relocate(data_ + first + count, size_ - first - count, data_ + first + items.size_);
    relocate(items.data_, items.size_, data_ + first);
    size_ = static_cast<uint32_t>(size_ - count + std::exchange(items.size_, 0));
  }

  void erase(size_t first, size_t count = 1) { splice(first, count, {}); }
  void clear() { *this = Vector(); }

  /// Appends numbers from bytes of any alignment.
  void append_bytes(const void* bytes, size_t count, Pool* pool = nullptr)
    requires std::is_arithmetic_v<T>
  {
    make_room(count, pool);
    relocate(bytes, count, end());
    size_ += static_cast<uint32_t>(count);
  }

  bool operator==(const Vector& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

 private:
  Vector(const T* items, size_t count) : Vector() {
    make_room(count);
    for (size_t i = 0; i < count; ++i) emplace_in_room(items[i]);
  }

  static void relocate(const void* from, size_t count, void* to) {
    if (count) std::memmove(to, from, count * sizeof(T));
  }

  void grow(size_t needed, Pool* pool) {
    check_list_size(needed);
    const size_t capacity = std::clamp<size_t>(size_t{2} * size_, needed, kMaxListSize);
    T* data = static_cast<T*>(allocate(capacity * sizeof(T), pool));
    if (data_) {
      relocate(data_, size_, data);
      deallocate(data_);
    }
    data_ = data;
    capacity_ = static_cast<uint32_t>(capacity);
  }

  void swap(Vector& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  T* data_ = nullptr;
  uint32_t size_ = 0;
  uint32_t capacity_ = 0;
};

}  // namespace zonnx::detail
