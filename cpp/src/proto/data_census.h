// Which models use the files that a save might replace or remove.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "proto/neighbours.h"
#include "zonnx/io.h"

namespace zonnx::detail {

/// What a caller knows of other models, beyond the binary ones that lie near the output.
struct OtherModels {
  /// The extensions of further formats, in lower case.
  std::set<std::string> extensions;
  /// Reads a model in one of those formats without its external data. Empty if it is no model.
  std::function<ModelProto(const std::filesystem::path&)> load;
  /// Models that count wherever they lie, such as the inputs of a command.
  std::vector<std::filesystem::path> paths;
};

/// Whether the file begins as exporters begin a binary model: an IR version, then another field.
bool starts_like_a_model(const std::filesystem::path& path);

/// Such as "m.onnx", "m.pb" or "m.onnx.bak".
bool is_named_as_binary_model(const std::filesystem::path& path);

/// Such a name, or one that people give to a copy that they put aside, such as "m.bak" or "m".
bool may_be_a_model(const std::filesystem::path& path);

/// A binary model without its external data, or an empty one if the file is something else.
ModelProto load_structure(const std::filesystem::path& path);

struct DataRange {
  uint64_t start;
  uint64_t end;

  static DataRange of(const DataReference& reference) {
    return {reference.offset, reference.offset + reference.length.value_or(0)};
  }
  bool overlaps(const DataRange& other) const { return other.start < end && start < other.end; }
  auto operator<=>(const DataRange&) const = default;
};

using RangesByFile = std::map<std::filesystem::path, std::set<DataRange>>;

/// Where a binary model's tensors lie in its data files. Empty if the model cannot be read.
RangesByFile ranges_used_by(const std::filesystem::path& model);

/// Reads models only when asked, since most saves replace no data file and never ask. Data files
/// are named as in_real_folder() names them.
class DataCensus {
 public:
  /// `output` is the path being saved to. With `in_other_format`, `others.load` reads what is
  /// there.
  DataCensus(const std::filesystem::path& output, OtherModels others, bool in_other_format = false);

  /// The data files of the model that is being replaced.
  const std::set<std::filesystem::path>& old_data();

  /// Another model that uses the file. It may lie in the file's folder or in any above, or reach
  /// the file by a link from a folder that is close by.
  std::optional<std::filesystem::path> user_of(const std::filesystem::path& file);

  /// The same, or else a nearby model or folder that cannot be read and so might hide a user.
  std::optional<std::filesystem::path> possible_user_of(const std::filesystem::path& file);

  /// A quicker search, of the folders from the file's up to the output's.
  std::optional<std::filesystem::path> neighbour_that_names(const std::filesystem::path& file);

 private:
  void scan_nearby(const std::filesystem::path& folder);
  void scan_distant(const std::filesystem::path& folder);
  void scan_from(const std::filesystem::path& file);
  void find_links();
  void count(const std::filesystem::path& model);
  std::set<std::filesystem::path> files_used_by(const std::filesystem::path& model) const;
  bool is_model(const std::filesystem::path& file) const;
  bool is_in_other_format(const std::filesystem::path& model) const;

  std::filesystem::path output_;
  std::filesystem::path replaced_;  // `output_` with its links followed
  OtherModels others_;
  bool in_other_format_;
  std::optional<std::set<std::filesystem::path>> old_data_;
  std::set<std::filesystem::path> nearby_folders_;
  std::set<std::filesystem::path> distant_folders_;
  std::map<std::filesystem::path, std::filesystem::path> users_;
  std::map<std::filesystem::path, Neighbours> neighbours_;             // by folder
  std::multimap<std::filesystem::path, std::filesystem::path> links_;  // by where they lead
  std::optional<std::filesystem::path> unreadable_;
};

}  // namespace zonnx::detail
