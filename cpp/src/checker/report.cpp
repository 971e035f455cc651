#include "checker/report.h"

#include <algorithm>

#include "proto/diagnosis.h"

namespace zonnx::checker {
namespace {

// Without limits, memory would grow with the number of problems times the length of their place.
constexpr size_t kLongestNodeName = 1024;
constexpr size_t kOuterSteps = 4;
constexpr size_t kInnerSteps = 12;

std::vector<std::string> describe_way(const std::vector<const Place*>& steps) {
  std::vector<std::string> way;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (i < kOuterSteps || steps.size() - i <= kInnerSteps) {
      way.push_back(steps[i]->describe());
    } else if (i == kOuterSteps) {
      way.push_back("...");
    }
  }
  return way;
}

}  // namespace

std::string Place::describe() const {
  std::string text = kind;
  if (name && !name->empty()) {
    text += " " + detail::in_quotes(*name);
  } else if (index != kNoIndex) {
    text += " #" + std::to_string(index);
  }
  if (node && !node->op_type.empty()) text += " (" + escaped(node->op_type) + ")";
  return text;
}

Words::Words(const String& name) : text(detail::in_quotes(name)) {}

std::string escaped(std::string_view text) {
  const std::string quoted = detail::in_quotes(text);
  return quoted.substr(1, quoted.size() - 2);
}

void Report::add(const Place& place, const char* code, std::initializer_list<Words> cause,
                 std::string_view suggestion) {
  Problem& problem = problems_.emplace_back();
  problem.code = code;
  problem.suggestion = suggestion;
  for (const Words& words : cause) problem.cause += words.text;

  std::vector<const Place*> steps;
  for (const Place* step = &place; step->kind; step = step->outer) steps.push_back(step);
  if (const auto found = std::ranges::find_if(steps, &Place::node); found != steps.end()) {
    problem.node_name = (*found)->node->name.view().substr(0, kLongestNodeName);
    if ((*found)->index != Place::kNoIndex) problem.node_index = (*found)->index;
  }
  std::ranges::reverse(steps);
  problem.place = describe_way(steps);
}

}  // namespace zonnx::checker

namespace zonnx {

std::string Problem::to_string() const {
  std::string line;
  for (const std::string& step : place) line += step + (&step == &place.back() ? ": " : " > ");
  line += cause;
  if (!suggestion.empty()) line += "; did you mean " + detail::in_quotes(suggestion) + "?";
  return line;
}

std::string summarize(std::span<const Problem> problems, size_t most) {
  if (problems.size() == 1 && most > 0) return problems.front().to_string();
  const size_t shown = std::min(problems.size(), most);
  std::string text = std::to_string(problems.size()) + " problems:";
  for (const Problem& problem : problems.first(shown)) text += "\n  " + problem.to_string();
  if (shown < problems.size())
    text += "\n  and " + std::to_string(problems.size() - shown) + " more";
  return text;
}

}  // namespace zonnx
