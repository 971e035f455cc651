#include "proto/data_layout.h"

#include <algorithm>

#include "proto/data_names.h"
#include "proto/diagnosis.h"
#include "zonnx/element_type.h"

namespace zonnx::detail {
namespace {

namespace fs = std::filesystem;

// The standard asks for offsets on pages, so that tensors can be mapped. For small tensors the
// padding would outweigh the data.
constexpr uint64_t kPageSize = 4096;
constexpr uint64_t kSmallestOnPage = 16 * kPageSize;
// The most padding that an offset stated in a model can ask for.
constexpr uint64_t kLargestGap = 64 << 10;

DataReference reference_to(const std::string& location, const TensorProto& tensor) {
  DataReference reference{TensorProto()};
  reference.tensor_name = tensor.name;
  reference.location = location;
  return reference;
}

std::optional<Buffer> bytes_to_move(const TensorUse<TensorProto>& use, const SaveOptions& options) {
  const TensorProto& tensor = *use.tensor;
  const bool eligible = use.role == TensorRole::kInitializer ||
                        (use.role == TensorRole::kAttribute && options.convert_attributes);
  if (options.layout != Layout::kExternalData || !eligible) return std::nullopt;
  const uint64_t size =
      tensor.raw_data.has_value() ? tensor.raw_data.size() : byte_size(tensor).value_or(0);
  if (size < options.size_threshold) return std::nullopt;
  return raw_bytes(tensor);
}

void refer(const DataLayout::Placement& placement, const std::string& location) {
  TensorProto& tensor = *placement.tensor;
  clear_elements(tensor);
  tensor.data_location = TensorProto::EXTERNAL;
  tensor.external_data.clear();
  const auto add = [&](std::string_view key, const std::string& value) {
    StringStringEntryProto& entry = tensor.external_data.add();
    entry.key = key;
    entry.value = value;
  };
  add("location", location);
  add("offset", std::to_string(placement.offset));
  add("length", std::to_string(placement.length));
}

}  // namespace

std::string default_location(const std::string& model_name) {
  return portable_name(model_name) + ".data";
}

DataLayout::DataLayout(ModelProto& model, const DataFolder& folder, std::string model_name,
                       const SaveOptions& options, DataCensus& census)
    : folder_(folder),
      options_(options),
      census_(census),
      model_name_(std::move(model_name)),
      location_(options.location.empty() ? default_location(model_name_) : options.location) {
  std::vector<std::pair<TensorProto*, Buffer>> moving;
  std::vector<TensorProto*> marked;
  std::map<std::string, std::vector<DataReference>> unloaded;
  for (const auto& use : tensors_of(model)) {
    if (is_external(*use.tensor) && !awaits_writing(*use.tensor)) {
      DataReference reference(*use.tensor);
      unloaded[reference.location].push_back(std::move(reference));
    } else if (std::optional<Buffer> bytes = bytes_to_move(use, options)) {
      moving.emplace_back(use.tensor, std::move(*bytes));
    } else if (is_external(*use.tensor)) {
      marked.push_back(use.tensor);
    }
  }
  for (const auto& [location, references] : unloaded) {
    try {
      auto& users = unloaded_[folder_.resolve_for_writing(references.front())];
      users.insert(users.end(), references.begin(), references.end());
    } catch (const std::runtime_error&) {
      // A place that cannot be written is not one that this save could damage.
    }
  }

  for (TensorProto* tensor : marked) {
    const DataReference stated(*tensor);
    File& file = file_at(stated.location, *tensor, NamedBy::kModel);
    const bool fits = stated.offset >= file.size && stated.offset - file.size <= kLargestGap;
    place(*tensor, tensor->raw_data.buffer(), file,
          fits ? stated.offset : next_offset(file.size, tensor->raw_data.size()));
  }
  if (!options.file_per_tensor) {
    place_in_one_file_or_shards(std::move(moving));
    return;
  }
  for (auto& [tensor, bytes] : moving) {
    File& file = file_at(own_file_name(*tensor), *tensor, NamedBy::kCaller);
    place(*tensor, bytes, file, next_offset(file.size, bytes.size()));
  }
}

void DataLayout::place_in_one_file_or_shards(std::vector<std::pair<TensorProto*, Buffer>> tensors) {
  const uint64_t limit = options_.max_shard_bytes;
  size_t shards = 0;
  File* file = nullptr;
  for (auto& [tensor, bytes] : tensors) {
    const auto is_full = [&, size = bytes.size()] {
      return limit && file->size && next_offset(file->size, size) + size > limit;
    };
    while (!file || is_full()) {
      file = &file_at(limit ? numbered_name(location_, ++shards) : location_, *tensor,
                      NamedBy::kCaller);
    }
    place(*tensor, bytes, *file, next_offset(file->size, bytes.size()));
  }
}

// The model chooses this name, so it must not displace a file that is not the model's own.
std::string DataLayout::own_file_name(const TensorProto& tensor) {
  const std::string wanted = portable_name(tensor.name);
  while (true) {
    const size_t uses = name_uses_[lower_case(wanted)]++;
    const std::string name = uses ? numbered_name(wanted, uses) : wanted;
    if (name == model_name_ || files_by_location_.contains(name)) continue;
    const fs::path path = folder_.path() / name;
    if (!fs::exists(fs::symlink_status(path)) || census_.of_old_model().contains(path)) return name;
  }
}

DataLayout::File& DataLayout::file_at(const std::string& location, const TensorProto& tensor,
                                      NamedBy named_by) {
  File*& known = files_by_location_[location];
  if (known) return *known;
  const DataReference reference = reference_to(location, tensor);
  const fs::path path = folder_.resolve_for_writing(reference);
  std::error_code absent;
  const fs::path model = folder_.path() / model_name_;
  if (path == model || fs::equivalent(path, model, absent)) {
    throw ValidationError("the data file " + in_quotes(location) + " is the model's own file");
  }
  File*& file = files_by_path_[path];
  if (!file) {
    file = &files_.emplace_back(location, path);
    file->replaces = fs::exists(path);
    keep_bytes_in_use(*file, reference, named_by);
  }
  return *(known = file);
}

// The new file starts with as much of the old one as is still needed, so that offsets which this
// save cannot change stay right: in other models, and in the caller's copy of this one.
void DataLayout::keep_bytes_in_use(File& file, const DataReference& reference, NamedBy named_by) {
  const fs::path& path = file.staged.target();
  const uint64_t old_size = file.replaces ? fs::file_size(path) : 0;
  uint64_t kept = 0;
  if (const auto users = unloaded_.find(path); users != unloaded_.end()) {
    for (const DataReference& user : users->second) {
      if (!file.replaces) {
        throw ValidationError("tensor " + in_quotes(user.tensor_name) + " was not loaded from " +
                              in_quotes(user.location) +
                              ", which this save would create without it: " +
                              "load the external data first, or choose another location");
      }
      kept = std::max(kept, user.offset + user.length_within(old_size));
    }
  }
  if (old_size == 0) return;
  const DataExtents& others = census_.of_other_models();
  if (const auto extent = others.find(path); extent != others.end())
    kept = std::max(kept, extent->second);
  if (named_by == NamedBy::kModel && !census_.of_old_model().contains(path)) kept = old_size;
  if (kept == 0) return;
  file.pieces.push_back(os::File::open_to_read(folder_.resolve(reference)).map(kept));
  file.size = kept;
}

uint64_t DataLayout::next_offset(uint64_t file_size, uint64_t length) const {
  const uint64_t usual = length >= kSmallestOnPage ? kPageSize : Buffer::kAlignment;
  const uint64_t alignment = options_.alignment ? options_.alignment : usual;
  return (file_size + alignment - 1) / alignment * alignment;
}

void DataLayout::place(TensorProto& tensor, Buffer bytes, File& file, uint64_t offset) {
  while (file.size < offset) {
    if (!zeros_.size()) zeros_ = Buffer::copy_of(std::string(kLargestGap, '\0'));
    file.pieces.push_back(zeros_.slice(zeros_.view().substr(0, offset - file.size)));
    file.size += file.pieces.back().size();
  }
  file.placements.push_back({&tensor, offset, bytes.size()});
  file.size += bytes.size();
  file.pieces.push_back(std::move(bytes));
}

void DataLayout::refer_to_final_files() {
  for (const File& file : files_) {
    for (const Placement& placement : file.placements) refer(placement, file.location);
  }
}

void DataLayout::refer_to_staged_files() {
  for (const File& file : files_) {
    const std::string location =
        file.staged.path().lexically_relative(folder_.path()).generic_string();
    for (const Placement& placement : file.placements) refer(placement, location);
  }
}

std::vector<fs::path> DataLayout::obsolete_files() {
  const auto is_ours = [&](const fs::path& path) {
    const std::string name = path.lexically_relative(folder_.path()).generic_string();
    return StagedFile::is_staging_name(path) ||
           std::ranges::any_of(
               std::array{location_, default_location(model_name_)},
               [&](const auto& base) { return name == base || is_numbered_name(name, base); });
  };
  std::vector<fs::path> obsolete;
  for (const auto& [path, extent] : census_.of_old_model()) {
    if (files_by_path_.contains(path) || unloaded_.contains(path) || !is_ours(path)) continue;
    if (!census_.of_other_models().contains(path)) obsolete.push_back(path);
  }
  return obsolete;
}

}  // namespace zonnx::detail
