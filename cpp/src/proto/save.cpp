#include "proto/save.h"

#include <algorithm>
#include <stdexcept>

#include "proto/data_names.h"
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

// The size of the tensors that await writing, if there are any.
std::optional<uint64_t> marked_bytes(const ModelProto& model) {
  std::optional<uint64_t> size;
  for (const auto& use : tensors_of(model)) {
    if (awaits_writing(*use.tensor)) size = size.value_or(0) + use.tensor->raw_data.size();
  }
  return size;
}

bool has_old_shards(const fs::path& model) {
  const std::string first = numbered_name(default_location(model.filename().string()), 1);
  std::error_code absent;
  return fs::exists(model.parent_path() / first, absent);
}

}  // namespace

ModelSave::ModelSave(const ModelProto& model, const fs::path& path, SaveOptions options,
                     const ModelFormat& format)
    : path_(path),
      options_(std::move(options)),
      folder_(DataFolder::of_model(path)),
      census_(path, format.load) {
  check(options_);
  if (options_.max_shard_bytes) options_.layout = Layout::kExternalData;
  const Encoder encoder(model);
  const std::optional<uint64_t> marked = marked_bytes(model);
  const bool too_large = encoder.size() - marked.value_or(0) > kProtobufLimit;
  std::error_code absent;
  // Nothing can lie beside a pipe or a device.
  if (options_.layout == Layout::kAutomatic && too_large && !fs::is_other(path, absent)) {
    options_.layout = Layout::kExternalData;
    options_.convert_attributes = true;
  }
  if (options_.layout == Layout::kExternalData || marked || has_old_shards(path)) {
    plan_data_files(model, format);
  } else {
    model_ = format.encode ? format.encode(model) : encoder.pieces();
  }
}

void ModelSave::plan_data_files(const ModelProto& model, const ModelFormat& format) {
  const MessageRef copy = clone(model);
  auto& edited = static_cast<ModelProto&>(*copy);
  const auto encode = [&] {
    return format.encode ? format.encode(edited) : Encoder(edited).pieces();
  };
  layout_.emplace(edited, folder_, path_.filename().string(), options_, census_);
  if (std::ranges::any_of(layout_->files(), &DataLayout::File::replaces)) {
    layout_->refer_to_staged_files();
    interim_model_ = encode();
  }
  layout_->refer_to_final_files();
  model_ = encode();
  obsolete_ = layout_->obsolete_files();
}

void ModelSave::write() {
  if (!layout_) return write_file(path_, model_, options_.progress);
  const Destination destination(path_);
  if (destination.in_place) {
    MeteredWriter writer = stage_data_files(size_of(model_), false);
    publish_data_files();
    return destination.write_in_place(model_, writer);
  }
  if (destination.occupied && !interim_model_.empty()) {
    replace_model_and_data(destination.file);
  } else {
    MeteredWriter writer = stage_data_files(size_of(model_), destination.occupied);
    StagedFile model(destination.file);
    model.write(model_, writer, destination.occupied);
    publish_data_files();
    model.publish();
  }
  std::error_code ignored;
  for (const fs::path& file : obsolete_) fs::remove(file, ignored);
}

void ModelSave::write(const std::function<void(std::span<const Buffer>)>& sink) {
  MeteredWriter writer = stage_data_files(size_of(model_), false);
  publish_data_files();
  writer.write(model_, sink);
}

MeteredWriter ModelSave::stage_data_files(uint64_t model_bytes, bool durable) {
  if (!layout_) return {options_.progress, model_bytes};
  uint64_t total = model_bytes;
  for (const DataLayout::File& file : layout_->files()) total += file.size;
  MeteredWriter writer(options_.progress, total);
  for (DataLayout::File& file : layout_->files())
    file.staged.write(file.pieces, writer, durable || file.replaces);
  return writer;
}

void ModelSave::publish_data_files() {
  if (!layout_) return;
  for (DataLayout::File& file : layout_->files()) file.staged.publish();
}

// Whichever of a model and its data is renamed first, a crash right then leaves a mismatched pair.
// So the switch is one rename, to a model that names the staged data. The final names come after,
// while nothing depends on them.
void ModelSave::replace_model_and_data(const fs::path& model_file) {
  MeteredWriter writer = stage_data_files(size_of(interim_model_) + size_of(model_), true);
  StagedFile interim(model_file);
  interim.write(interim_model_, writer, true);
  StagedFile model(model_file);
  model.write(model_, writer, true);
  const fs::path model_folder = fs::absolute(model_file).parent_path();

  interim.publish();
  for (DataLayout::File& file : layout_->files()) file.staged.keep(true);
  os::sync_folder(model_folder);
  for (DataLayout::File& file : layout_->files()) file.staged.publish_twin();
  os::sync_folder(folder_.path());
  model.publish();
  os::sync_folder(model_folder);
  for (DataLayout::File& file : layout_->files()) file.staged.keep(false);
  layout_.reset();
}

}  // namespace detail

void save_model(const ModelProto& model, const fs::path& path, const SaveOptions& options) {
  detail::ModelSave(model, path, options).write();
}

void save_message(const Message& message, const fs::path& path) {
  detail::write_file(path, Encoder(message).pieces(), {});
}

void write_external_data(ModelProto& model, const DataFolder& folder) {
  // With no model being replaced, every old byte is kept.
  detail::DataCensus census(folder.path() / "", {});
  const SaveOptions options{.layout = Layout::kOneFile};
  detail::DataLayout layout(model, folder, "", options, census);
  detail::MeteredWriter writer(options.progress, 0);
  for (auto& file : layout.files()) file.staged.write(file.pieces, writer, file.replaces);
  for (auto& file : layout.files()) file.staged.publish();
  layout.refer_to_final_files();
}

}  // namespace zonnx
