#include "proto/data_origin.h"

#include <map>

namespace zonnx::detail {

void record_parsed_location(TensorProto& tensor) {
  for (StringStringEntryProto& entry : tensor.external_data) {
    if (entry.key != "location" || entry.data_origin()) continue;
    entry.set_data_origin(std::make_shared<DataOrigin>(DataOrigin{entry.value.str()}));
  }
}

void record_origins(std::span<TensorProto* const> tensors, const DataFolder& folder) {
  std::map<std::string, std::shared_ptr<const SourceFile>> files;
  for (TensorProto* tensor : tensors) {
    record_parsed_location(*tensor);
    try {
      const DataReference reference(*tensor);
      const auto [entry, is_new] = files.try_emplace(reference.location);
      std::shared_ptr<const SourceFile>& file = entry->second;
      if (const auto id = is_new ? os::file_id(folder.locate(reference)) : std::nullopt) {
        file = std::make_shared<SourceFile>(SourceFile{folder, reference.location, *id});
      }
      if (!file) continue;
      for (StringStringEntryProto& entry : tensor->external_data) {
        if (entry.key != "location") continue;
        entry.set_data_origin(
            std::make_shared<DataOrigin>(DataOrigin{reference.location, file, reference.offset}));
      }
    } catch (const ValidationError&) {
      // A reference that makes no sense is an error only for whoever reads the tensor.
    }
  }
}

}  // namespace zonnx::detail
