// Which file a location means, and whether a model may use it.
#include <algorithm>

#include "proto/data_census.h"
#include "proto/data_names.h"
#include "proto/data_origin.h"
#include "proto/diagnosis.h"
#include "proto/links.h"
#include "zonnx/external_data.h"

namespace zonnx {
namespace {

namespace fs = std::filesystem;
using detail::contains;
using detail::in_quotes;

[[noreturn]] void refuse(const DataReference& reference, const std::string& fault) {
  throw ValidationError("tensor " + in_quotes(reference.tensor_name) + ": its data file " +
                        in_quotes(reference.location) + " " + fault);
}

[[noreturn]] void refuse_link(const DataReference& reference, const std::string& fault) {
  refuse(reference, fault + "; if you trust the model, pass trust_links=True or --trust-links");
}

bool have_same_contents(const fs::path& first, const fs::path& second) {
  const auto contents = [](const fs::path& path) {
    return os::File::open_to_read(path).map(fs::file_size(path));
  };
  return os::same_bytes(contents(first), contents(second));
}

// Whether a linked model and the data beside it were saved after the data beside the link.
bool is_outdated(const fs::path& beside_link, const fs::path& beside_target,
                 const fs::path& model) {
  const fs::file_time_type saved = fs::last_write_time(beside_target);
  return fs::last_write_time(beside_link) < saved && saved <= fs::last_write_time(model);
}

// Whether another model in the folder uses the file up to its end. A save that adds to a shared
// file puts its own weights last.
bool is_taken(const fs::path& file, const fs::path& folder, const fs::path& model) {
  std::error_code ignored;
  for (const fs::directory_entry& other : fs::directory_iterator(folder, ignored)) {
    if (!detail::is_named_as_binary_model(other) || fs::equivalent(other, model, ignored)) continue;
    detail::RangesByFile ranges = detail::ranges_used_by(other);
    for (const detail::DataRange& range : ranges[detail::in_real_folder(file)]) {
      if (range.end >= fs::file_size(file)) return true;
    }
  }
  return false;
}

// A hard link is a way out of the folder that no path shows. The only ones allowed are those that
// a save makes for a moment, and leaves behind if it is killed.
bool has_other_names(const fs::path& file) {
  const uintmax_t links = fs::hard_link_count(file);
  if (links <= 1) return false;
  uintmax_t staged = 0;
  bool named = false;
  for (const fs::path& entry : fs::directory_iterator(file.parent_path())) {
    std::error_code ignored;
    if (!fs::equivalent(entry, file, ignored) || fs::is_symlink(entry)) continue;
    if (detail::is_temporary_name(entry)) {
      ++staged;
    } else {
      named = true;
    }
  }
  return staged + named < links;
}

// Whether it exists is found out, and reported, when a tensor needs it.
fs::path real_folder(const fs::path& folder) {
  std::error_code error;
  const fs::path real = os::weakly_canonical(fs::absolute(folder / ".", error), error);
  if (error) return folder;
  return real.has_filename() ? real : real.parent_path();
}

}  // namespace

fs::path DataReference::relative_path() const {
  std::string name = location;
  if (name.empty()) refuse(*this, "has no name");
  if (name.find('\0') != name.npos) refuse(*this, "has a NUL in its name");
  std::ranges::replace(name, '\\', '/');  // as models saved on Windows have it
  const fs::path path = os::path_of(name);
  if (path.has_root_path() || std::string_view(name).substr(1).starts_with(":/")) {
    refuse(*this, "is an absolute path, but must be relative to the model's folder");
  }
  if (std::ranges::count(path, fs::path(".."))) {
    refuse(*this, "has '..' in its path, but must lie inside the model's folder");
  }
  if (os::kIsWindows) {
    for (const fs::path& part : path) {
      const char* fault = detail::fault_on_windows(os::text_of(part));
      if (fault) refuse(*this, std::string(fault) + " on Windows");
    }
  }
  return path.lexically_normal();
}

DataFolder::DataFolder(const fs::path& folder, bool trust_links)
    : folder_(real_folder(folder)), trust_links_(trust_links) {}

DataFolder DataFolder::of_model(const fs::path& model, bool trust_links) {
  DataFolder folder(model.parent_path(), trust_links);
  folder.model_ = model;
  if (const fs::path real = detail::follow_links(model); real != model) {
    folder.linked_folder_ = real_folder(real.parent_path());
  }
  return folder;
}

fs::path DataFolder::locate(const DataReference& reference) const {
  const fs::path relative = reference.relative_path();
  const fs::path beside_link = folder_ / relative;
  const fs::path beside_target = linked_folder_ / relative;
  std::error_code absent;
  if (linked_folder_.empty() || !fs::is_regular_file(beside_target, absent)) return beside_link;
  if (!fs::is_regular_file(beside_link, absent) || fs::equivalent(beside_link, beside_target)) {
    return beside_target;
  }
  // Writers that put the data beside the link leave the old file beside the model.
  if (!is_outdated(beside_link, beside_target, model_) && !is_taken(beside_link, folder_, model_)) {
    return beside_link;
  }
  if (have_same_contents(beside_link, beside_target)) return beside_target;
  refuse(reference,
         "is both in " + in_quotes(os::text_of(folder_)) + " and, with other contents, in " +
             in_quotes(os::text_of(linked_folder_)) +
             ", where the link to the model leads: move away the one that is not its own");
}

fs::path DataFolder::resolve(const DataReference& reference) const {
  const fs::path file = locate(reference);
  std::error_code error;
  fs::path real = os::canonical(file, error);
  if (error) {
    refuse(reference,
           "cannot be opened in " + in_quotes(os::text_of(folder_)) + ": " + error.message());
  }
  if (!fs::is_regular_file(real)) refuse(reference, "is not a regular file");
  if (!trust_links_) refuse_links(file, real, reference);
  if (const auto& source = reference.source;
      source && source->folder.locate(reference) == file && os::file_id(real) != source->id) {
    refuse(reference, "was replaced after the model was loaded: load the model again");
  }
  if (const auto& copy = reference.copy; copy && copy->location != reference.location &&
                                         copy->folder.locate(reference) == file &&
                                         os::file_id(real) != reference.source->id) {
    refuse(reference, "is another file than it was loaded from: here it was saved in " +
                          in_quotes(copy->location) + ", so load the saved model");
  }
  return real;
}

void DataFolder::refuse_links(const fs::path& file, const fs::path& real,
                              const DataReference& reference) const {
  const auto is_inside = [&](const fs::path& path) {
    return contains(folder_, path) || contains(linked_folder_, path);
  };
  if (!detail::is_cache_link(file) || !is_inside(detail::in_real_folder(file))) {
    if (!is_inside(real)) {
      refuse_link(reference, "leads outside the model's folder through a symbolic link");
    }
    if (linked_folder_.empty() && fs::is_symlink(file))
      refuse_link(reference, "is a symbolic link");
  }
  if (has_other_names(real)) {
    refuse_link(reference, "has several hard links, so it may be a file from elsewhere");
  }
}

fs::path DataFolder::resolve_for_writing(const DataReference& reference) const {
  const fs::path relative = reference.relative_path();
  if (!relative.has_filename() || relative == ".") refuse(reference, "names a folder");
  const fs::path file = detail::in_real_folder(folder_ / relative);
  if (!contains(folder_, file)) {
    refuse(reference, "leads outside the model's folder through a symbolic link");
  }
  return file;
}

}  // namespace zonnx
