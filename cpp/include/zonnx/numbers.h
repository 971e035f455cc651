// A repeated field of numbers.
#pragma once

#include <cstring>
#include <iterator>
#include <memory>
#include <string_view>

#include "zonnx/buffer.h"
#include "zonnx/detail/vector.h"

namespace zonnx {

/// Weights in `float_data` and its kin are shared like those in `raw_data`, until someone edits
/// them. Shared numbers may lie unaligned in a file, so elements are read by value.
template <class T>
class Numbers {
 public:
  using value_type = T;

  class Iterator {
   public:
    using iterator_category = std::input_iterator_tag;
    using iterator_concept = std::forward_iterator_tag;
    using value_type = T;
    using difference_type = ptrdiff_t;
    using pointer = void;
    using reference = T;

    Iterator() = default;
    explicit Iterator(const char* bytes) : bytes_(bytes) {}
    T operator*() const {
      T number;
      std::memcpy(&number, bytes_, sizeof(T));
      return number;
    }
    Iterator& operator++() {
      bytes_ += sizeof(T);
      return *this;
    }
    Iterator operator++(int) { return std::exchange(*this, Iterator(bytes_ + sizeof(T))); }
    bool operator==(const Iterator&) const = default;

   private:
    const char* bytes_ = nullptr;
  };

  Numbers() = default;
  Numbers(std::initializer_list<T> numbers) : owned_(numbers) {}
  /// Shares `bytes`, which hold whole numbers.
  explicit Numbers(Buffer bytes) {
    detail::check_list_size(bytes.size() / sizeof(T));
    shared_ = std::make_unique<Buffer>(std::move(bytes));
  }
  Numbers(const Numbers& other, detail::Pool* pool = nullptr) {
    if (other.bytes().size() >= Buffer::kSharedSize) {
      shared_ = std::make_unique<Buffer>(other.buffer());
    } else {
      owned_.append_bytes(other.bytes().data(), other.size(), pool);
    }
  }
  Numbers(Numbers&&) noexcept = default;
  Numbers& operator=(Numbers other) noexcept {
    owned_ = std::move(other.owned_);
    shared_ = std::move(other.shared_);
    return *this;
  }

  size_t size() const { return bytes().size() / sizeof(T); }
  bool empty() const { return bytes().empty(); }
  Iterator begin() const { return Iterator(bytes().data()); }
  Iterator end() const { return Iterator(bytes().data() + bytes().size()); }
  T operator[](size_t index) const { return *Iterator(bytes().data() + index * sizeof(T)); }

  void push_back(T number) { edit().push_back(number); }
  void clear() { *this = Numbers(); }

  /// The numbers as a list that can be changed. Shared ones are copied first.
  detail::Vector<T>& edit() {
    if (shared_) {
      owned_.append_bytes(shared_->data(), size());
      shared_.reset();
    }
    return owned_;
  }

  std::string_view bytes() const {
    if (shared_) return shared_->view();
    return {reinterpret_cast<const char*>(owned_.begin()), owned_.size() * sizeof(T)};
  }
  /// The Buffer that holds the numbers, or null if this field has its own copy.
  const Buffer* shared() const { return shared_.get(); }
  /// bytes(), in a form that outlives this field.
  Buffer buffer() const { return shared_ ? *shared_ : Buffer::copy_of(bytes()); }

  bool operator==(const Numbers& other) const { return bytes() == other.bytes(); }

 private:
  detail::Vector<T> owned_;
  std::unique_ptr<Buffer> shared_;
};

}  // namespace zonnx
