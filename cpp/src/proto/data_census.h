// Who uses the data files that are in a folder before a save.
#pragma once

#include <map>
#include <optional>

#include "zonnx/io.h"

namespace zonnx::detail {

/// For each data file, by its path for writing, the end of the last range that is in use.
using DataExtents = std::map<std::filesystem::path, uint64_t>;

/// Reads a model without its external data.
using ModelLoader = std::function<ModelProto(const std::filesystem::path&)>;

ModelProto load_structure(const std::filesystem::path& path);

/// Reads the folder's models when first asked, as most saves replace no data file and never ask.
class DataCensus {
 public:
  /// `model` is the path being saved to, and `load` reads the format of that one file.
  DataCensus(std::filesystem::path model, ModelLoader load)
      : model_(std::move(model)), load_(std::move(load)) {}

  /// What the model that is being replaced uses.
  const DataExtents& of_old_model();
  /// What the other files named *.onnx use.
  const DataExtents& of_other_models();

 private:
  std::filesystem::path model_;
  ModelLoader load_;
  std::optional<DataExtents> old_;
  std::optional<DataExtents> others_;
};

}  // namespace zonnx::detail
