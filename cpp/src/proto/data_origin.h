// Where the bytes of a tensor that was never loaded are, so that a save can take them along.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>

#include "proto/os.h"
#include "zonnx/external_data.h"

namespace zonnx::detail {

/// A data file as it was when a model that names it was loaded.
struct SourceFile {
  DataFolder folder;
  std::string location;
  os::FileId id;
  uint64_t size;
  std::filesystem::file_time_type written;
  std::filesystem::file_time_type loaded;

  /// A copy has the same size, and either keeps the time of writing or was made after the load.
  /// A later file in the source's own place is new weights, and no copy.
  bool may_be_copied_as(const std::filesystem::path& other) const;
  /// Whether the other was made after the load, and yet has this one's size and time of writing.
  bool is_copied_as(const std::filesystem::path& other) const;

  /// Whether it was written to since the load, as by `cp`, other than by adding to its end.
  bool was_overwritten() const;

  /// Another process knows the file by its identity, or else by its size and time.
  struct Stamp {
    uint64_t identity;
    uint64_t size;
    int64_t written;
  };
  Stamp stamp() const;
};

/// It hangs on a tensor's "location" entry, and so ends when the entries are made anew.
struct DataOrigin {
  /// As place_of() gave it.
  std::string place;
  /// Null if the model came from bytes, or the file was missing.
  std::shared_ptr<const SourceFile> file = nullptr;
  uint64_t offset = 0;
  /// What the tensor's mark asked for, if a save had to give it another location.
  std::string wanted_location = {};
  /// The file in which the last save left the same bytes, at the same offset if at the same
  /// location.
  std::shared_ptr<const SourceFile> copy = nullptr;
};

/// A tensor whose own file is gone still has the one to which a save copied it.
class Survivors {
 public:
  std::shared_ptr<const SourceFile> file_of(const DataReference& reference);

 private:
  std::map<std::pair<const SourceFile*, const SourceFile*>, bool> needs_copy_;
};

/// The location, offset and length in one text.
std::string place_of(const TensorProto& tensor);

/// Notes that the location came with the model, so that the caller has no bytes to write there.
void record_parsed_location(TensorProto& tensor);

/// Notes that a save put a marked tensor elsewhere than it was marked for.
void record_wanted_location(TensorProto& tensor, const std::string& location);

/// The location that a marked tensor was first marked for. Each save tries that one anew.
std::string wanted_location(const TensorProto& tensor);

/// Notes the origin of each of these tensors whose data file is in the folder. A file that does not
/// fit the `stamp` has replaced theirs.
void record_origins(std::span<TensorProto* const> tensors, const DataFolder& folder,
                    std::optional<SourceFile::Stamp> stamp = {});

struct SavedTensor {
  TensorProto* tensor;
  DataReference place;
};

/// Notes that the folder now has the bytes of these tensors too.
void record_copies(std::span<const SavedTensor> saved, const DataFolder& folder);

}  // namespace zonnx::detail
