#include "proto/data_census.h"

#include <algorithm>

#include "proto/data_names.h"

namespace zonnx::detail {
namespace {

namespace fs = std::filesystem;

// A model or a tensor that cannot be read has nothing left to protect.
template <class Action>
void unless_broken(Action action) {
  try {
    action();
  } catch (const Error&) {
  } catch (const fs::filesystem_error&) {
  }
}

void count_uses(const fs::path& path, const ModelLoader& load, DataExtents& extents) {
  unless_broken([&] {
    if (!fs::is_regular_file(path)) return;
    const ModelProto model = load(path);
    const DataFolder folder = DataFolder::of_model(path);
    std::map<std::string, std::pair<fs::path, uint64_t>> files_and_sizes;
    for (const auto& use : tensors_of(model)) {
      if (!is_external(*use.tensor)) continue;
      unless_broken([&] {
        const DataReference reference(*use.tensor);
        auto& [file, size] = files_and_sizes[reference.location];
        if (file.empty()) {
          const fs::path found = folder.resolve_for_writing(reference);
          size = fs::file_size(found);
          file = found;
        }
        const uint64_t end = reference.offset + reference.length_within(size);
        extents[file] = std::max(extents[file], end);
      });
    }
  });
}

}  // namespace

ModelProto load_structure(const fs::path& path) {
  return load_model(path, {.map = true, .external_data = false});
}

ModelProto load_structure_by_extension(const fs::path& path) {
  const std::string extension = lower_case(path.extension().string());
  return extension == ".onnx" || extension == ".pb" ? load_structure(path) : ModelProto();
}

const DataExtents& DataCensus::of_old_model() {
  if (!old_) count_uses(model_, load_.replaced, old_.emplace());
  return *old_;
}

const DataExtents& DataCensus::of_other_models() {
  if (others_) return *others_;
  others_.emplace();
  std::error_code ignored;
  const fs::path replaced = fs::canonical(model_, ignored);
  for (const fs::path& entry :
       fs::directory_iterator(fs::absolute(model_).parent_path(), ignored)) {
    if (fs::canonical(entry, ignored) != replaced) {
      count_uses(entry, load_.neighbour, *others_);
    }
  }
  return *others_;
}

}  // namespace zonnx::detail
