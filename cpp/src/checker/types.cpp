// The types that a model declares.
#include "checker/rules.h"
#include "zonnx/element_type.h"

namespace zonnx::checker {
namespace {

using enum TensorProto::DataType;

constexpr const char* kMissing = "required-field-missing";

// A TypeProto and its sequence, map or optional for each level.
constexpr int kDeepestType = kMaxDepth / 2;

// Element types are numbered in the order in which they joined the standard.
int64_t first_ir_version(int32_t data_type) {
  if (data_type >= FLOAT6E2M3) return 14;
  if (data_type >= UINT2) return 13;
  if (data_type >= FLOAT8E8M0) return 12;
  if (data_type >= FLOAT4E2M1) return 11;
  if (data_type >= UINT4) return 10;
  if (data_type >= FLOAT8E4M3FN) return 9;
  return data_type == BFLOAT16 ? 4 : 1;
}

void require(bool present, const char* field, const Place& place, Report& report) {
  if (!present) report.add(place, kMissing, {"its type has no ", field});
}

void require_defined(const Scalar<int32_t>& data_type, const char* field, const Place& place,
                     Report& report) {
  require(data_type.has_value(), field, place, report);
  if (data_type.has_value() && data_type == UNDEFINED) {
    report.add(place, "data-type-invalid", {"its ", field, " is UNDEFINED"});
  }
}

template <class TensorType>
void require_tensor(const TensorType& type, const Place& place, Report& report) {
  require_defined(type.elem_type, "elem_type", place, report);
  require(type.shape.has_value(), "shape: the dimensions may be unknown, but not their number",
          place, report);
}

void require_complete(const TypeProto& type, const Place& place, Report& report) {
  if (type.tensor_type().has_value()) {
    require_tensor(*type.tensor_type(), place, report);
  } else if (type.sparse_tensor_type().has_value()) {
    require_tensor(*type.sparse_tensor_type(), place, report);
  } else if (type.sequence_type().has_value()) {
    require(type.sequence_type()->elem_type.has_value(), "elem_type", place, report);
  } else if (type.optional_type().has_value()) {
    require(type.optional_type()->elem_type.has_value(), "elem_type", place, report);
  } else if (type.map_type().has_value()) {
    require_defined(type.map_type()->key_type, "key_type", place, report);
    require(type.map_type()->value_type.has_value(), "value_type", place, report);
  } else if (!type.opaque_type().has_value()) {
    report.add(place, kMissing, {"it has no type"});
  } else if (type.opaque_type()->name.empty()) {
    report.add(place, "required-field-empty", {"its opaque type has no name"});
  }
}

const TypeProto* inner_type(const TypeProto& type) {
  if (type.sequence_type().has_value()) return &*type.sequence_type()->elem_type;
  if (type.optional_type().has_value()) return &*type.optional_type()->elem_type;
  if (type.map_type().has_value()) return &*type.map_type()->value_type;
  return nullptr;
}

int32_t own_element_type(const TypeProto& type) {
  if (type.tensor_type().has_value()) return type.tensor_type()->elem_type;
  if (type.map_type().has_value()) return type.map_type()->key_type;
  return type.sparse_tensor_type()->elem_type;
}

}  // namespace

bool check_element_type(int32_t data_type, const Place& place, Run& run) {
  if (data_type != STRING && element_bits(data_type) == 0) {
    run.report.add(place, "data-type-invalid", {data_type, " is not a valid element type"});
    return false;
  }
  if (const int64_t first = first_ir_version(data_type);
      run.whole_model && run.ir_version < first) {
    run.report.add(place, "data-type-requires-newer-ir-version",
                   {"element type ", data_type, " requires IR version ", first,
                    ", but the model has ", run.ir_version});
  }
  return true;
}

void check_element_types(const TypeProto& type, const Place& place, Run& run) {
  int depth = 0;
  for (const TypeProto* level = &type; level; level = inner_type(*level)) {
    if (++depth > kDeepestType) {
      run.report.add(place, "nested-too-deeply",
                     {"its type is nested more than ", kDeepestType, " deep"});
      return;
    }
    if (const int32_t element = own_element_type(*level)) check_element_type(element, place, run);
  }
}

void check_interface(const ValueInfoProto& value, const Place& place, Run& run) {
  if (value.name.empty()) run.report.add(place, "required-field-empty", {"it has no name"});
  require_complete(*value.type, place, run.report);
  check_element_types(*value.type, place, run);
}

}  // namespace zonnx::checker
