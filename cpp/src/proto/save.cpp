#include "proto/save.h"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "proto/data_layout.h"
#include "proto/data_names.h"
#include "proto/data_origin.h"
#include "proto/links.h"
#include "proto/overwrites.h"
#include "proto/unloaded_tensors.h"
#include "zonnx/codec.h"

namespace zonnx {

namespace fs = std::filesystem;

namespace detail {
namespace {

constexpr uint64_t kLargestAlignment = 1 << 30;

void check(const SaveOptions& options) {
  if (options.alignment > kLargestAlignment)
    throw std::invalid_argument("alignment must be at most 1 GiB");
  if (options.max_shard_bytes && (options.layout == Layout::kOneFile || options.file_per_tensor)) {
    throw std::invalid_argument(
        "max_shard_bytes needs external data, and not a file for each tensor");
  }
}

uint64_t bytes_held_by(std::span<TensorProto* const> tensors) {
  uint64_t size = 0;
  for (const TensorProto* tensor : tensors) size += tensor->raw_data.size();
  return size;
}

std::vector<TensorProto*> marked_tensors_of(ModelProto& model) {
  std::vector<TensorProto*> tensors = external_tensors_of(model);
  std::erase_if(tensors, [](const TensorProto* tensor) { return !awaits_writing(*tensor); });
  return tensors;
}

bool has_default_data_file(const fs::path& model) {
  const std::string whole = default_location(os::text_of(model.filename()));
  return std::ranges::any_of(std::array{whole, versioned_name(whole, 2), numbered_name(whole, 1)},
                             [&](const auto& name) {
                               std::error_code absent;
                               return fs::exists(model.parent_path() / os::path_of(name), absent);
                             });
}

}  // namespace

ModelSave::ModelSave(const ModelProto& model, const fs::path& path, SaveOptions options,
                     const ModelEncoder& encode, const OtherModels& others)
    : path_(path),
      destination_(path),
      options_(std::move(options)),
      census_(path, others, encode != nullptr) {
  check(options_);
  check_output(model, path, others);
  if (options_.max_shard_bytes) options_.layout = Layout::kExternalData;
  const Encoder encoder(model);
  const auto external = external_tensors_of(const_cast<ModelProto&>(model));  // only to read them
  const bool too_large = encoder.size() - bytes_held_by(external) > kProtobufLimit;
  if (options_.layout == Layout::kAutomatic && too_large && !destination_.is_stream) {
    options_.layout = Layout::kExternalData;
    options_.convert_attributes = true;
  }
  if (destination_.is_stream && options_.layout == Layout::kExternalData) {
    throw std::invalid_argument("external data needs a folder, and '" + os::text_of(path) +
                                "' is a stream");
  }
  const bool moves_weights = options_.layout == Layout::kExternalData ||
                             std::ranges::any_of(external, [](const TensorProto* tensor) {
                               return awaits_writing(*tensor);
                             });
  if (!destination_.is_stream &&
      (moves_weights || !external.empty() || has_default_data_file(destination_.file))) {
    DataFiles& data = data_.emplace(path_, destination_.file, census_, options_.keep_old_data);
    if (moves_weights || !keep_in_place(external, data)) {
      plan_data_files(model, encode);
      return;
    }
    if (data.has_spare_files()) obsolete_ = data.obsolete(options_.location);
  }
  model_ = encode ? encode(model) : encoder.pieces();
  if (external.empty()) keep_weights_private();
}

// A model's file that grows may be taking in the weights of a data file that fewer could read.
void ModelSave::keep_weights_private() {
  std::error_code absent;
  if (!destination_.occupied || size_of(model_) <= fs::file_size(destination_.file, absent)) return;
  for (const fs::path& data : census_.old_data()) {
    const fs::perms denied = ~fs::status(data, absent).permissions();
    withheld_ |= denied & (fs::perms::group_read | fs::perms::others_read);
  }
}

void ModelSave::plan_data_files(const ModelProto& model, const ModelEncoder& encode) {
  const MessageRef copy = clone(model);
  auto& edited = static_cast<ModelProto&>(*copy);
  const auto encode_edited = [&] { return encode ? encode(edited) : Encoder(edited).pieces(); };
  DataFiles& data = *data_;
  const std::vector<TensorProto*> marked = marked_tensors_of(edited);
  const std::vector<TensorProto*> external = external_tensors_of(edited);
  lay_out(edited, options_, data);
  if (destination_.occupied && std::ranges::any_of(data.all(), &NewDataFile::replaces)) {
    for (const NewDataFile& file : data.all()) {
      refer_to(file, location_of(file.staged.path(), data.folder().path()));
    }
    interim_model_ = encode_edited();
  }
  for (const NewDataFile& file : data.all()) refer_to(file, file.location);
  model_ = encode_edited();
  for (const TensorProto* tensor : marked) placed_.push_back(*tensor);
  const auto given = external_tensors_of(const_cast<ModelProto&>(model));  // only to read them
  for (size_t i = 0; i < given.size(); ++i) {
    if (awaits_writing(*given[i])) continue;
    if (const auto place = place_of_copy(*given[i], *external[i]))
      copied_.push_back({i, *given[i], *place});
  }
  obsolete_ = data.obsolete(options_.location);
  warnings_ = std::move(data.warnings);
}

void ModelSave::complete_marks(ModelProto& model) const {
  const std::vector<TensorProto*> marked = marked_tensors_of(model);
  if (marked.size() != placed_.size()) return;  // another thread has changed the model
  for (size_t i = 0; i < marked.size(); ++i) {
    const std::string wanted = wanted_location(*marked[i]);
    marked[i]->external_data = placed_[i].external_data;
    record_wanted_location(*marked[i], wanted);
  }
}

void ModelSave::note_copies(ModelProto& model) const {
  const std::vector<TensorProto*> external = external_tensors_of(model);
  std::vector<SavedTensor> saved;
  for (const auto& [index, tensor, place] : copied_) {
    // Another thread may have changed the model.
    if (index < external.size() && *external[index] == tensor)
      saved.push_back({external[index], place});
  }
  record_copies(saved, DataFolder(in_real_folder(destination_.file).parent_path()));
}

void ModelSave::write() {
  if (!data_) return write_file(path_, model_, options_.progress, withheld_);
  if (destination_.in_place) {
    MeteredWriter writer = stage_data_files(size_of(model_), false);
    publish_data_files();
    return destination_.write_in_place(model_, writer);
  }
  interim_model_.empty() ? replace_model() : replace_model_and_data();
}

void ModelSave::write(const std::function<void(std::span<const Buffer>)>& sink) {
  MeteredWriter writer = stage_data_files(size_of(model_), false);
  publish_data_files();
  writer.write(model_, sink);
}

MeteredWriter ModelSave::stage_data_files(uint64_t model_bytes, bool durable) {
  if (!data_) return {options_.progress, model_bytes};
  uint64_t total = model_bytes;
  for (const NewDataFile& file : data_->all()) total += file.size;
  MeteredWriter writer(options_.progress, total);
  const bool has_folder = fs::is_directory(data_->folder().path());
  for (NewDataFile& file : data_->all()) {
    if (has_folder) fs::create_directories(file.staged.path().parent_path());
    file.staged.write(file.pieces, writer, durable || file.replaces);
  }
  return writer;
}

void ModelSave::publish_data_files() {
  if (!data_) return;
  for (NewDataFile& file : data_->all()) file.staged.publish();
}

void ModelSave::sync_data_folders() {
  std::set<fs::path> folders;
  for (const NewDataFile& file : data_->all()) folders.insert(file.staged.path().parent_path());
  for (const fs::path& folder : folders) os::sync_folder(folder);
}

void ModelSave::remove_obsolete_files() {
  for (const fs::path& file : obsolete_) os::remove(file);
}

// After a power cut, renames may have reached the disk in any order unless they were synced.
void ModelSave::replace_model() {
  MeteredWriter writer = stage_data_files(size_of(model_), destination_.occupied);
  StagedFile model(destination_.file);
  model.withhold(withheld_);
  model.write(model_, writer, destination_.occupied);

  const os::FolderLock lock(data_->folder().path());
  publish_data_files();
  if (destination_.occupied) sync_data_folders();
  model.publish();
  if (!obsolete_.empty()) os::sync_folder(data_->folder().path());
  remove_obsolete_files();
}

// Whichever of a model and its data is renamed first, a crash right then leaves a mismatched pair.
// So the switch is one rename, to a model that names the staged data. The final names come after,
// while nothing depends on them.
void ModelSave::replace_model_and_data() {
  MeteredWriter writer = stage_data_files(size_of(interim_model_) + size_of(model_), true);
  StagedFile interim(destination_.file);
  interim.write(interim_model_, writer, true);
  StagedFile model(destination_.file);
  model.write(model_, writer, true);
  sync_data_folders();

  const os::FolderLock lock(data_->folder().path());
  interim.publish();
  for (NewDataFile& file : data_->all()) file.staged.keep(true);
  os::sync_folder(data_->folder().path());
  for (NewDataFile& file : data_->all()) file.staged.publish_twin();
  sync_data_folders();
  model.publish();
  os::sync_folder(data_->folder().path());
  for (NewDataFile& file : data_->all()) file.staged.keep(false);
  data_.reset();
  remove_obsolete_files();
}

}  // namespace detail

std::vector<std::string> save_model(const ModelProto& model, const fs::path& path,
                                    const SaveOptions& options) {
  detail::ModelSave save(model, path, options);
  save.write();
  return save.warnings();
}

void save_message(const Message& message, const fs::path& path) {
  detail::check_output(message, path, {});
  detail::write_file(path, Encoder(message).pieces(), {});
}

}  // namespace zonnx
