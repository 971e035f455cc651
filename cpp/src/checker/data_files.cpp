// An external tensor names bytes that exist, in a file that the model may use.
#include <algorithm>

#include "checker/rules.h"
#include "zonnx/element_type.h"

namespace zonnx::checker {
namespace {

namespace fs = std::filesystem;

constexpr const char* kBadEntry = "external-data-entry-invalid";
constexpr const char* kBadLocation = "external-data-location-invalid";
constexpr const char* kBadRange = "external-data-out-of-range";
constexpr const char* kNoFile = "external-data-file-missing";

// The errors of external_data.h begin by naming the tensor, which the place does already.
std::string cause_of(const ValidationError& error, const TensorProto& tensor) {
  const std::string subject = "tensor " + Words(tensor.name).text + ": ";
  const std::string message = error.what();
  return message.starts_with(subject) ? message.substr(subject.size()) : message;
}

std::optional<uint64_t> usable_size(const TensorProto& tensor, DataReference file,
                                    const Place& place, Run& run) {
  const DataFolder& folder = *run.options.data_folder;
  file.offset = 0;
  file.length = 0;
  try {
    folder.validate(file);
    return fs::file_size(folder.resolve(file));
  } catch (const DataRangeError& error) {
    run.report.add(place, kBadRange, {cause_of(error, tensor)});
  } catch (const ValidationError& error) {
    std::error_code ignored;
    const bool is_there = fs::is_regular_file(folder.path() / file.relative_path(), ignored);
    run.report.add(place, is_there ? kBadLocation : kNoFile, {cause_of(error, tensor)});
  } catch (const fs::filesystem_error& error) {
    run.report.add(
        place, kNoFile,
        {"its data file ", String(file.location), " cannot be opened: ", error.code().message()});
  }
  return std::nullopt;
}

// Each file is looked at once, and a fault of its own is reported at the first tensor in it.
std::optional<uint64_t> file_size(const TensorProto& tensor, const DataReference& reference,
                                  const Place& place, Run& run) {
  const bool is_in_container = !run.options.data_folder && reference.location.starts_with('#');
  if (is_in_container || (run.options.data_folder && !run.options.data_files)) return INT64_MAX;
  const auto [entry, is_new] = run.data_file_sizes.try_emplace(reference.location);
  if (is_new && run.options.data_folder) {
    entry->second = usable_size(tensor, reference, place, run);
  } else if (is_new) {
    run.report.add(place, "external-data-not-loaded",
                   {"it is stored externally, in ", String(reference.location),
                    ", and a model in memory has no folder: check its path, or load its data"});
  }
  return entry->second;
}

}  // namespace

void check_external_data(const TensorProto& tensor, uint64_t needed, const Place& place, Run& run) {
  const auto is_location = [](const auto& entry) { return entry.key == "location"; };
  if (std::ranges::none_of(tensor.external_data, is_location)) {
    return run.report.add(place, kBadEntry, {"it is stored externally, but has no location"});
  }
  const char* code = kBadEntry;  // for whichever step throws
  try {
    DataReference reference(tensor);
    code = kBadLocation;
    if (const fs::path path = reference.relative_path(); path == "." || !path.has_filename()) {
      return run.report.add(place, code,
                            {"its data file ", String(reference.location), " names a folder"});
    }
    code = kBadRange;
    // A segment needs less than the length that its dims imply.
    if (reference.length == byte_size(tensor)) reference.length = needed;
    const std::optional<uint64_t> size = file_size(tensor, reference, place, run);
    if (const uint64_t length = size ? reference.length_within(*size) : needed; length < needed) {
      run.report.add(
          place, code,
          {"its external data is too small: it has ", length, " bytes, and needs ", needed});
    }
  } catch (const ValidationError& error) {
    run.report.add(place, code, {cause_of(error, tensor)});
  }
}

}  // namespace zonnx::checker
