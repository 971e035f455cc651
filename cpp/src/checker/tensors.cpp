// A tensor holds as many elements as its dims promise, in the field that its type calls for.
#include <algorithm>
#include <array>

#include "checker/rules.h"
#include "zonnx/element_type.h"

namespace zonnx::checker {
namespace {

using enum TensorProto::DataType;

constexpr const char* kBadDims = "tensor-dims-invalid";
constexpr const char* kBadData = "tensor-data-invalid";

struct Payload {
  std::string_view field;
  size_t size = 0;
};

std::array<Payload, 7> payloads_of(const TensorProto& tensor) {
  return {{{"raw_data", tensor.raw_data.size()},
           {"float_data", tensor.float_data.size()},
           {"double_data", tensor.double_data.size()},
           {"int32_data", tensor.int32_data.size()},
           {"int64_data", tensor.int64_data.size()},
           {"uint64_data", tensor.uint64_data.size()},
           {"string_data", tensor.string_data.size()}}};
}

// The typed field for `count` elements, and the fewest entries that it may have.
Payload typed_payload(int32_t data_type, uint64_t count) {
  switch (data_type) {
    case FLOAT:
      return {"float_data", count};
    case COMPLEX64:
      return {"float_data", 2 * count};
    case DOUBLE:
      return {"double_data", count};
    case COMPLEX128:
      return {"double_data", 2 * count};
    case INT64:
      return {"int64_data", count};
    case UINT32:
    case UINT64:
      return {"uint64_data", count};
    case STRING:
      return {"string_data", count};
    default:
      // Writers put one byte of 2- or 4-bit elements in an entry, but onnx lets all four be used.
      const int bits = element_bits(data_type);
      const uint64_t per_entry = bits <= 4 ? 32 / bits : 1;
      return {"int32_data", (count + per_entry - 1) / per_entry};
  }
}

// It saturates: no payload is that large.
uint64_t raw_size(uint64_t count, int bits) {
  if (count / 8 >= UINT64_MAX / bits) return UINT64_MAX;
  return count / 8 * bits + (count % 8 * bits + 7) / 8;
}

std::optional<uint64_t> stored_count(const TensorProto& tensor, const Place& place,
                                     Report& report) {
  const std::optional<uint64_t> count = element_count(tensor.dims);
  if (!count) {
    const int64_t least = std::ranges::min(tensor.dims);
    if (least < 0) {
      report.add(place, kBadDims, {"it has the negative dimension ", least});
    } else {
      report.add(place, kBadDims, {"the product of its dimensions overflows 64 bits"});
    }
  }
  if (!count || !tensor.segment.has_value()) return count;
  const Scalar<int64_t>&begin = tensor.segment->begin, &end = tensor.segment->end;
  if (!begin.has_value() || !end.has_value()) {
    report.add(place, kBadDims, {"its segment needs both a begin and an end"});
  } else if (begin < 0 || end < begin || std::cmp_greater(end.value(), *count)) {
    report.add(place, kBadDims,
               {"its segment from ", begin.value(), " to ", end.value(), " is not within its ",
                *count, " elements"});
  } else {
    return end - begin;
  }
  return std::nullopt;
}

void check_spare_bits(const TensorProto& tensor, uint64_t count, const Place& place,
                      Report& report) {
  const auto is_wide = [](int32_t entry) { return entry < 0 || entry >= 1 << 6; };
  if (std::ranges::any_of(tensor.int32_data, is_wide)) {
    report.add(place, kBadData, {"an entry of int32_data has more than 6 bits"});
  }
  const unsigned used_bits = count % 8 * 6 % 8;
  if (tensor.raw_data.empty() || used_bits == 0) return;
  if (static_cast<uint8_t>(tensor.raw_data.view()[raw_size(count, 6) - 1]) >> used_bits) {
    report.add(place, kBadData, {"the padding bits after its last element are not zero"});
  }
}

void check_payload(const TensorProto& tensor, Payload held, uint64_t count, const Place& place,
                   Report& report) {
  const int bits = element_bits(tensor.data_type);
  const bool is_raw = held.field == "raw_data" && bits != 0;
  const Payload wanted =
      is_raw ? Payload{held.field, raw_size(count, bits)} : typed_payload(tensor.data_type, count);
  if (held.field != wanted.field) {
    report.add(place, kBadData,
               {"elements of its type belong in ", std::string(wanted.field), ", not in ",
                std::string(held.field)});
  } else if (held.size < wanted.size) {
    report.add(place, kBadData,
               {std::string(held.field), " is too small: it has ", held.size,
                is_raw ? " bytes" : " entries", ", and ", count, " elements need ", wanted.size});
  } else if (bits == 6) {
    check_spare_bits(tensor, count, place, report);
  }
}

}  // namespace

void check_tensor(const TensorProto& tensor, const Place& place, Run& run) {
  Report& report = run.report;
  const bool has_type = tensor.data_type.has_value();
  if (!has_type) report.add(place, "required-field-missing", {"the tensor has no data_type"});
  const bool is_known = has_type && check_element_type(tensor.data_type, place, run);
  const std::optional<uint64_t> count = stored_count(tensor, place, report);
  if (!is_known || !count) return;

  Payload held;
  for (const Payload& payload : payloads_of(tensor)) {
    if (payload.size == 0) continue;
    if (held.size != 0) {
      return report.add(place, kBadData,
                        {"it has both ", std::string(held.field), " and ",
                         std::string(payload.field), ", but may use only one"});
    }
    held = payload;
  }

  if (is_external(tensor)) {
    if (held.size != 0) {
      report.add(place, "external-data-entry-invalid",
                 {"it is stored externally, but also has ", std::string(held.field)});
    } else if (tensor.data_type == STRING) {
      report.add(place, kBadData, {"strings cannot be stored externally"});
    } else {
      check_external_data(tensor, raw_size(*count, element_bits(tensor.data_type)), place, run);
    }
  } else if (*count == 0) {
    if (held.size != 0) {
      report.add(place, kBadData, {"it has no elements, but holds ", std::string(held.field)});
    }
  } else if (held.size == 0) {
    report.add(place, kBadData, {"it has ", *count, " elements, but no data"});
  } else {
    check_payload(tensor, held, *count, place, report);
  }
}

}  // namespace zonnx::checker
