#include <algorithm>

#include "zonnx/ops.h"

namespace zonnx::ops {
namespace {

// An optional parameter before a required one still takes a place in the node's list.
Count count_of(const std::vector<Parameter>& parameters) {
  Count count;
  for (const Parameter& parameter : parameters) {
    if (parameter.arity == Arity::kVariadic) {
      return {count.max + std::min(parameter.min_count, kUnbounded - count.max), kUnbounded};
    }
    ++count.max;
    if (parameter.arity == Arity::kSingle) count.min = count.max;
  }
  return count;
}

template <class Item>
const Item* named(const std::vector<Item>& items, std::string_view name) {
  const auto found = std::ranges::find(items, name, &Item::name);
  return found == items.end() ? nullptr : &*found;
}

}  // namespace

Count Signature::input_count() const { return count_of(inputs); }

Count Signature::output_count() const { return count_of(outputs); }

const Attribute* Signature::attribute(std::string_view attribute_name) const {
  return named(attributes, attribute_name);
}

const TypeConstraint* Signature::type_constraint(std::string_view constraint_name) const {
  return named(type_constraints, constraint_name);
}

}  // namespace zonnx::ops
