#include "checker/spelling.h"

#include <algorithm>
#include <array>

namespace zonnx::checker {
namespace {

constexpr size_t kLongestName = 300;
constexpr size_t kMostEdits = 3;

char lower(char letter) { return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter; }
bool alike(char left, char right) { return lower(left) == lower(right); }

}  // namespace

bool Speller::begin(std::string_view wrong) {
  if (searches_left_ == 0 || steps_left_ <= 0 || wrong.size() > kLongestName) return false;
  --searches_left_;
  wrong_ = wrong;
  best_ = {};
  best_distance_ = std::min((wrong.size() + 1) / 4, kMostEdits);  // any two short names are close
  return true;
}

void Speller::consider(std::string_view name) {
  if (--steps_left_ <= 0 || name.empty() || name == wrong_) return;
  const size_t edits = distance(wrong_, name, best_distance_);
  if (edits < best_distance_ || (edits == best_distance_ && (best_.empty() || name < best_))) {
    best_ = name;
    best_distance_ = edits;
  }
}

// Insertions, deletions, substitutions and swaps of neighbours, whatever the letters' case. Any
// result over `limit` only means "too far".
size_t Speller::distance(std::string_view left, std::string_view right, size_t limit) {
  if (left.size() > right.size() + limit || right.size() > left.size() + limit) return limit + 1;
  for (; !left.empty() && !right.empty() && alike(left[0], right[0]); --steps_left_) {
    left.remove_prefix(1);
    right.remove_prefix(1);
  }
  std::array<uint16_t, kLongestName + kMostEdits + 1> rows[3];
  for (size_t j = 0; j <= right.size(); ++j) rows[0][j] = j;
  for (size_t i = 1; i <= left.size(); ++i) {
    auto& row = rows[i % 3];
    const auto &above = rows[(i + 2) % 3], &two_above = rows[(i + 1) % 3];
    size_t least = row[0] = i;
    for (size_t j = 1; j <= right.size(); ++j) {
      int edits = std::min(std::min(above[j], row[j - 1]) + 1,
                           above[j - 1] + !alike(left[i - 1], right[j - 1]));
      if (i > 1 && j > 1 && alike(left[i - 1], right[j - 2]) && alike(left[i - 2], right[j - 1])) {
        edits = std::min(edits, two_above[j - 2] + 1);
      }
      least = std::min<size_t>(least, row[j] = edits);
    }
    steps_left_ -= right.size();
    if (least > limit) return least;
  }
  return rows[left.size() % 3][right.size()];
}

}  // namespace zonnx::checker
