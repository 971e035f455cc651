#include "proto/unloaded_tensors.h"

#include <algorithm>
#include <functional>

#include "proto/data_names.h"
#include "proto/data_origin.h"
#include "proto/diagnosis.h"

namespace zonnx::detail {
namespace {

namespace fs = std::filesystem;

// The tensors that share a data file.
struct Group {
  const SourceFile* source;
  std::vector<TensorProto*> tensors;
  std::vector<DataReference> references;
  uint64_t extent = 0;  // the least size of their file
};

// An offset that is no number is saved as it came, like any other fault of a model.
DataReference reference_of(const TensorProto& tensor) try {
  return DataReference(tensor);
} catch (const DataRangeError&) {
  DataReference reference{TensorProto()};
  for (const StringStringEntryProto& entry : tensor.external_data) {
    if (entry.key == "location") reference.location = entry.value;
  }
  return reference;
}

std::vector<Group> group_by_file(std::span<TensorProto* const> tensors) {
  std::vector<Group> groups;
  std::map<std::pair<const SourceFile*, std::string>, size_t> numbers;
  Survivors survivors;
  for (TensorProto* tensor : tensors) {
    DataReference reference = reference_of(*tensor);
    reference.source = survivors.file_of(reference);
    const SourceFile* source = reference.source.get();
    const auto [entry, is_new] = numbers.try_emplace({source, reference.location}, groups.size());
    Group& group = is_new ? groups.emplace_back(Group{source}) : groups[entry->second];
    group.tensors.push_back(tensor);
    group.extent = std::max(group.extent, DataRange::of(reference).end);
    group.references.push_back(std::move(reference));
  }
  return groups;
}

bool holds(const DataFolder& folder, const Group& group, const std::vector<Buffer>& bytes) try {
  return std::ranges::equal(read_external_data(group.references, folder, {.map = true}), bytes,
                            os::same_bytes);
} catch (const std::runtime_error&) {
  return false;
}

bool is_in_place(const Group& group, const DataFiles& files) {
  return group.source &&
         os::file_id(files.folder().locate(group.references.front())) == group.source->id;
}

[[noreturn]] void refuse_other_weights(const std::string& fault) {
  throw ValidationError("the saved model would take another model's weights: " + fault);
}

// Tensors that were parsed from bytes do not know their file. One that is laid out otherwise than
// they say is not theirs, unless its size shows that it has just been written for them.
void refuse_misfits(const Group& group, DataFiles& files) {
  const DataReference& first = group.references.front();
  const std::set<DataRange> used = files.ranges_in_use(first);
  if (used.empty()) return;
  const uint64_t size = files.size_at(first);
  if (size == group.extent && size != std::ranges::max(used, {}, &DataRange::end).end) return;
  for (const DataReference& reference : group.references) {
    const DataRange range = DataRange::of(reference);
    if (!used.contains(range) &&
        std::ranges::any_of(used, std::bind_front(&DataRange::overlaps, range))) {
      refuse_other_weights("tensor " + in_quotes(reference.tensor_name) +
                           " was never loaded, and " + in_quotes(first.location) +
                           " holds other tensors there: call load_external_data_for_model first");
    }
  }
}

void refuse_to_lose_weights(const Group& group, DataFiles& files) {
  const DataReference& first = group.references.front();
  if (files.size_at(first) < group.extent && files.replaces_model_without(first)) {
    throw ValidationError("a model that lacks its weights would replace another: tensor " +
                          in_quotes(first.tensor_name) + " was never loaded, and its file " +
                          in_quotes(first.location) +
                          " is missing or cut short: put that beside the output, or save under "
                          "another name");
  }
}

// Whether the caller has put the file here in place of the source, which cannot be read.
bool has_stand_in(const Group& group, DataFiles& files) {
  const SourceFile& source = *group.source;
  const DataReference& first = group.references.front();
  const fs::path original = source.folder.locate(first);
  if (os::file_id(original) == source.id) {  // a link that is not trusted: compared, never copied
    const DataFolder trusted(source.folder.path(), true);
    return holds(files.folder(), group,
                 read_external_data(group.references, trusted, {.map = true}));
  }
  const fs::path found = files.folder().locate(first);
  return source.is_copied_as(found) ||
         (source.may_be_copied_as(found) && !files.is_owned(first, source.loaded));
}

// The bytes of a group, or none if it is to keep the file that it finds beside the saved model.
std::vector<Buffer> missing_bytes(const Group& group, DataFiles& files) {
  const DataReference& first = group.references.front();
  if (!group.source && first.is_as_parsed) {
    refuse_misfits(group, files);
    refuse_to_lose_weights(group, files);
  }
  if (!group.source || is_in_place(group, files)) return {};
  const auto found = os::file_id(files.folder().locate(first));
  try {
    auto bytes = read_external_data(group.references, group.source->folder, {.map = true});
    if (found && holds(files.folder(), group, bytes)) return {};
    if (!group.source->was_overwritten()) return bytes;
    throw ValidationError("the data file " + in_quotes(first.location) +
                          " was written to after the model was loaded: load the model again");
  } catch (const ValidationError& error) {
    const std::string fault = error.what();
    if (found && !has_stand_in(group, files)) refuse_other_weights(fault);
    refuse_to_lose_weights(group, files);
    if (!found) files.warnings.push_back("the saved model lacks its weights: " + fault);
    return {};
  }
}

// A stranger's model must not plant a file such as ".ssh/authorized_keys".
std::string visible_location(const DataReference& reference) {
  const auto is_hidden = [](const fs::path& part) { return os::text_of(part).starts_with('.'); };
  const bool hidden = std::ranges::any_of(reference.relative_path(), is_hidden);
  return hidden ? portable_name(reference.location) : reference.location;
}

}  // namespace

std::optional<DataReference> place_of_copy(const TensorProto& unloaded, const TensorProto& saved) {
  const DataReference before = reference_of(unloaded), after = reference_of(saved);
  const bool is_shifted = before.location == after.location && before.offset != after.offset;
  if (!before.source || after.location.empty() || is_shifted) return std::nullopt;
  return after;
}

bool keep_in_place(std::span<TensorProto* const> unloaded, DataFiles& files) {
  const std::vector<Group> groups = group_by_file(unloaded);
  if (!std::ranges::all_of(groups, [&](const Group& group) { return is_in_place(group, files); }))
    return false;
  for (const Group& group : groups) files.keep(group.references.front(), group.extent);
  return true;
}

std::vector<StatedBytes> bytes_to_bring(std::span<TensorProto* const> unloaded, DataFiles& files) {
  std::vector<StatedBytes> brought;
  for (Group& group : group_by_file(unloaded)) {
    std::vector<Buffer> bytes = missing_bytes(group, files);
    if (bytes.empty()) {
      files.keep(group.references.front(), group.extent);
      continue;
    }
    const std::string location = visible_location(group.references.front());
    const size_t start = brought.size();
    for (size_t i = 0; i < bytes.size(); ++i) {
      group.references[i].location = location;
      brought.push_back({group.tensors[i], std::move(group.references[i]), std::move(bytes[i])});
    }
    std::stable_sort(brought.begin() + start, brought.end(), [](const auto& a, const auto& b) {
      return std::pair(a.place.offset, a.bytes.size()) < std::pair(b.place.offset, b.bytes.size());
    });
  }
  return brought;
}

}  // namespace zonnx::detail
