#include "zonnx/element_type.h"

#include <algorithm>

namespace zonnx {
namespace {

uint64_t bytes_for(uint64_t count, int bits) {
  return count / 8 * bits + (count % 8 * bits + 7) / 8;
}

// The low `bits` of each number, one after another from the lowest bit of the first byte.
template <class T>
std::optional<Buffer> pack(const Numbers<T>& numbers, int bits, uint64_t size) {
  if (bytes_for(numbers.size(), bits) != size) return std::nullopt;
  if (bits == 8 * sizeof(T)) return numbers.buffer();
  if constexpr (std::is_integral_v<T>) {
    return Buffer::filled(size, [&](char* out) {
      uint64_t pending = 0;
      int pending_bits = 0;
      for (const T number : numbers) {
        pending |= (static_cast<uint64_t>(number) & ((uint64_t{1} << bits) - 1)) << pending_bits;
        for (pending_bits += bits; pending_bits >= 8; pending_bits -= 8, pending >>= 8) {
          *out++ = static_cast<char>(pending);
        }
      }
      if (pending_bits) *out = static_cast<char>(pending);
    });
  }
  return std::nullopt;
}

}  // namespace

int element_bits(int32_t data_type) {
  using enum TensorProto::DataType;
  switch (data_type) {
    case INT2:
    case UINT2:
      return 2;
    case INT4:
    case UINT4:
    case FLOAT4E2M1:
      return 4;
    case FLOAT6E2M3:
    case FLOAT6E3M2:
      return 6;
    case BOOL:
    case INT8:
    case UINT8:
    case FLOAT8E4M3FN:
    case FLOAT8E4M3FNUZ:
    case FLOAT8E5M2:
    case FLOAT8E5M2FNUZ:
    case FLOAT8E8M0:
      return 8;
    case INT16:
    case UINT16:
    case FLOAT16:
    case BFLOAT16:
      return 16;
    case INT32:
    case UINT32:
    case FLOAT:
      return 32;
    case INT64:
    case UINT64:
    case DOUBLE:
    case COMPLEX64:
      return 64;
    case COMPLEX128:
      return 128;
    default:
      return 0;
  }
}

std::optional<uint64_t> element_count(const Numbers<int64_t>& dims) {
  if (std::ranges::any_of(dims, [](int64_t dim) { return dim < 0; })) return std::nullopt;
  if (std::ranges::count(dims, 0)) return 0;
  int64_t count = 1;
  for (const int64_t dim : dims) {
    if (count > INT64_MAX / dim) return std::nullopt;
    count *= dim;
  }
  return count;
}

std::optional<uint64_t> byte_size(const TensorProto& tensor) {
  const int bits = element_bits(tensor.data_type);
  const std::optional<uint64_t> count = element_count(tensor.dims);
  if (!bits || !count || *count / 8 >= static_cast<uint64_t>(INT64_MAX / bits)) return std::nullopt;
  return bytes_for(*count, bits);
}

std::optional<Buffer> raw_bytes(const TensorProto& tensor) {
  using enum TensorProto::DataType;
  if (tensor.raw_data.has_value()) return tensor.raw_data.buffer();
  const std::optional<uint64_t> size = byte_size(tensor);
  if (!size) return std::nullopt;
  const int bits = element_bits(tensor.data_type);
  switch (tensor.data_type) {
    case FLOAT:
    case COMPLEX64:
      return pack(tensor.float_data, 32, *size);
    case DOUBLE:
    case COMPLEX128:
      return pack(tensor.double_data, 64, *size);
    case INT64:
      return pack(tensor.int64_data, bits, *size);
    case UINT32:
    case UINT64:
      return pack(tensor.uint64_data, bits, *size);
    default:  // elements of 2 and 4 bits come already packed, a byte to an entry
      return pack(tensor.int32_data, bits <= 4 ? 8 : bits, *size);
  }
}

void clear_elements(TensorProto& tensor) {
  tensor.raw_data.reset();
  tensor.float_data.clear();
  tensor.double_data.clear();
  tensor.int32_data.clear();
  tensor.int64_data.clear();
  tensor.uint64_data.clear();
}

}  // namespace zonnx
