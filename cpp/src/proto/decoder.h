// The decoder behind decode_into(), for callers that have a message's bytes in several parts.
#pragma once

#include <string_view>

#include "proto/wire.h"
#include "zonnx/fields.h"

namespace zonnx::detail {

class Decoder {
 public:
  /// With a `source`, all bytes given to merge() lie within it, and large payloads share it.
  explicit Decoder(const Buffer* source = nullptr) : source_(source) {}

  /// Merges whole fields into `message`, which is `depth` levels below the root.
  void merge(Message& message, std::string_view fields, int depth);

  /// The message that the next occurrence of `field` on the wire is merged into.
  Message& next_child(Message& parent, const Field& field);

 private:
  template <class T>
  bool read(Scalar<T>& scalar, Message& message, const Field& field, wire::Type type,
            wire::Reader& reader);
  template <class T>
  bool read(Numbers<T>& numbers, wire::Tag tag, wire::Reader& reader);
  template <class T>
  void read_packed(Numbers<T>& numbers, std::string_view bytes);
  String text(const Field& field, std::string_view bytes);
  Buffer retain(std::string_view bytes) const;

  const Buffer* source_;
  Pool pool_;
};

}  // namespace zonnx::detail
