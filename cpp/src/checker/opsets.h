// The operators that a model or a function imports.
#pragma once

#include <unordered_map>

#include "zonnx/ops.h"

namespace zonnx::checker {

inline constexpr std::string_view kLongDefaultDomain = "ai.onnx";

/// "" for both spellings of the standard's own domain.
inline std::string_view canonical_domain(std::string_view domain) {
  return domain == kLongDefaultDomain ? "" : domain;
}

/// One imported domain. It remembers look-ups, since the registry takes a lock.
class Opset {
 public:
  Opset(std::string_view domain, int64_t version) : domain_(domain), version_(version) {}

  int64_t version() const { return version_; }

  const ops::Signature* find(std::string_view op_type) {
    const auto [entry, is_new] = signatures_.try_emplace(op_type);
    if (is_new) entry->second = ops::find(op_type, version_, domain_);
    return entry->second;
  }

 private:
  std::string_view domain_;
  int64_t version_;
  std::unordered_map<std::string_view, const ops::Signature*> signatures_;
};

/// The names that it is given must outlive it.
class Opsets {
 public:
  /// Replaces an earlier import of the same domain.
  void import(std::string_view domain, int64_t version) {
    by_domain_.insert_or_assign(domain, Opset(canonical_domain(domain), version));
  }

  /// Null if the domain is not imported. An import of "ai.onnx" serves the nodes of "" too.
  Opset* find(std::string_view domain) {
    auto found = by_domain_.find(domain);
    if (found == by_domain_.end() && domain.empty()) found = by_domain_.find(kLongDefaultDomain);
    return found == by_domain_.end() ? nullptr : &found->second;
  }

  template <class Action>
  void for_each_domain(Action&& action) const {
    for (const auto& entry : by_domain_) action(entry.first);
  }

 private:
  std::unordered_map<std::string_view, Opset> by_domain_;
};

}  // namespace zonnx::checker
