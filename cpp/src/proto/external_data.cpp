// Reads the bytes of external tensors.
#include "zonnx/external_data.h"

#include <algorithm>
#include <charconv>
#include <deque>
#include <map>

#include "proto/data_origin.h"
#include "proto/diagnosis.h"
#include "proto/payload_reader.h"
#include "zonnx/element_type.h"

namespace zonnx {
namespace {

using detail::in_quotes;

// A model may have more data files than a process may have descriptors.
constexpr size_t kMostOpenFiles = 16;

uint64_t parse_size(const StringStringEntryProto& entry, const TensorProto& tensor) {
  std::string_view digits = entry.value;
  digits.remove_prefix(std::min(digits.find_first_not_of(" +"), digits.size()));
  digits = digits.substr(0, digits.find_last_not_of(' ') + 1);
  uint64_t size = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), size);
  if (error != std::errc() || end != digits.data() + digits.size()) {
    throw DataRangeError("tensor " + in_quotes(tensor.name) + ": the " + entry.key.str() +
                         " of its external data must be a non-negative 64-bit integer, not " +
                         in_quotes(entry.value));
  }
  return size;
}

class DataFile {
 public:
  DataFile(const DataFolder& folder, const DataReference& reference)
      : file(os::File::open_to_read(folder.resolve(reference))), size(file.size()) {
    constexpr size_t kLargestLfsPointer = 1024;
    if (size > kLargestLfsPointer) return;
    std::string contents(size, '\0');
    file.read_at(0, contents.data(), size);
    if (detail::is_lfs_pointer(contents)) {
      throw DataRangeError("the data file " + in_quotes(reference.location) +
                           " is a Git LFS pointer, not the data: run `git lfs pull`");
    }
  }

  const os::File file;
  const uint64_t size;
};

using Indices = std::vector<size_t>;

// Fills in `payloads` for the references into a few files, given as one list of indices for each.
void read_files(std::span<const Indices> files, std::span<const DataReference> references,
                const DataFolder& folder, const ReadOptions& options, std::span<Buffer> payloads) {
  // Tied weights name the same range, which is read once.
  using Ranges = std::map<std::pair<uint64_t, uint64_t>, Indices>;
  std::deque<DataFile> open_files;
  std::vector<Ranges> ranges;
  size_t total = 0;
  size_t count = 0;
  for (const Indices& indices : files) {
    const DataFile& data = open_files.emplace_back(folder, references[indices.front()]);
    Ranges& own = ranges.emplace_back();
    for (const size_t index : indices) {
      const uint64_t length = references[index].length_within(data.size);
      Indices& users = own[{references[index].offset, length}];
      if (users.empty()) total += length;
      if (total > INT64_MAX) throw std::bad_alloc();
      users.push_back(index);
    }
    count += own.size();
  }
  detail::PayloadReader reader(total, count);
  for (size_t i = 0; i < files.size(); ++i) {
    const DataFile& data = open_files[i];
    const Buffer map = options.map ? data.file.map(data.size) : Buffer();
    for (const auto& [range, users] : ranges[i]) {
      const auto [offset, length] = range;
      const Buffer bytes = options.map ? map.slice(map.view().substr(offset, length))
                                       : reader.request(data.file, offset, length);
      for (const size_t index : users) payloads[index] = bytes;
    }
  }
  reader.read(options.threads);
}

}  // namespace

DataReference::DataReference(const TensorProto& tensor) : tensor_name(tensor.name) {
  for (const StringStringEntryProto& entry : tensor.external_data) {
    if (entry.key == "location") location = entry.value;
    if (entry.key == "offset") offset = parse_size(entry, tensor);
    if (entry.key == "length") length = parse_size(entry, tensor);
  }
  for (const StringStringEntryProto& entry : tensor.external_data) {
    const detail::DataOrigin* origin = entry.data_origin();
    if (!origin) continue;
    is_as_parsed = origin->place == detail::place_of(tensor);
    if (origin->file && origin->file->location == location && origin->offset == offset) {
      source = origin->file;
      copy = origin->copy;
    }
  }
  // Some exporters write a length of 0 for none, and onnxruntime reads it so.
  if (length.value_or(0) == 0) {
    if (const std::optional<uint64_t> demanded = byte_size(tensor)) length = demanded;
  }
}

uint64_t DataReference::length_within(uint64_t file_size) const {
  if (offset <= file_size && length.value_or(0) <= file_size - offset) {
    return length.value_or(file_size - offset);
  }
  const std::string fault =
      offset > file_size
          ? "offset " + std::to_string(offset) + " exceeds file size " + std::to_string(file_size)
          : "length " + std::to_string(*length) + " exceeds available data (" +
                std::to_string(file_size - offset) + " bytes from offset " +
                std::to_string(offset) + ")";
  throw DataRangeError("tensor " + in_quotes(tensor_name) + ": " + fault + " in " +
                       in_quotes(location) + ", which is truncated or belongs to another model");
}

void DataFolder::validate(const DataReference& reference) const {
  reference.length_within(DataFile(*this, reference).size);
}

std::vector<Buffer> read_external_data(std::span<const DataReference> references,
                                       const DataFolder& folder, const ReadOptions& options) {
  std::map<std::string_view, size_t> file_numbers;
  std::vector<Indices> files;
  for (size_t index = 0; index < references.size(); ++index) {
    const auto [entry, is_new] = file_numbers.emplace(references[index].location, files.size());
    if (is_new) files.emplace_back();
    files[entry->second].push_back(index);
  }
  std::vector<Buffer> payloads(references.size());
  for (std::span<const Indices> rest = files; !rest.empty();) {
    const size_t count = std::min(rest.size(), kMostOpenFiles);
    read_files(rest.first(count), references, folder, options, payloads);
    rest = rest.subspan(count);
  }
  return payloads;
}

void embed(TensorProto& tensor, Buffer bytes) {
  tensor.raw_data = std::move(bytes);
  tensor.external_data.clear();
  tensor.data_location = TensorProto::DEFAULT;
}

void load_external_data(ModelProto& model, const DataFolder& folder, const ReadOptions& options) {
  const std::vector<TensorProto*> tensors = external_tensors_of(model);
  std::vector<DataReference> references;
  for (const TensorProto* tensor : tensors) references.emplace_back(*tensor);
  std::vector<Buffer> payloads = read_external_data(references, folder, options);
  for (size_t i = 0; i < tensors.size(); ++i) embed(*tensors[i], std::move(payloads[i]));
}

}  // namespace zonnx
