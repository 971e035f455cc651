// Decides which tensors go into which data files, and where.
#pragma once

#include <deque>
#include <map>

#include "proto/data_census.h"
#include "proto/staged_file.h"

namespace zonnx::detail {

/// Whether the tensor is marked as external and holds bytes that are yet to be written.
inline bool awaits_writing(const TensorProto& tensor) {
  return is_external(tensor) && tensor.raw_data.has_value();
}

class DataLayout {
 public:
  struct Placement {
    TensorProto* tensor;
    uint64_t offset;
    uint64_t length;
  };

  struct File {
    File(std::string location, const std::filesystem::path& path)
        : location(std::move(location)), staged(path) {}

    std::string location;
    StagedFile staged;
    bool replaces = false;
    Pieces pieces;
    uint64_t size = 0;
    std::vector<Placement> placements;
  };

  /// Lays out the tensors that await writing and, for Layout::kExternalData, those that `options`
  /// select. Changes neither the model nor any file.
  DataLayout(ModelProto& model, const DataFolder& folder, std::string model_name,
             const SaveOptions& options, DataCensus& census);

  std::deque<File>& files() { return files_; }

  /// Makes the tensors name the files by their final or their staged names, and drop their bytes.
  void refer_to_final_files();
  void refer_to_staged_files();

  /// The replaced model's shards and staged files that no model in the folder uses any more.
  std::vector<std::filesystem::path> obsolete_files();

 private:
  enum class NamedBy { kCaller, kModel };

  void place_in_one_file_or_shards(std::vector<std::pair<TensorProto*, Buffer>> tensors);
  std::string own_file_name(const TensorProto& tensor);
  File& file_at(const std::string& location, const TensorProto& tensor, NamedBy named_by);
  void keep_bytes_in_use(File& file, const DataReference& reference, NamedBy named_by);
  uint64_t next_offset(uint64_t file_size, uint64_t length) const;
  void place(TensorProto& tensor, Buffer bytes, File& file, uint64_t offset);

  const DataFolder& folder_;
  const SaveOptions& options_;
  DataCensus& census_;
  std::string model_name_;
  std::string location_;
  std::deque<File> files_;
  std::map<std::string, File*> files_by_location_;
  std::map<std::filesystem::path, File*> files_by_path_;
  std::map<std::filesystem::path, std::vector<DataReference>> unloaded_;
  std::map<std::string, size_t> name_uses_;
  Buffer zeros_;
};

/// The location of a model's data when the caller names none.
std::string default_location(const std::string& model_name);

}  // namespace zonnx::detail
