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
/// Gives an empty model unless the file is named *.onnx or *.pb.
ModelProto load_structure_by_extension(const std::filesystem::path& path);

struct ModelLoaders {
  /// For the file being replaced, whatever its name.
  ModelLoader replaced = load_structure;
  /// For the other files in its folder, most of which are not models.
  ModelLoader neighbour = load_structure_by_extension;
};

/// Reads the folder's models when first asked, as most saves replace no data file and never ask.
class DataCensus {
 public:
  /// `model` is the path being saved to.
  DataCensus(std::filesystem::path model, ModelLoaders load)
      : model_(std::move(model)), load_(std::move(load)) {}

  /// What the model that is being replaced uses.
  const DataExtents& of_old_model();
  /// What the other models in the folder use.
  const DataExtents& of_other_models();

 private:
  std::filesystem::path model_;
  ModelLoaders load_;
  std::optional<DataExtents> old_;
  std::optional<DataExtents> others_;
};

}  // namespace zonnx::detail
