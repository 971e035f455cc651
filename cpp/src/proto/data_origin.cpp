#include "proto/data_origin.h"

#include <map>

namespace zonnx::detail {
namespace {

namespace fs = std::filesystem;

// File systems read a clock that lags by up to one tick of the scheduler.
constexpr std::chrono::milliseconds kClockLag{20};

std::shared_ptr<const SourceFile> source_of(const DataReference& reference,
                                            const DataFolder& folder) {
  const fs::path path = folder.locate(reference);
  const auto id = os::file_id(path);
  std::error_code ignored;
  if (!id) return nullptr;
  return std::make_shared<SourceFile>(
      SourceFile{folder, reference.location, *id, fs::file_size(path, ignored),
                 fs::last_write_time(path, ignored), fs::file_time_type::clock::now()});
}

}  // namespace

bool SourceFile::may_be_copied_as(const fs::path& other) const {
  std::error_code ignored;
  const fs::file_time_type time = fs::last_write_time(other, ignored);
  const bool is_later_copy = time > loaded - kClockLag &&
                             !fs::equivalent(other, folder.path() / os::path_of(location), ignored);
  return fs::file_size(other, ignored) == size && (time == written || is_later_copy);
}

std::string place_of(const TensorProto& tensor) {
  std::string place;
  for (const StringStringEntryProto& entry : tensor.external_data) {
    if (entry.key == "location" || entry.key == "offset" || entry.key == "length")
      place.append(entry.value).push_back('\0');
  }
  return place;
}

void record_parsed_location(TensorProto& tensor) {
  for (StringStringEntryProto& entry : tensor.external_data) {
    if (entry.key != "location" || entry.data_origin()) continue;
    entry.set_data_origin(std::make_shared<DataOrigin>(DataOrigin{place_of(tensor)}));
  }
}

void record_wanted_location(TensorProto& tensor, const std::string& location) {
  for (StringStringEntryProto& entry : tensor.external_data) {
    if (entry.key != "location" || entry.value == location) continue;
    entry.set_data_origin(std::make_shared<DataOrigin>(
        DataOrigin{.place = place_of(tensor), .wanted_location = location}));
  }
}

std::string wanted_location(const TensorProto& tensor) {
  for (const StringStringEntryProto& entry : tensor.external_data) {
    const DataOrigin* origin = entry.data_origin();
    if (origin && !origin->wanted_location.empty() && origin->place == place_of(tensor))
      return origin->wanted_location;
  }
  return DataReference(tensor).location;
}

void record_origins(std::span<TensorProto* const> tensors, const DataFolder& folder) {
  std::map<std::string, std::shared_ptr<const SourceFile>> files;
  for (TensorProto* tensor : tensors) {
    record_parsed_location(*tensor);
    try {
      const DataReference reference(*tensor);
      const auto [entry, is_new] = files.try_emplace(reference.location);
      std::shared_ptr<const SourceFile>& file = entry->second;
      if (is_new) file = source_of(reference, folder);
      if (!file) continue;
      for (StringStringEntryProto& entry : tensor->external_data) {
        if (entry.key != "location") continue;
        entry.set_data_origin(
            std::make_shared<DataOrigin>(DataOrigin{place_of(*tensor), file, reference.offset}));
      }
    } catch (const ValidationError&) {
      // A reference that makes no sense is an error only for whoever reads the tensor.
    }
  }
}

}  // namespace zonnx::detail
