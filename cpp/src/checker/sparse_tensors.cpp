// A sparse tensor has an index for each value, in range and in ascending order.
#include <algorithm>

#include "checker/rules.h"
#include "zonnx/element_type.h"

namespace zonnx::checker {
namespace {

constexpr const char* kInvalidSparse = "sparse-tensor-invalid";

// Each index is a row of as many coordinates as there are `limits`. One fault is enough to report.
void check_index_values(const TensorProto& indices, size_t count, const Numbers<int64_t>& limits,
                        const Place& place, Report& report) {
  const bool is_raw = !indices.raw_data.empty();
  const std::string_view bytes = is_raw ? indices.raw_data.view() : indices.int64_data.bytes();
  const size_t held = bytes.size() / sizeof(int64_t);
  const size_t needed = count * limits.size();
  if (is_raw ? held < needed : held != needed) {
    return report.add(place, kInvalidSparse, {"its indices hold ", held, " numbers, not ", needed});
  }
  Numbers<int64_t>::Iterator next(bytes.data());
  std::vector<int64_t> previous, index(limits.size());
  for (size_t row = 0; row < count; ++row, previous = index) {
    for (size_t axis = 0; axis < index.size(); ++axis) {
      index[axis] = *next++;
      if (index[axis] >= 0 && index[axis] < limits[axis]) continue;
      return report.add(place, kInvalidSparse,
                        {"index ", row, " is out of range: ", index[axis], " is not from 0 to ",
                         limits[axis] - 1});
    }
    if (index <= previous) {
      return report.add(place, kInvalidSparse,
                        {"index ", row, " is repeated or not in sorted order"});
    }
  }
}

void check_indices(const SparseTensorProto& sparse, const Place& place, Report& report) {
  const TensorProto& indices = *sparse.indices;
  const int64_t count = sparse.values->dims[0];
  const int64_t rank = sparse.dims.size();
  const int64_t dense_count = element_count(sparse.dims).value_or(INT64_MAX);
  const bool is_linear = indices.dims == Numbers<int64_t>{count};
  if (!sparse.indices.has_value()) {
    if (count != 0)
      report.add(place, kInvalidSparse, {"it has ", count, " values, but no indices"});
  } else if (indices.data_type != TensorProto::INT64) {
    report.add(place, kInvalidSparse, {"its indices must be INT64"});
  } else if (!is_linear && indices.dims != Numbers<int64_t>{count, rank}) {
    report.add(place, kInvalidSparse,
               {"its indices must have the shape [", count, "] or [", count, ", ", rank, "]"});
  } else if (count > dense_count) {
    report.add(place, kInvalidSparse, {"it has ", count, " values for ", dense_count, " elements"});
  } else if (!is_external(indices)) {
    check_index_values(indices, count, is_linear ? Numbers<int64_t>{dense_count} : sparse.dims,
                       place, report);
  }
}

}  // namespace

void check_sparse_tensor(const SparseTensorProto& sparse, const Place& place, Run& run) {
  Report& report = run.report;
  if (!sparse.values.has_value()) {
    return report.add(place, "required-field-missing", {"the sparse tensor has no values"});
  }
  const size_t earlier_problems = report.size();
  check_tensor(*sparse.values, place.at("values"), run);
  if (sparse.indices.has_value()) check_tensor(*sparse.indices, place.at("indices"), run);
  if (const size_t rank = sparse.values->dims.size(); rank != 1) {
    report.add(place, kInvalidSparse, {"its values must have rank 1, not ", rank});
  }
  if (sparse.dims.empty() || std::ranges::min(sparse.dims) <= 0) {
    report.add(place, kInvalidSparse,
               {"it needs at least one dimension, and all must be positive"});
  }
  if (report.size() == earlier_problems) check_indices(sparse, place, report);
}

}  // namespace zonnx::checker
