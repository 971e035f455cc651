// Messages to and from protobuf's wire format, in memory. For files, see io.h.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "zonnx/buffer.h"
#include "zonnx/errors.h"
#include "zonnx/message.h"

namespace zonnx {

/// Merges the encoded message into `message`, copying what it keeps. Throws DecodeError.
void decode_into(Message& message, std::string_view bytes);

/// The same, but large payloads stay where they are, and keep `bytes` alive.
void decode_into(Message& message, const Buffer& bytes);

template <class M, class Bytes>
M decode(const Bytes& bytes) {
  M message;
  decode_into(message, bytes);
  return message;
}

/// Measures a message, and then writes it. The message must not change in between.
class Encoder {
 public:
  /// Throws EncodeError if messages nest deeper than kMaxDepth.
  explicit Encoder(const Message& message);

  size_t size() const { return size_; }

  /// Whether some tensor remembers the file of its bytes, which the encoding does not say.
  bool drops_data_origins() const { return drops_data_origins_; }

  /// Writes size() bytes.
  void write_to(char* out) const;

  /// The encoding in consecutive pieces, which share large payloads with the message and stay valid
  /// whatever happens to it afterwards.
  std::vector<Buffer> pieces() const;

 private:
  const Message& message_;
  std::vector<size_t> lengths_;  // of children and packed fields, in the order they are written
  size_t size_ = 0;
  size_t shared_size_ = 0;
  bool drops_data_origins_ = false;
};

std::string encode(const Message& message);

}  // namespace zonnx
