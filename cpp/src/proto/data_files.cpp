#include "proto/data_files.h"

#include <algorithm>

#include "proto/data_names.h"
#include "proto/diagnosis.h"
#include "proto/links.h"

namespace zonnx::detail {
namespace {

namespace fs = std::filesystem;

DataReference reference_to(const std::string& location, const TensorProto& tensor) {
  DataReference reference{TensorProto()};
  reference.tensor_name = tensor.name;
  reference.location = location;
  return reference;
}

bool is_there(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

bool is_made_from(const std::string& name, const std::string& location) {
  return unversioned_name(name) == location || is_numbered_name(unversioned_name(name), location);
}

}  // namespace

DataFiles::DataFiles(const fs::path& output, const fs::path& model, DataCensus& census,
                     bool keeps_old_data)
    : model_(in_real_folder(model)),
      folder_(model_.parent_path()),
      census_(census),
      keeps_old_data_(keeps_old_data),
      default_location_(detail::default_location(os::text_of(model.filename()))) {
  const fs::path output_folder = in_real_folder(output).parent_path();
  if (output_folder != folder_.path()) link_folder_ = output_folder;
}

// Even a location that zonnx would not read, such as an absolute one, means a file to other
// programs.
fs::path DataFiles::path_at(const DataReference& reference) const {
  std::string location = reference.location;
  std::ranges::replace(location, '\\', '/');
  return in_real_folder(folder_.path() / os::path_of(location));
}

uint64_t DataFiles::size_at(const DataReference& reference) const {
  std::error_code absent;
  const uint64_t size = fs::file_size(path_at(reference), absent);
  return absent ? 0 : size;
}

void DataFiles::keep(const DataReference& reference, uint64_t extent) {
  const fs::path path = path_at(reference);
  taken_.insert({os::folded(path), os::folded(in_real_folder(follow_links(path)))});
  lacks_file_ = lacks_file_ || size_at(reference) < extent;
}

NewDataFile& DataFiles::at(const std::string& location, const TensorProto& tensor, Name name) {
  NewDataFile*& known = by_wanted_location_[location];
  if (known) return *known;
  const fs::path wanted = folder_.resolve_for_writing(reference_to(location, tensor));
  NewDataFile*& file = by_wanted_path_[os::folded(wanted)];
  if (file) return *(known = file);

  const std::optional<std::string> obstacle = obstacle_to(location, wanted);
  if (!obstacle) return *(known = file = &add(location, wanted));
  if (name == Name::kStated) {
    const std::string subject = "the data file " + in_quotes(location);
    if (is_model(wanted)) throw ValidationError(subject + " is the model's own file");
    const fs::file_status status = fs::symlink_status(wanted);
    if (fs::exists(status) && !fs::is_regular_file(status) && !is_old_data(wanted)) {
      throw ValidationError(subject + " exists, and is not a regular file");
    }
  }
  for (size_t version = 2; !file; ++version) {
    const std::string other = versioned_name(unversioned_name(location), version);
    const fs::path path = folder_.resolve_for_writing(reference_to(other, tensor));
    if (!obstacle_to(other, path)) file = &add(other, path);
  }
  if (name == Name::kStated || !is_taken(wanted)) {
    warnings.push_back("the weights are in " + in_quotes(file->location) + ", since " +
                       in_quotes(location) + " " + *obstacle);
  }
  return *(known = file);
}

NewDataFile& DataFiles::for_only(const TensorProto& tensor) {
  const std::string wanted = portable_name(tensor.name);
  while (true) {
    const size_t uses = name_uses_[lower_case(wanted)]++;
    const std::string name = uses ? numbered_name(wanted, uses) : wanted;
    const fs::path wanted_path = folder_.path() / os::path_of(name);
    const fs::path path = folder_.path() / os::stored_name(wanted_path);
    if (!obstacle_to(name, path)) return add(name, path);
  }
}

std::optional<std::string> DataFiles::obstacle_to(const std::string& location,
                                                  const fs::path& path) {
  if (is_model(path) || is_taken(path)) return "holds other tensors of this model";
  // Whoever loads the model through the link would find two files of this name.
  const fs::path beside_link = link_folder_ / os::path_of(location);
  if (!link_folder_.empty() && is_there(beside_link) &&
      in_real_folder(follow_links(beside_link)) != path) {
    return "is also the name of a file beside the link to the model";
  }
  if (!is_there(path)) {
    // A model whose data was deleted or renamed must not take the new for its own.
    const bool was_ours = census_.old_data().contains(path);
    const auto user = was_ours ? census_.user_of(path) : census_.neighbour_that_names(path);
    return user ? std::optional("is named by " + in_quotes(os::text_of(*user))) : std::nullopt;
  }
  if (!is_old_data(path)) return "exists, and is not the data of the model being replaced";
  if (lacks_file_) return "may hold the tensors whose file is missing";
  if (const auto user = census_.possible_user_of(path)) {
    return "may be needed by " + in_quotes(os::text_of(*user));
  }
  return std::nullopt;
}

bool DataFiles::is_old_data(const fs::path& path) {
  std::error_code absent;
  if (fs::is_directory(path, absent)) return false;
  if (census_.old_data().contains(path)) return true;
  if (path.parent_path() != folder_.path() || !fs::is_regular_file(model_, absent)) return false;
  const std::string name = os::text_of(path.filename());
  // A save that keeps old data has left such a file behind, and the next must not pile up more.
  if (keeps_old_data_ && name == default_location_)
    return fs::is_regular_file(fs::symlink_status(path));
  // A caller who opened the model's file for writing has erased what it said.
  return fs::file_size(model_, absent) == 0 && is_made_from(name, default_location_);
}

std::optional<fs::path> DataFiles::user_of(const fs::path& path) {
  return census_.old_data().contains(path) ? model_ : census_.user_of(path);
}

bool DataFiles::is_owned(const DataReference& reference, fs::file_time_type time) {
  const fs::path path = in_real_folder(folder_.locate(reference));
  const std::optional<fs::path> user = user_of(path);
  if (!user) return false;
  const fs::file_time_type saved = fs::last_write_time(*user);
  return saved > time || saved >= fs::last_write_time(path);
}

bool DataFiles::replaces_model_without(const DataReference& reference) {
  std::error_code absent;
  return fs::is_regular_file(model_, absent) && fs::file_size(model_, absent) > 0 &&
         !census_.old_data().contains(path_at(reference));
}

std::set<DataRange> DataFiles::ranges_in_use(const DataReference& reference) {
  if (size_at(reference) == 0) return {};
  const fs::path path = path_at(reference);
  const std::optional<fs::path> user = user_of(path);
  if (!user) return {};
  const auto [entry, is_new] = ranges_.try_emplace(*user);
  if (is_new) entry->second = ranges_used_by(*user);
  return entry->second[path];
}

bool DataFiles::has_spare_files() const {
  std::error_code absent;
  return std::ranges::any_of(
      fs::directory_iterator(folder_.path(), absent), [&](const fs::path& path) {
        return !is_taken(path) && (is_temporary_name(path) ||
                                   is_made_from(os::text_of(path.filename()), default_location_));
      });
}

NewDataFile& DataFiles::add(const std::string& location, const fs::path& path) {
  NewDataFile& file = files_.emplace_back(location, path);
  taken_.insert(os::folded(path));
  file.replaces = is_there(path);
  // Private weights stay private under another name, and on leaving the model's own file.
  const auto& old = census_.old_data();
  const auto precedent = std::ranges::find_if(old, [&](const fs::path& other) {
    std::error_code absent;
    return contains(folder_.path(), other) && fs::is_regular_file(other, absent);
  });
  file.staged.take_access_from(precedent != old.end() ? *precedent : model_);
  return file;
}

std::vector<fs::path> DataFiles::obsolete(const std::string& location) {
  if (lacks_file_) return {};
  std::vector<fs::path> obsolete;
  for (const fs::path& path : census_.old_data()) {
    const std::string name = location_of(path, folder_.path());
    if (name.starts_with("../") || is_model(path) || is_taken(path)) continue;
    const bool is_unasked = is_temporary_name(path) || name != unversioned_name(name);
    if (keeps_old_data_ && !is_unasked) continue;
    const bool is_ours = is_temporary_name(path) || is_made_from(name, location) ||
                         is_made_from(name, default_location_) ||
                         by_wanted_location_.contains(unversioned_name(name));
    if (is_ours && is_old_data(path) && !census_.possible_user_of(path)) obsolete.push_back(path);
  }
  return obsolete;
}

}  // namespace zonnx::detail
