// A libFuzzer target. The first byte picks a type of message, and the rest is its encoding.
#include <cstdio>
#include <cstdlib>
#include <string>

#include "zonnx/codec.h"

namespace {

using namespace zonnx;

void require(bool holds, const char* invariant) {
  if (holds) return;
  std::fprintf(stderr, "broken invariant: %s\n", invariant);
  std::abort();
}

/// Null if the bytes are refused.
template <class Bytes>
MessageRef try_decode(const MessageType& type, const Bytes& bytes) {
  MessageRef message(type);
  try {
    decode_into(*message, bytes);
  } catch (const DecodeError&) {
    return {};
  }
  return message;
}

std::string encode_in_pieces(const Message& message) {
  std::string joined;
  for (const Buffer& piece : Encoder(message).pieces()) joined += piece.view();
  return joined;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (size == 0) return 0;
  const MessageType& type = message_types()[data[0] % message_types().size()];
  const std::string_view input(reinterpret_cast<const char*>(data) + 1, size - 1);

  const MessageRef message = try_decode(type, input);
  const MessageRef sharing = try_decode(type, Buffer::copy_of(input));
  require(bool(message) == bool(sharing), "sharing payloads does not change the verdict");
  if (!message) return 0;
  require(*message == *sharing, "sharing payloads does not change the message");

  const std::string canonical = encode(*message);
  require(encode_in_pieces(*sharing) == canonical, "the pieces join to the encoding");
  const MessageRef reread = try_decode(type, std::string_view(canonical));
  require(reread && *reread == *message, "what is written reads back equal");
  require(encode(*reread) == canonical, "the encoding is a fixed point");

  const MessageRef copy = clone(*message);
  require(encode(*copy) == canonical, "a copy encodes as its source does");
  merge(*copy, std::move(*sharing));
  decode_into(*reread, std::string_view(canonical));
  require(encode(*copy) == encode(*reread), "merging is decoding one message after another");
  require(encode(*message) == canonical, "changing a copy leaves its source alone");
  return 0;
}
