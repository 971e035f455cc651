// A save in two steps, so that a binding can let other threads run during the long one.
#pragma once

#include <optional>

#include "proto/data_files.h"

namespace zonnx::detail {

/// Spells a model's own file in a format other than protobuf's. Data files are the same in all.
using ModelEncoder = std::function<Pieces(const ModelProto&)>;

class ModelSave {
 public:
  /// Plans the save. Afterwards the model is not looked at again.
  ModelSave(const ModelProto& model, const std::filesystem::path& path, SaveOptions options,
            const ModelEncoder& encode = {}, const OtherModels& others = {});

  /// What the model's own file will hold.
  const Pieces& model_pieces() const { return model_; }
  /// As save_model() returns them.
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// Writes the model and its data.
  void write();
  /// Writes the data, and hands the model to `sink` instead of writing it at its path.
  void write(const std::function<void(std::span<const Buffer>)>& sink);

  /// Whether the model has tensors that were marked for a data file.
  bool has_marks() const { return !placed_.empty(); }
  /// Makes those marks say where the tensors went. Without an offset, a mark means the start of the
  /// file to whoever follows it now that the file is there.
  void complete_marks(ModelProto& model) const;

  /// Whether the output's folder got, or had, the bytes of tensors that were never loaded.
  bool has_copies() const { return !copied_.empty(); }
  /// Lets those tensors find their bytes there, should their own file go.
  void note_copies(ModelProto& model) const;

 private:
  struct Copy {
    size_t index;  // among the external tensors
    TensorProto tensor;
    DataReference place;
  };

  void plan_data_files(const ModelProto& model, const ModelEncoder& encode);
  void keep_weights_private();
  MeteredWriter stage_data_files(uint64_t model_bytes, bool durable);
  void publish_data_files();
  void sync_data_folders();
  void remove_obsolete_files();
  void replace_model();
  void replace_model_and_data();

  std::filesystem::path path_;
  Destination destination_;
  SaveOptions options_;
  DataCensus census_;
  std::optional<DataFiles> data_;
  Pieces model_;
  std::filesystem::perms withheld_ = std::filesystem::perms::none;  // of the model's own file
  Pieces interim_model_;  // names the staged data files; empty if no data file is replaced
  std::vector<std::filesystem::path> obsolete_;
  std::vector<TensorProto> placed_;  // the marked tensors, as they are saved
  std::vector<Copy> copied_;
  std::vector<std::string> warnings_;
};

}  // namespace zonnx::detail
