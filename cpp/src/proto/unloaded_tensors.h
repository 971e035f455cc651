// What a save does about tensors whose bytes were never loaded.
#pragma once

#include "proto/data_files.h"

namespace zonnx::detail {

/// Bytes that are to be written to a data file, at the place that their tensor states.
struct StatedBytes {
  TensorProto* tensor;
  DataReference place;
  Buffer bytes;
};

/// If all the tensors were loaded from the files that lie beside the saved model, tells `files` to
/// keep those. Returns whether they were.
bool keep_in_place(std::span<TensorProto* const> unloaded, DataFiles& files);

/// The tensors whose bytes are not yet beside the saved model, mapped from where they were loaded
/// and ordered by offset. `files` is told to keep the data files of the rest.
/// Throws ValidationError where the model would end up with other weights than it had.
std::vector<StatedBytes> bytes_to_bring(std::span<TensorProto* const> unloaded, DataFiles& files);

/// Where the saved model has a tensor that knows its file, if that can serve as DataOrigin::copy.
std::optional<DataReference> place_of_copy(const TensorProto& unloaded, const TensorProto& saved);

}  // namespace zonnx::detail
