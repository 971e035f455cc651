#include "proto/data_census.h"

#include <algorithm>
#include <array>
#include <deque>

#include "proto/data_names.h"
#include "proto/links.h"
#include "proto/os.h"
#include "proto/wire.h"

namespace zonnx::detail {
namespace {

namespace fs = std::filesystem;

// No folder says who links to it, so there is only a search, and that must end.
constexpr size_t kMostEntriesSearched = 2000;
// Far from the output, a longer text is more likely a data set than a graph without its weights.
constexpr uintmax_t kLargestDistantText = 4 << 20;

// Every path that a location may mean, whether or not zonnx would agree to read it.
std::set<fs::path> meanings_of(std::string location, const fs::path& model) {
  std::ranges::replace(location, '\\', '/');
  const fs::path relative = os::path_of(location);
  return {in_real_folder(model.parent_path() / relative),
          in_real_folder(follow_links(model).parent_path() / relative)};
}

std::set<fs::path> data_files_of(ModelProto model, const fs::path& path) {
  std::set<std::string> locations;
  for (const TensorProto* tensor : external_tensors_of(model)) {
    for (const StringStringEntryProto& entry : tensor->external_data) {
      if (entry.key == "location") locations.insert(entry.value.str());
    }
  }
  std::set<fs::path> files;
  for (const std::string& location : locations) files.merge(meanings_of(location, path));
  return files;
}

// By where they lead. The nearest folders are searched first.
std::multimap<fs::path, fs::path> links_under(const fs::path& root, const fs::path& skipped) {
  std::multimap<fs::path, fs::path> links;
  size_t seen = 0;
  for (std::deque<fs::path> folders{root}; !folders.empty(); folders.pop_front()) {
    std::error_code ignored;
    for (fs::directory_iterator entry(folders.front(), ignored), end; entry != end;
         entry.increment(ignored)) {
      if (++seen > kMostEntriesSearched) return links;
      if (entry->is_symlink(ignored)) {
        links.emplace(os::canonical(*entry, ignored), *entry);
      } else if (entry->is_directory(ignored) && entry->path() != skipped) {
        folders.push_back(*entry);
      }
    }
  }
  return links;
}

}  // namespace

bool starts_like_a_model(const fs::path& path) {
  const os::File file = os::File::open_to_read(path);
  char head[3];
  if (file.size() < sizeof head) return false;
  file.read_at(0, head, sizeof head);
  constexpr char kIrVersionTag = 1 << 3 | wire::kVarint;
  // producer_name, producer_version, domain, model_version, doc_string, graph, opset_import
  constexpr std::string_view kNextTags = "\x12\x1a\x22\x28\x32\x3a\x42";
  return head[0] == kIrVersionTag && head[1] > 0 && kNextTags.find(head[2]) != kNextTags.npos;
}

bool is_named_as_binary_model(const fs::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".onnx" || extension == ".pb" ||
         (extension_of(path.stem()) == ".onnx" && extension != ".data");
}

bool may_be_a_model(const fs::path& path) {
  constexpr std::array kExtensions{"",      ".bak",  ".backup", ".old",
                                   ".orig", ".copy", ".model",  ".onnx~"};
  return is_named_as_binary_model(path) ||
         std::ranges::find(kExtensions, extension_of(path)) != kExtensions.end();
}

ModelProto load_structure(const fs::path& path) {
  try {
    ModelProto model;
    load_into(model, path, {.map = true});
    return model;
  } catch (const DecodeError&) {
    return {};
  }
}

RangesByFile ranges_used_by(const fs::path& model) try {
  if (!fs::is_regular_file(model)) return {};
  ModelProto structure = load_structure(model);
  std::map<std::string, std::set<DataRange>> by_location;
  for (const TensorProto* tensor : external_tensors_of(structure)) {
    const DataReference reference(*tensor);
    by_location[reference.location].insert(DataRange::of(reference));
  }
  RangesByFile by_file;
  for (const auto& [location, ranges] : by_location) {
    for (const fs::path& file : meanings_of(location, model))
      by_file[file].insert(ranges.begin(), ranges.end());
  }
  return by_file;
} catch (const std::runtime_error&) {
  return {};
}

DataCensus::DataCensus(const fs::path& output, OtherModels others, bool in_other_format)
    : output_(output), others_(std::move(others)), in_other_format_(in_other_format) {}

const std::set<fs::path>& DataCensus::old_data() {
  if (old_data_) return *old_data_;
  old_data_.emplace();
  try {
    const fs::path model = follow_links(output_);
    if (fs::is_regular_file(model) && os::File::open_to_read(model).size() > 0) {
      old_data_ =
          data_files_of(in_other_format_ ? others_.load(output_) : load_structure(model), model);
    }
  } catch (const fs::filesystem_error&) {
    // Then no file is known to be its own, and none will be replaced.
  }
  return *old_data_;
}

std::optional<fs::path> DataCensus::user_of(const fs::path& file) {
  if (replaced_.empty()) {
    replaced_ = in_real_folder(follow_links(output_));
    for (const fs::path& model : others_.paths) count(model);
    scan_nearby(in_real_folder(output_).parent_path());
    find_links();
  }
  scan_from(file);
  for (fs::path target = file; target.has_relative_path(); target = target.parent_path()) {
    while (const auto link = links_.extract(target)) scan_from(link.mapped());
  }
  const auto user = users_.find(file);
  return user == users_.end() ? std::nullopt : std::optional(user->second);
}

std::optional<fs::path> DataCensus::possible_user_of(const fs::path& file) {
  const std::optional<fs::path> user = user_of(file);
  return user ? user : unreadable_;
}

std::optional<fs::path> DataCensus::neighbour_that_names(const fs::path& file) {
  const fs::path replaced = in_real_folder(follow_links(output_));
  const Neighbours::Reader read = [&](const fs::path& other) {
    try {
      if (is_model(other)) return files_used_by(other);
    } catch (const fs::filesystem_error&) {
    }
    return std::set<fs::path>();
  };
  for (fs::path folder = file.parent_path();; folder = folder.parent_path()) {
    const Neighbours& neighbours = neighbours_.try_emplace(folder, folder, read).first->second;
    if (auto user = neighbours.one_that_names(file, replaced)) return user;
    if (folder == replaced.parent_path() || !folder.has_relative_path()) return std::nullopt;
  }
}

void DataCensus::scan_from(const fs::path& file) {
  bool is_nearby = true;
  for (fs::path folder = file; folder.has_relative_path();) {
    folder = folder.parent_path();
    is_nearby ? scan_nearby(folder) : scan_distant(folder);
    is_nearby =
        is_nearby && folder != replaced_.parent_path() && contains(replaced_.parent_path(), folder);
  }
}

void DataCensus::find_links() {
  const fs::path home = replaced_.parent_path();
  links_ = links_under(home, {});
  if (home.parent_path().has_relative_path()) links_.merge(links_under(home.parent_path(), home));
}

void DataCensus::scan_nearby(const fs::path& folder) {
  if (!nearby_folders_.insert(folder).second) return;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    try {
      if (is_model(entry)) count(entry);
    } catch (const fs::filesystem_error&) {
      if (is_named_as_binary_model(entry) || is_in_other_format(entry)) unreadable_ = entry;
    }
  }
  if (error) unreadable_ = folder;
}

