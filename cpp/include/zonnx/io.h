// Models and other messages to and from files.
//
//   zonnx::ModelProto model = zonnx::load_model("in.onnx", {.map = true});
//   model.doc_string = "edited";
//   zonnx::save_model(model, "out.onnx", {.layout = zonnx::Layout::kExternalData});
//
// Failures of the system are std::filesystem::filesystem_error; for the rest, see errors.h.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "zonnx/external_data.h"
#include "zonnx/messages.h"

namespace zonnx {

/// The largest file that programs built on protobuf can read.
inline constexpr uint64_t kProtobufLimit = (uint64_t{1} << 31) - 1;

struct LoadOptions {
  /// As in ReadOptions.
  bool map = false;
  unsigned threads = 0;
  /// Whether to embed the bytes of external tensors. If not, a save still takes them along.
  bool external_data = true;
  /// As for a DataFolder.
  bool trust_links = false;
};

/// Throws DecodeError, which says what the file is if it is a well-known other thing, and
/// ValidationError for faults in external data.
ModelProto load_model(const std::filesystem::path& path, const LoadOptions& options = {});

/// Replaces the contents of `message` with those of a file or a pipe. Reads no external data.
void load_into(Message& message, const std::filesystem::path& path,
               const ReadOptions& options = {});

enum class Layout {
  /// One file up to kProtobufLimit, and external data beyond it.
  kAutomatic,
  kOneFile,
  kExternalData,
};

/// Told now and then how many bytes are written. It may throw to abandon the save.
using Progress = std::function<void(uint64_t done, uint64_t total)>;

struct SaveOptions {
  Layout layout = Layout::kAutomatic;
  /// The data file, relative to the model's folder. By default, the model's file name + ".data".
  std::string location;
  /// Give each tensor a file of its own name instead.
  bool file_per_tensor = false;
  /// Tensors of fewer bytes stay in the model.
  uint64_t size_threshold = 1024;
  /// Move tensors in attributes as well as initializers.
  bool convert_attributes = false;
  /// Offsets are multiples of this. With 0, large tensors start on a page and others on 64 bytes.
  uint64_t alignment = 0;
  /// Split the data into files of at most this size, if it is not 0. No tensor is split.
  uint64_t max_shard_bytes = 0;
  Progress progress;
  /// Leave it to the caller to remove those of the replaced model's data files that it has named.
  bool keep_old_data = false;
};

/// Writes the model, and the data files that the layout or its own marks ask for. Whenever the save
/// fails or the process dies, `path` holds the old model or the new one, whole and with its data.
/// It replaces no file but that model and the data that only that model uses: a data file whose
/// name is taken gets another. Throws ValidationError if `path` is some model's data file.
///
/// Returns a warning for each data file that got another name, and for weights that are lacking.
std::vector<std::string> save_model(const ModelProto& model, const std::filesystem::path& path,
                                    const SaveOptions& options = {});

/// Writes any message as one file, which replaces an old one only when it is complete. Throws
/// ValidationError if that is a model's data, or is a model and `message` is not.
void save_message(const Message& message, const std::filesystem::path& path);

}  // namespace zonnx
