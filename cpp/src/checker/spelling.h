// Finds the name that a misspelt one was meant to be.
#pragma once

#include <cstdint>
#include <string_view>

namespace zonnx::checker {

/// All the searches of one check share an allowance, so that many problems among many names do not
/// take quadratic time.
class Speller {
 public:
  /// `candidates(offer)` calls `offer(name)` for every valid name. The result is empty if none is
  /// near, or if the allowance is spent.
  template <class Candidates>
  std::string_view nearest(std::string_view wrong, Candidates&& candidates) {
    if (!begin(wrong)) return {};
    candidates([this](std::string_view name) { consider(name); });
    return steps_left_ > 0 ? best_ : std::string_view();
  }

 private:
  bool begin(std::string_view wrong);
  void consider(std::string_view name);
  size_t distance(std::string_view left, std::string_view right, size_t limit);

  int searches_left_ = 100;
  int64_t steps_left_ = 50'000'000;
  std::string_view wrong_;
  std::string_view best_;
  size_t best_distance_ = 0;
};

}  // namespace zonnx::checker
