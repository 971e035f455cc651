// How much room a tensor's elements take, and their bytes.
#pragma once

#include <cstdint>
#include <optional>

#include "zonnx/messages.h"

namespace zonnx {

/// The width of one element in `raw_data`. It is 0 for strings and for unknown types.
int element_bits(int32_t data_type);

/// The product of `dims`, unless one is negative or the product is beyond int64.
std::optional<uint64_t> element_count(const Numbers<int64_t>& dims);

/// The size that the tensor's type and dims demand of `raw_data`, if they give one.
std::optional<uint64_t> byte_size(const TensorProto& tensor);

/// The tensor's elements as `raw_data` holds them, from whichever field they are in. Only narrow
/// integers are converted; other large payloads are shared. There is no result for strings, or if a
/// typed field disagrees with the dims.
std::optional<Buffer> raw_bytes(const TensorProto& tensor);

/// Clears `raw_data` and the typed fields of numbers.
void clear_elements(TensorProto& tensor);

}  // namespace zonnx
