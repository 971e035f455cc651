// A save in two steps, so that a binding can let other threads run during the long one.
#pragma once

#include <optional>

#include "proto/data_layout.h"

namespace zonnx::detail {

/// How a model's own file is spelt. Its data files are the same in every format.
struct ModelFormat {
  std::function<Pieces(const ModelProto&)> encode;  // empty for protobuf's wire format
  ModelLoaders load;
};

class ModelSave {
 public:
  /// Plans the save. Afterwards the model is not looked at again.
  ModelSave(const ModelProto& model, const std::filesystem::path& path, SaveOptions options,
            const ModelFormat& format = {});

  /// What the model's own file will hold.
  const Pieces& model_pieces() const { return model_; }

  /// Writes the model and its data.
  void write();
  /// Writes the data, and hands the model to `sink` instead of writing it at its path.
  void write(const std::function<void(std::span<const Buffer>)>& sink);

 private:
  void plan_data_files(const ModelProto& model, const ModelFormat& format);
  MeteredWriter stage_data_files(uint64_t model_bytes, bool durable);
  void publish_data_files();
  void replace_model_and_data(const std::filesystem::path& model_file);

  std::filesystem::path path_;
  SaveOptions options_;
  DataFolder folder_;
  DataCensus census_;
  std::optional<DataLayout> layout_;
  Pieces model_;
  Pieces interim_model_;  // names the staged data files; empty if no data file is replaced
  std::vector<std::filesystem::path> obsolete_;
};

}  // namespace zonnx::detail
