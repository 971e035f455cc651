// Where a problem is, and the list that problems are gathered in.
#pragma once

#include <concepts>
#include <initializer_list>

#include "zonnx/checker.h"

namespace zonnx::checker {

/// One step on the way into a model. Steps live on the stack and point outwards, so a walk pays
/// for no text until it finds a problem.
struct Place {
  static constexpr size_t kNoIndex = SIZE_MAX;

  const Place* outer = nullptr;
  /// Null for the message that the check began with.
  const char* kind = nullptr;
  const String* name = nullptr;
  size_t index = kNoIndex;
  const NodeProto* node = nullptr;

  Place at(const char* part) const { return {this, part}; }
  Place at(const char* part, size_t position) const { return {this, part, nullptr, position}; }
  Place at(const char* part, const String& called, size_t position = kNoIndex) const {
    return {this, part, &called, position};
  }
  Place at(const NodeProto& inner, size_t position = kNoIndex) const {
    return {this, "node", &inner.name, position, &inner};
  }

  /// The last step alone, such as "node 'conv1' (Conv)".
  std::string describe() const;
};

/// Part of a sentence. A String comes from the model, so it is quoted and escaped.
struct Words {
  Words(const char* plain) : text(plain) {}
  Words(std::string plain) : text(std::move(plain)) {}
  Words(const String& name);
  template <std::integral Number>
  Words(Number number) : text(std::to_string(number)) {}

  std::string text;
};

/// Text from the model, escaped but without quotes.
std::string escaped(std::string_view text);

class Report {
 public:
  [[gnu::cold]] void add(const Place& place, const char* code, std::initializer_list<Words> cause,
                         std::string_view suggestion = {});

  size_t size() const { return problems_.size(); }
  Problems take() { return std::move(problems_); }

 private:
  Problems problems_;
};

}  // namespace zonnx::checker
