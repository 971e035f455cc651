// From a row of the table to a Signature.
#include <charconv>

#include "ops/table.h"

namespace zonnx::ops::table {
namespace {

template <class Number>
Number number(std::string_view text) {
  Number value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

AttributeProto default_of(const AttributeRow& row) {
  AttributeProto value;
  if (std::empty(row.default_values)) return value;
  value.name = row.name;
  value.type = row.type;
  for (const char* text : row.default_values) {
    switch (row.type) {
      case AttributeProto::INT:
        value.i = number<int64_t>(text);
        break;
      case AttributeProto::INTS:
        value.ints.push_back(number<int64_t>(text));
        break;
      case AttributeProto::FLOAT:
        value.f = number<float>(text);
        break;
      case AttributeProto::FLOATS:
        value.floats.push_back(number<float>(text));
        break;
      case AttributeProto::STRING:
        value.s = text;
        break;
      default:
        value.strings.push_back(text);
    }
  }
  return value;
}

Parameter expand(const ParameterRow& row) {
  return {row.name, row.type, row.arity, row.homogeneous, row.min_count, row.differentiable};
}

Attribute expand(const AttributeRow& row) {
  return {row.name, row.type, row.required, default_of(row)};
}

TypeConstraint expand(const ConstraintRow& row) {
  return {row.name, {row.allowed.begin(), row.allowed.end()}};
}

template <class Row>
auto expand_all(std::initializer_list<Row> rows) {
  std::vector<decltype(expand(*rows.begin()))> items;
  items.reserve(rows.size());
  for (const Row& row : rows) items.push_back(expand(row));
  return items;
}

}  // namespace

Signature expand(const SignatureRow& row) {
  return {
      .name = row.name,
      .domain = row.domain,
      .since_version = row.since_version,
      .inputs = expand_all(row.inputs),
      .outputs = expand_all(row.outputs),
      .attributes = expand_all(row.attributes),
      .type_constraints = expand_all(row.types),
      .output_counts = row.output_counts,
      .allows_other_attributes = row.allows_other_attributes,
      .deprecated = row.deprecated,
      .experimental = row.experimental,
      .deterministic = row.deterministic,
      .function_opsets = row.function_opsets,
      .context_function_opsets = row.context_function_opsets,
      .has_inference = row.has_inference,
      .has_data_propagation = row.has_data_propagation,
  };
}

}  // namespace zonnx::ops::table
