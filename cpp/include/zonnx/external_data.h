// Tensors whose bytes lie in files beside the model. load_model() and save_model() in io.h deal
// with them unasked; this is for programs that read some of them, or read them later.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "zonnx/errors.h"
#include "zonnx/messages.h"

namespace zonnx {

namespace detail {
struct SourceFile;
}

/// An offset or a length is no number, or reaches past the end of its file.
struct DataRangeError : ValidationError {
  using ValidationError::ValidationError;
};

struct ReadOptions {
  /// Map files instead of reading their payloads. A mapped file may be replaced or deleted, but
  /// must not be rewritten in place while a payload from it lives.
  bool map = false;
  /// The most threads that read at once; 0 chooses by the processors at hand.
  unsigned threads = 0;
};

enum class TensorRole {
  kInitializer,
  kAttribute,
  /// Part of a sparse tensor, of training information or of a function's defaults.
  kOther,
};

template <class Tensor>
struct TensorUse {
  Tensor* tensor;
  TensorRole role;
};

/// Every tensor of the model, also in subgraphs and functions. Throws DepthError.
std::vector<TensorUse<const TensorProto>> tensors_of(const ModelProto& model);
std::vector<TensorUse<TensorProto>> tensors_of(ModelProto& model);

inline bool is_external(const TensorProto& tensor) {
  return tensor.data_location == TensorProto::EXTERNAL;
}

/// Those of a model or of any part of one, or the message itself if it is one.
std::vector<TensorProto*> external_tensors_of(Message& message);

/// What a tensor's `external_data` says.
struct DataReference {
  /// Throws DataRangeError.
  explicit DataReference(const TensorProto& tensor);

  /// The number of bytes meant, in a file of this size. Throws DataRangeError.
  uint64_t length_within(uint64_t file_size) const;

  /// The location, which must lie inside a folder whatever that holds. Throws ValidationError.
  std::filesystem::path relative_path() const;

  std::string tensor_name;
  std::string location;
  uint64_t offset = 0;
  /// As stated or, failing that, as the type and dims demand. Unset means the rest of the file.
  std::optional<uint64_t> length;
  /// For zonnx's own use: the file that the location meant when the model was loaded, if known.
  std::shared_ptr<const detail::SourceFile> source;
  /// For zonnx's own use: the file in which the last save left the same bytes, if any.
  std::shared_ptr<const detail::SourceFile> copy;
  /// For zonnx's own use: whether the entries came with the model, and were not set by the caller.
  bool is_as_parsed = false;
};

/// The folder that locations are relative to, and that they may not leave: a model from a stranger
/// must not reach the user's other files.
class DataFolder {
 public:
  /// An empty path is the current folder. With `trust_links`, a data file may be a symbolic or hard
  /// link to any file. Without, only the links of the Hugging Face cache may leave the folder.
  explicit DataFolder(const std::filesystem::path& folder, bool trust_links = false);

  /// The folder of a model's file. If that file is a link, its data files may also be in, or link
  /// into, the folder where the model really is.
  static DataFolder of_model(const std::filesystem::path& model, bool trust_links = false);

  const std::filesystem::path& path() const { return folder_; }
  /// As given to of_model(), or else empty.
  const std::filesystem::path& model() const { return model_; }
  bool trusts_links() const { return trust_links_; }

  /// The path that a location means, whatever is or is not there. Throws ValidationError.
  std::filesystem::path locate(const DataReference& reference) const;

  /// The real path of the file to read. Throws ValidationError unless it is a regular file that the
  /// model may use, and has not been replaced since the model was loaded.
  std::filesystem::path resolve(const DataReference& reference) const;

  /// The path at which to put a new file, whatever is there now. Throws ValidationError.
  std::filesystem::path resolve_for_writing(const DataReference& reference) const;

  /// The same for adding to a file, which may be neither a link nor a model.
  std::filesystem::path resolve_for_appending(const DataReference& reference) const;

  /// Throws what reading the bytes would throw, without reading them.
  void validate(const DataReference& reference) const;

 private:
  void refuse_links(const std::filesystem::path& file, const std::filesystem::path& real,
                    const DataReference& reference) const;

  std::filesystem::path folder_;
  std::filesystem::path model_;
  std::filesystem::path linked_folder_;  // empty unless the model is a link
  bool trust_links_;
};

/// The bytes of each reference, in order. Throws ValidationError.
std::vector<Buffer> read_external_data(std::span<const DataReference> references,
                                       const DataFolder& folder, const ReadOptions& options = {});

/// Makes an external tensor an ordinary one that holds `bytes`.
void embed(TensorProto& tensor, Buffer bytes);

/// Embeds the bytes of all external tensors. If it throws, the model is as it was.
void load_external_data(ModelProto& model, const DataFolder& folder,
                        const ReadOptions& options = {});

/// Writes out the tensors that are marked as external but still hold `raw_data`, which they lose.
/// What their files already hold stays in place.
void write_external_data(ModelProto& model, const DataFolder& folder);

}  // namespace zonnx
