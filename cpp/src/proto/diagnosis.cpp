#include "proto/diagnosis.h"

#include <algorithm>

#include "proto/data_names.h"
#include "zonnx/codec.h"

namespace zonnx::detail {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view bytes;
  std::string_view verdict;
};

constexpr Signature kSignatures[] = {
    {0, "PK\3\4", "a zip archive, such as a PyTorch checkpoint: unpack it, or export it to ONNX"},
    {5, "\0\0\0{"sv, "a safetensors file, which holds weights but no graph"},
    {0, "\x80\2\x8a\nl\xfc", "a PyTorch checkpoint: export it to ONNX"},
    {0, "\x1f\x8b", "compressed with gzip: unpack it first"},
    {0, "\x89HDF", "an HDF5 file, such as a Keras model: export it to ONNX"},
    {0, "\x93NUMPY", "a NumPy array"},
    {0, "GGUF", "a GGUF model"},
    {4, "ORTM", "in onnxruntime's own ORT format"},
    {4, "TFL3", "a TensorFlow Lite model"},
};

bool is_control(char byte) { return static_cast<uint8_t>(byte) < 0x20 || byte == 0x7f; }

std::string_view identify_text(std::string_view head) {
  std::string text;
  for (const char byte : head) {
    if (byte == '\n' || byte == '\r' || byte == '\t') continue;
    if (is_control(byte)) return {};
    text += byte;
  }
  text = lower_case(std::move(text));
  if (text.find("<html") != text.npos || text.find("<!doctype html") != text.npos) {
    return "an HTML page: the download gave a web page instead of the file";
  }
  return "text: a model in a text format needs that format's extension, or its name as `format`";
}

std::string_view identify(std::string_view head) {
  if (head.empty()) return "empty (0 bytes)";
  if (is_lfs_pointer(head)) return "a Git LFS pointer, not the file itself: run `git lfs pull`";
  for (const auto& [offset, bytes, verdict] : kSignatures) {
    if (head.size() > offset && head.substr(offset).starts_with(bytes)) return verdict;
  }
  return identify_text(head);
}

}  // namespace

std::string in_quotes(std::string_view text) {
  constexpr size_t kLongest = 300;
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string result = "'";
  for (const char byte : text.substr(0, kLongest)) {
    if (is_control(byte)) {
      result += {'\\', 'x', kDigits[byte >> 4], kDigits[byte & 15]};
    } else {
      result += byte;
    }
  }
  return result + (text.size() > kLongest ? "...'" : "'");
}

bool is_lfs_pointer(std::string_view head) { return head.starts_with("version https://git-lfs"); }

void throw_unreadable(std::string_view file_name, std::string_view head,
                      const MessageType& expected, std::string_view cause) {
  const std::string_view verdict = identify(head.substr(0, kHeadSize));
  throw DecodeError(
      "cannot read " + in_quotes(file_name) + " as an ONNX " + std::string(expected.name) +
      (verdict.empty() ? ": " + std::string(cause) : ": it is " + std::string(verdict)));
}

void decode_file(Message& message, const Buffer& bytes, std::string_view file_name) {
  if (bytes.size() == 0) throw_unreadable(file_name, {}, message.type_info(), {});
  try {
    decode_into(message, bytes);
  } catch (const DecodeError& error) {
    throw_unreadable(file_name, bytes.view(), message.type_info(), error.what());
  }
}

}  // namespace zonnx::detail
