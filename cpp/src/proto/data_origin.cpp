#include "proto/data_origin.h"

#include <algorithm>
#include <map>

namespace zonnx::detail {
namespace {

namespace fs = std::filesystem;

// File systems read a clock that lags by up to one tick of the scheduler.
constexpr std::chrono::milliseconds kClockLag{20};

std::shared_ptr<SourceFile> source_of(const DataReference& reference, const DataFolder& folder) {
  const fs::path path = folder.locate(reference);
  const auto id = os::file_id(path);
  std::error_code ignored;
  if (!id) return nullptr;
  return std::make_shared<SourceFile>(
      SourceFile{folder, reference.location, *id, fs::file_size(path, ignored),
                 fs::last_write_time(path, ignored), fs::file_time_type::clock::now()});
}

fs::file_time_type as_file_time(int64_t nanoseconds) {
  const auto age =
      std::chrono::system_clock::now().time_since_epoch() - std::chrono::nanoseconds(nanoseconds);
  return fs::file_time_type::clock::now() -
         std::chrono::duration_cast<fs::file_time_type::duration>(age);
}

// Archives and reproducible builds give many files one time, in whole seconds.
bool tells_files_apart(fs::file_time_type time) {
  return time != std::chrono::floor<std::chrono::seconds>(time);
}

// If the file is gone or replaced, the result says what it was, and is no file that exists.
std::shared_ptr<SourceFile> source_of(const DataReference& reference, const DataFolder& folder,
                                      const SourceFile::Stamp& stamp) {
  const fs::file_time_type written{fs::file_time_type::duration(stamp.written)};
  const auto file = source_of(reference, folder);
  const bool is_same =
      file &&
      (file->stamp().identity == stamp.identity ||
       (file->size == stamp.size && file->written == written && tells_files_apart(written)));
  return std::make_shared<SourceFile>(SourceFile{folder, reference.location,
                                                 is_same ? file->id : os::FileId{}, stamp.size,
                                                 written, fs::file_time_type::clock::now()});
}

}  // namespace

std::shared_ptr<const SourceFile> Survivors::file_of(const DataReference& reference) {
  const auto &source = reference.source, &copy = reference.copy;
  if (!copy || copy->location != reference.location) return source;
  const auto [entry, is_new] = needs_copy_.try_emplace({source.get(), copy.get()});
  if (is_new && os::file_id(source->folder.locate(reference)) != source->id) {
    const auto now = source_of(reference, copy->folder);
    entry->second =
        now && now->id == copy->id && now->size == copy->size && now->written == copy->written;
  }
  return entry->second ? copy : source;
}

SourceFile::Stamp SourceFile::stamp() const {
  return {id.number ^ static_cast<uint64_t>(id.created), size,
          static_cast<int64_t>(written.time_since_epoch().count())};
}

bool SourceFile::was_overwritten() const {
  DataReference reference{TensorProto()};
  reference.location = location;
  const auto now = source_of(reference, folder);
  return now && now->id == id && now->written != written && now->size <= size;
}

bool SourceFile::is_copied_as(const fs::path& other) const {
  const auto changed = os::time_of_change(other);
  std::error_code ignored;
  return changed && tells_files_apart(written) && fs::file_size(other, ignored) == size &&
         fs::last_write_time(other, ignored) == written &&
         as_file_time(*changed) > std::max(loaded - kClockLag, written + kClockLag);
}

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

void record_origins(std::span<TensorProto* const> tensors, const DataFolder& folder,
                    std::optional<SourceFile::Stamp> stamp) {
  std::map<std::string, std::shared_ptr<SourceFile>> files;
  for (TensorProto* tensor : tensors) {
    record_parsed_location(*tensor);
    try {
      const DataReference reference(*tensor);
      const auto [entry, is_new] = files.try_emplace(reference.location);
      std::shared_ptr<SourceFile>& file = entry->second;
      if (is_new)
        file = stamp ? source_of(reference, folder, *stamp) : source_of(reference, folder);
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

void record_copies(std::span<const SavedTensor> saved, const DataFolder& folder) {
  std::map<std::string, std::shared_ptr<SourceFile>> files;
  for (const auto& [tensor, place] : saved) {
    const auto [known, is_new] = files.try_emplace(place.location);
    if (is_new) known->second = source_of(place, folder);
    for (StringStringEntryProto& entry : tensor->external_data) {
      if (!entry.data_origin() || !known->second) continue;
      auto origin = std::make_shared<DataOrigin>(*entry.data_origin());
      origin->copy = known->second;
      entry.set_data_origin(std::move(origin));
    }
  }
}

}  // namespace zonnx::detail
