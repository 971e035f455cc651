// Which file a location means, and whether a model may use it.
#include <algorithm>

#include "proto/diagnosis.h"
#include "proto/staged_file.h"
#include "zonnx/external_data.h"

namespace zonnx {
namespace {

namespace fs = std::filesystem;
using detail::in_quotes;

[[noreturn]] void refuse(const DataReference& reference, const std::string& fault) {
  throw ValidationError("tensor " + in_quotes(reference.tensor_name) + ": its data file " +
                        in_quotes(reference.location) + " " + fault);
}

bool contains(const fs::path& folder, const fs::path& path) {
  return !folder.empty() && std::ranges::mismatch(folder, path).in1 == folder.end();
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
    if (detail::StagedFile::is_staging_name(entry)) {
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
  const fs::path real = fs::canonical(folder.empty() ? "." : folder, error);
  return error ? folder : real;
}

}  // namespace

fs::path DataReference::relative_path() const {
  std::string name = location;
  if (name.empty()) refuse(*this, "has no name");
  if (name.find('\0') != name.npos) refuse(*this, "has a NUL in its name");
  std::ranges::replace(name, '\\', '/');  // as models saved on Windows have it
  const fs::path path(name);
  if (path.has_root_path() || std::string_view(name).substr(1).starts_with(":/")) {
    refuse(*this, "is an absolute path, but must be relative to the model's folder");
  }
  if (std::ranges::count(path, fs::path(".."))) {
    refuse(*this, "has '..' in its path, but must lie inside the model's folder");
  }
  return path.lexically_normal();
}

DataFolder::DataFolder(const fs::path& folder) : folder_(real_folder(folder)) {}

DataFolder DataFolder::of_model(const fs::path& model) {
  DataFolder folder(model.parent_path());
  std::error_code error;
  if (fs::is_symlink(model, error))
    folder.linked_folder_ = fs::canonical(model, error).parent_path();
  return folder;
}

fs::path DataFolder::follow(const fs::path& file, const DataReference& reference) const {
  std::error_code error;
  if (linked_folder_.empty() && fs::is_symlink(file, error)) {
    refuse(reference, "is a symbolic link, which is followed only if the model's file is one too");
  }
  fs::path real = fs::canonical(file, error);
  if (error)
    refuse(reference,
           "cannot be opened in " + in_quotes(folder_.string()) + ": " + error.message());
  if (!contains(folder_, real) && !contains(linked_folder_, real)) {
    refuse(reference, "leads outside the model's folder through a symbolic link");
  }
  if (!fs::is_regular_file(real)) refuse(reference, "is not a regular file");
  return real;
}

fs::path DataFolder::resolve(const DataReference& reference) const {
  const fs::path relative = reference.relative_path();
  std::error_code ignored;
  const bool beside_target = !linked_folder_.empty() && !fs::exists(folder_ / relative, ignored) &&
                             fs::exists(linked_folder_ / relative, ignored);
  fs::path real = follow((beside_target ? linked_folder_ : folder_) / relative, reference);
  if (has_other_names(real)) {
    refuse(reference,
           "has several hard links, so it may be a file from elsewhere: copy it instead");
  }
  return real;
}

fs::path DataFolder::resolve_for_writing(const DataReference& reference) const {
  const fs::path relative = reference.relative_path();
  if (!relative.has_filename()) refuse(reference, "names a folder");
  const fs::path file = fs::canonical((folder_ / relative).parent_path()) / relative.filename();
  if (!contains(folder_, file)) {
    refuse(reference, "leads outside the model's folder through a symbolic link");
  }
  if (fs::exists(fs::symlink_status(file))) follow(file, reference);
  return file;
}

}  // namespace zonnx
