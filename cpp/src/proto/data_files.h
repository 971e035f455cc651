// The data files that one save writes: what they are called, and which old ones they outdate.
#pragma once

#include <deque>
#include <map>
#include <set>

#include "proto/data_census.h"
#include "proto/staged_file.h"

namespace zonnx::detail {

/// A data file that is yet to be written.
struct NewDataFile {
  struct Placement {
    TensorProto* tensor;
    uint64_t offset;
    uint64_t length;
  };

  NewDataFile(std::string location, const std::filesystem::path& path)
      : location(std::move(location)), staged(path) {}

  std::string location;
  StagedFile staged;
  bool replaces = false;
  Pieces pieces;
  uint64_t size = 0;
  std::vector<Placement> placements;
};

/// A new file takes the place of another only if that is the replaced model's own, and nothing else
/// needs it. Otherwise it gets the next free name: "m.onnx-v2.data" for "m.onnx.data".
class DataFiles {
 public:
  enum class Name { kDefault, kStated };

  /// `output` is the path being saved to, and `model` the file that it means. `keeps_old_data` is
  /// as in SaveOptions.
  DataFiles(const std::filesystem::path& output, const std::filesystem::path& model,
            DataCensus& census, bool keeps_old_data = false);

  const DataFolder& folder() const { return folder_; }
  std::deque<NewDataFile>& all() { return files_; }
  const std::string& default_location() const { return default_location_; }

  /// Leaves the file at a location as it is, for tensors that stay in its first `extent` bytes.
  /// Call it before at().
  void keep(const DataReference& reference, uint64_t extent);

  /// The file for tensors that want this location. Throws ValidationError if it is not allowed.
  NewDataFile& at(const std::string& location, const TensorProto& tensor, Name name);
  /// A new file that is named after the tensor.
  NewDataFile& for_only(const TensorProto& tensor);

  /// Whether the file at the location is the replaced model's, or any other's. It is not if it was
  /// put there later than that model, which was itself there by `time`.
  bool is_owned(const DataReference& reference, std::filesystem::file_time_type time);

  /// Of the file at the location, or 0 if there is none.
  uint64_t size_at(const DataReference& reference) const;

  /// Whether a model is being replaced that does not need the file at the location.
  bool replaces_model_without(const DataReference& reference);

  /// Where the replaced model, or else another, has its tensors in the file at the location.
  std::set<DataRange> ranges_in_use(const DataReference& reference);

  /// Whether the folder has a file that is not kept, and is named as an old one might be.
  bool has_spare_files() const;

  /// The replaced model's files that nothing needs any more, if a save could have named them.
  std::vector<std::filesystem::path> obsolete(const std::string& location);

  /// Where the outcome differs from what the caller asked for.
  std::vector<std::string> warnings;

 private:
  std::optional<std::string> obstacle_to(const std::string& location,
                                         const std::filesystem::path& path);
  bool is_model(const std::filesystem::path& path) const {
    return os::folded(path) == os::folded(model_);
  }
  bool is_taken(const std::filesystem::path& path) const {
    return taken_.contains(os::folded(path));
  }
  std::filesystem::path path_at(const DataReference& reference) const;
  std::optional<std::filesystem::path> user_of(const std::filesystem::path& path);
  bool is_old_data(const std::filesystem::path& path);
  NewDataFile& add(const std::string& location, const std::filesystem::path& path);

  std::filesystem::path model_;
  std::filesystem::path link_folder_;  // empty unless the output is a link from another folder
  DataFolder folder_;
  DataCensus& census_;
  bool keeps_old_data_;
  std::string default_location_;
  std::deque<NewDataFile> files_;
  std::map<std::string, NewDataFile*> by_wanted_location_;
  std::map<std::filesystem::path, NewDataFile*> by_wanted_path_;  // folded
  std::set<std::filesystem::path> taken_;  // folded: the new files, and those that are kept
  std::map<std::string, size_t> name_uses_;
  std::map<std::filesystem::path, RangesByFile> ranges_;  // by model
  // A kept file is missing or short. The caller may yet make it from the old data, which must stay.
  bool lacks_file_ = false;
};

}  // namespace zonnx::detail
