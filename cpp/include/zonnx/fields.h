// The classes that the members of a message have:
//
//   Scalar<T>   String   Child<M>      optional: has_value(), reset(); read as a default if unset
//   Numbers<T>  Strings  Messages<M>   repeated: size(), empty(), [], iteration, push_back(),
//                                      clear()
#pragma once

#include <iterator>
#include <type_traits>

#include "zonnx/detail/vector.h"
#include "zonnx/message.h"
#include "zonnx/numbers.h"
#include "zonnx/string_field.h"

namespace zonnx {

template <class M>
const MessageType& type_of() {
  return detail::kMessageTypes[M::kTypeIndex];
}

template <class T>
class Scalar {
 public:
  using value_type = T;

  Scalar& operator=(T value) {
    value_ = value;
    set_ = true;
    return *this;
  }
  bool has_value() const { return set_; }
  const T& value() const { return value_; }
  operator T() const { return value_; }
  void reset() { *this = Scalar(); }

 private:
  T value_ = 0;
  bool set_ = false;
};

using Strings = detail::Vector<String>;

/// `child->x` reads, and gives defaults if the child is not set. `child.edit().x` writes.
template <class M>
class Child {
 public:
  Child() = default;
  Child(const Child& other) : ref_(other.ref_ ? clone(*other.ref_) : MessageRef()) {}
  Child(Child&&) noexcept = default;
  Child& operator=(Child other) noexcept {
    ref_ = std::move(other.ref_);
    return *this;
  }

  bool has_value() const { return static_cast<bool>(ref_); }
  void reset() { ref_ = MessageRef(); }

  const M& operator*() const {
    static const M unset;
    return ref_ ? static_cast<const M&>(*ref_) : unset;
  }
  const M* operator->() const { return &**this; }

  /// The child, which is set from now on.
  M& edit() {
    if (!ref_) ref_ = MessageRef(type_of<M>());
    return static_cast<M&>(*ref_);
  }

 private:
  MessageRef ref_;
};

/// Elements stay where they are when the list changes, so references to them remain valid.
template <class M>
class Messages {
 public:
  using value_type = M;

  template <class Element>
  class Iterator {
   public:
    using iterator_category = std::forward_iterator_tag;
    using value_type = M;
    using difference_type = ptrdiff_t;
    using pointer = Element*;
    using reference = Element&;

    Iterator() = default;
    explicit Iterator(const MessageRef* ref) : ref_(ref) {}
    Element& operator*() const { return static_cast<Element&>(**ref_); }
    Element* operator->() const { return &**this; }
    Iterator& operator++() {
      ++ref_;
      return *this;
    }
    Iterator operator++(int) { return Iterator(ref_++); }
    bool operator==(const Iterator&) const = default;

   private:
    const MessageRef* ref_ = nullptr;
  };

  Messages() = default;
  Messages(const Messages& other) {
    for (const MessageRef& ref : other.refs_) refs_.push_back(clone(*ref));
  }
  Messages(Messages&&) noexcept = default;
  Messages& operator=(Messages other) noexcept {
    refs_ = std::move(other.refs_);
    return *this;
  }

  size_t size() const { return refs_.size(); }
  bool empty() const { return refs_.empty(); }
  Iterator<M> begin() { return Iterator<M>(refs_.begin()); }
  Iterator<M> end() { return Iterator<M>(refs_.end()); }
  Iterator<const M> begin() const { return Iterator<const M>(refs_.begin()); }
  Iterator<const M> end() const { return Iterator<const M>(refs_.end()); }
  M& operator[](size_t index) { return static_cast<M&>(*refs_[index]); }
  const M& operator[](size_t index) const { return static_cast<const M&>(*refs_[index]); }

  /// Appends an empty message and returns it.
  M& add() {
    refs_.push_back(MessageRef(type_of<M>()));
    return (*this)[size() - 1];
  }
  void push_back(M message) { add() = std::move(message); }
  void erase(size_t first, size_t count = 1) { refs_.erase(first, count); }
  void clear() { refs_.clear(); }

 private:
  detail::Vector<MessageRef> refs_;
};

/// How the field table sees a Messages<M>, which is its only member. A Child<M> is a MessageRef.
using MessageRefs = detail::Vector<MessageRef>;

/// The member that `field` describes, when its class is known.
template <class Member, class AnyMessage>
auto& member_as(AnyMessage& message, const Field& field) {
  constexpr bool kConst = std::is_const_v<AnyMessage>;
  using Base = std::conditional_t<kConst, const Message, Message>;
  using Byte = std::conditional_t<kConst, const char, char>;
  using Result = std::conditional_t<kConst, const Member, Member>;
  Base& base = message;
  return *reinterpret_cast<Result*>(reinterpret_cast<Byte*>(&base) + field.member.offset);
}

/// Calls `visitor` with the member that `field` describes.
template <class AnyMessage, class Visitor>
[[gnu::always_inline]] inline decltype(auto) visit_field(AnyMessage& message, const Field& field,
                                                         Visitor&& visitor) {
  using enum detail::Storage;
  switch (field.member.storage) {
    case kInt32:
      return visitor(member_as<Scalar<int32_t>>(message, field));
    case kInt64:
      return visitor(member_as<Scalar<int64_t>>(message, field));
    case kFloat:
      return visitor(member_as<Scalar<float>>(message, field));
    case kString:
      return visitor(member_as<String>(message, field));
    case kChild:
      return visitor(member_as<MessageRef>(message, field));
    case kInt32s:
      return visitor(member_as<Numbers<int32_t>>(message, field));
    case kInt64s:
      return visitor(member_as<Numbers<int64_t>>(message, field));
    case kUInt64s:
      return visitor(member_as<Numbers<uint64_t>>(message, field));
    case kFloats:
      return visitor(member_as<Numbers<float>>(message, field));
    case kDoubles:
      return visitor(member_as<Numbers<double>>(message, field));
    case kStrings:
      return visitor(member_as<Strings>(message, field));
    case kMessages:
      break;
  }
  return visitor(member_as<MessageRefs>(message, field));
}

/// Joins lambdas into one visitor.
template <class... Lambdas>
struct Overloaded : Lambdas... {
  using Lambdas::operator()...;
};
template <class... Lambdas>
Overloaded(Lambdas...) -> Overloaded<Lambdas...>;

}  // namespace zonnx
