// An attribute holds one value, of the type that it states, or refers to one of its function's.
#include <algorithm>

#include "checker/rules.h"

namespace zonnx::checker {
namespace {

constexpr const char* kInvalidAttribute = "attribute-invalid";

// A bit for each type whose field is in use.
unsigned held_types(const AttributeProto& a) {
  using enum AttributeProto::AttributeType;
  return a.f.has_value() << FLOAT | a.i.has_value() << INT | a.s.has_value() << STRING |
         a.t.has_value() << TENSOR | a.g.has_value() << GRAPH | a.tp.has_value() << TYPE_PROTO |
         a.sparse_tensor.has_value() << SPARSE_TENSOR | !a.floats.empty() << FLOATS |
         !a.ints.empty() << INTS | !a.strings.empty() << STRINGS | !a.tensors.empty() << TENSORS |
         !a.graphs.empty() << GRAPHS | !a.type_protos.empty() << TYPE_PROTOS |
         !a.sparse_tensors.empty() << SPARSE_TENSORS;
}

std::string describe(unsigned types) {
  std::string names;
  for (; types; types &= types - 1) {
    names += (names.empty() ? "" : " and ") + attribute_type_name(std::countr_zero(types));
  }
  return names;
}

void check_value_fields(const AttributeProto& attribute, const Place& place, Run& run) {
  const unsigned held = held_types(attribute);
  if (std::popcount(held) > 1) {
    run.report.add(place, kInvalidAttribute, {"it holds more than one value: ", describe(held)});
  } else if (held && attribute.type.has_value() && attribute.type != std::countr_zero(held)) {
    run.report.add(
        place, kInvalidAttribute,
        {"its type is ", attribute_type_name(attribute.type), ", but it holds ", describe(held)});
  }
}

void check_reference(const AttributeProto& attribute, const Place& place,
                     const Surroundings& around) {
  Run& run = around.run;
  const String& target = attribute.ref_attr_name;
  if (around.depth > 0 && held_types(attribute)) {
    run.report.add(place, kInvalidAttribute, {"it refers to ", target, " and also holds a value"});
  }
  if (!around.function || target.empty()) return;
  const auto& declared = around.function->attributes;
  if (const auto found = declared.find(target); found == declared.end()) {
    run.report.add(place, kInvalidAttribute,
                   {"it refers to ", target, ", which the function does not declare"},
                   run.speller.nearest(target, [&](auto offer) {
                     for (const auto& entry : declared) offer(entry.first);
                   }));
  } else if (found->second && found->second->type != attribute.type) {
    run.report.add(place, kInvalidAttribute,
                   {"it is ", attribute_type_name(attribute.type), ", but refers to ", target,
                    ", which is ", attribute_type_name(found->second->type)});
  }
}

void check_contents(const AttributeProto& attribute, const Place& place, Surroundings around) {
  Run& run = around.run;
  if (attribute.t.has_value()) check_tensor(*attribute.t, place, run);
  for (size_t i = 0; i < attribute.tensors.size(); ++i) {
    check_tensor(attribute.tensors[i], place.at("tensor", i), run);
  }
  if (attribute.sparse_tensor.has_value())
    check_sparse_tensor(*attribute.sparse_tensor, place, run);
  for (size_t i = 0; i < attribute.sparse_tensors.size(); ++i) {
    check_sparse_tensor(attribute.sparse_tensors[i], place.at("sparse tensor", i), run);
  }
  ++around.depth;
  if (attribute.g.has_value()) check_graph(*attribute.g, place, around);
  for (size_t i = 0; i < attribute.graphs.size(); ++i) {
    check_graph(attribute.graphs[i], place.at("graph", i), around);
  }
}

}  // namespace

std::string attribute_type_name(int32_t type) {
  const EnumType& known = *type_of<AttributeProto>().find("type")->enum_type;
  const auto found = std::ranges::find(known.numbers, type);
  if (found == known.numbers.end()) return std::to_string(type);
  return std::string(known.labels[found - known.numbers.begin()]);
}

bool lacks_value(const AttributeProto& attribute) {
  const int32_t type = attribute.type;
  using enum AttributeProto::AttributeType;
  return (type == TENSOR || type == GRAPH || type == SPARSE_TENSOR || type == TYPE_PROTO) &&
         !(held_types(attribute) >> type & 1);
}

void check_attribute(const AttributeProto& attribute, const Place& place,
                     const Surroundings& around) {
  Run& run = around.run;
  if (attribute.name.empty()) run.report.add(place, "required-field-empty", {"it has no name"});
  if (!attribute.type.has_value() && run.ir_version >= IR_VERSION_2017_10_30) {
    run.report.add(place, "required-field-missing", {"it has no type"});
  }
  check_value_fields(attribute, place, run);
  if (attribute.ref_attr_name.has_value()) check_reference(attribute, place, around);
  check_contents(attribute, place, around);
}

}  // namespace zonnx::checker
