#include "proto/data_layout.h"

#include "proto/data_names.h"
#include "proto/data_origin.h"
#include "zonnx/element_type.h"

namespace zonnx::detail {
namespace {

// The standard asks for offsets on pages, so that tensors can be mapped. For small tensors the
// padding would outweigh the data.
constexpr uint64_t kPageSize = 4096;
constexpr uint64_t kSmallestOnPage = 16 * kPageSize;
// The most padding that an offset stated in a model can ask for.
constexpr uint64_t kLargestGap = 64 << 10;

using MovingTensors = std::vector<std::pair<TensorProto*, Buffer>>;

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

uint64_t next_offset(const NewDataFile& file, const Buffer& bytes, const SaveOptions& options) {
  const uint64_t usual = bytes.size() >= kSmallestOnPage ? kPageSize : Buffer::kAlignment;
  const uint64_t alignment = options.alignment ? options.alignment : usual;
  return (file.size + alignment - 1) / alignment * alignment;
}

void place(NewDataFile& file, TensorProto& tensor, const Buffer& bytes, uint64_t offset) {
  static const Buffer zeros = Buffer::copy_of(std::string(kLargestGap, '\0'));
  while (file.size < offset) {
    file.pieces.push_back(zeros.slice(zeros.view().substr(0, offset - file.size)));
    file.size += file.pieces.back().size();
  }
  file.placements.push_back({&tensor, offset, bytes.size()});
  file.size += bytes.size();
  file.pieces.push_back(bytes);
}

void place_in_one_file_or_shards(const MovingTensors& tensors, const SaveOptions& options,
                                 DataFiles& files) {
  const bool is_stated = !options.location.empty();
  const std::string& location = is_stated ? options.location : files.default_location();
  const uint64_t limit = options.max_shard_bytes;
  const auto lacks_room = [&](const NewDataFile& file, const Buffer& bytes) {
    return limit && file.size && next_offset(file, bytes, options) + bytes.size() > limit;
  };
  size_t shards = 0;
  NewDataFile* file = nullptr;
  for (const auto& [tensor, bytes] : tensors) {
    while (!file || lacks_room(*file, bytes)) {
      file = &files.at(limit ? numbered_name(location, ++shards) : location, *tensor,
                       is_stated ? DataFiles::Name::kStated : DataFiles::Name::kDefault);
    }
    place(*file, *tensor, bytes, next_offset(*file, bytes, options));
  }
}

// Tied weights name one range, and go on doing so.
bool ties_to_last(const NewDataFile& file, const Buffer& bytes) {
  return !file.placements.empty() && file.pieces.back().data() == bytes.data() &&
         file.pieces.back().size() == bytes.size();
}

}  // namespace

void lay_out(ModelProto& model, const SaveOptions& options, DataFiles& files) {
  std::vector<TensorProto*> unloaded;
  std::vector<StatedBytes> marked;
  MovingTensors moving;
  for (const auto& use : tensors_of(model)) {
    TensorProto& tensor = *use.tensor;
    if (is_external(tensor) && !awaits_writing(tensor)) {
      unloaded.push_back(&tensor);
    } else if (std::optional<Buffer> bytes = bytes_to_move(use, options)) {
      moving.emplace_back(&tensor, std::move(*bytes));
    } else if (is_external(tensor)) {
      marked.push_back({&tensor, DataReference(tensor), tensor.raw_data.buffer()});
      marked.back().place.location = wanted_location(tensor);
    }
  }
  const auto file_for = [&](const StatedBytes& stated) -> NewDataFile& {
    return files.at(stated.place.location, *stated.tensor, DataFiles::Name::kStated);
  };
  for (const StatedBytes& stated : bytes_to_bring(unloaded, files)) {
    if (NewDataFile& file = file_for(stated); ties_to_last(file, stated.bytes)) {
      file.placements.push_back(
          {stated.tensor, file.placements.back().offset, stated.bytes.size()});
    } else {
      append(file, stated, options);
    }
  }
  for (const StatedBytes& stated : marked) append(file_for(stated), stated, options);
  if (!options.file_per_tensor) return place_in_one_file_or_shards(moving, options, files);
  for (const auto& [tensor, bytes] : moving) place(files.for_only(*tensor), *tensor, bytes, 0);
}

void append(NewDataFile& file, const StatedBytes& stated, const SaveOptions& options) {
  const uint64_t offset = stated.place.offset;
  const bool fits = offset >= file.size && offset - file.size <= kLargestGap;
  place(file, *stated.tensor, stated.bytes,
        fits ? offset : next_offset(file, stated.bytes, options));
}

void refer_to(const NewDataFile& file, const std::string& location) {
  for (const NewDataFile::Placement& placement : file.placements) {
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
}

}  // namespace zonnx::detail