// Folders such as /tmp and /home are full of other people's files, which must cost little.
void DataCensus::scan_distant(const fs::path& folder) {
  if (nearby_folders_.contains(folder) || !distant_folders_.insert(folder).second) return;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    try {
      if (is_in_other_format(entry) ? entry.file_size() <= kLargestDistantText
                                    : may_be_a_model(entry) && is_model(entry))
        count(entry);
    } catch (const fs::filesystem_error&) {
    }
  }
}

void DataCensus::count(const fs::path& model) {
  if (!fs::is_regular_file(model) || in_real_folder(follow_links(model)) == replaced_) return;
  for (const fs::path& file : files_used_by(model)) users_.emplace(file, model);
}

std::set<fs::path> DataCensus::files_used_by(const fs::path& model) const {
  const bool is_binary = !is_in_other_format(model) || starts_like_a_model(model);
  std::set<fs::path> files;
  for (fs::path file :
       data_files_of(is_binary ? load_structure(model) : others_.load(model), model)) {
    std::error_code absent;
    while (files.insert(file).second && fs::is_symlink(file, absent)) {
      file = in_real_folder(file.parent_path() / fs::read_symlink(file));
    }
  }
  return files;
}

// A binary one may have any name.
bool DataCensus::is_model(const fs::path& file) const {
  return !is_temporary_name(file) && fs::is_regular_file(file) &&
         (is_named_as_binary_model(file) || is_in_other_format(file) || starts_like_a_model(file));
}

bool DataCensus::is_in_other_format(const fs::path& model) const {
  return others_.extensions.contains(extension_of(model));
}

}  // namespace zonnx::detail
