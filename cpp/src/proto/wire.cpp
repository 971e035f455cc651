#include "proto/wire.h"

#include <string>

namespace zonnx::wire {

void throw_truncated() { throw Truncated("the data is truncated: it ends inside a field"); }

void throw_malformed(const char* cause) { throw DecodeError(cause); }

void throw_too_deep() {
  throw DecodeError("messages are nested deeper than the limit of " + std::to_string(kMaxDepth));
}

void Reader::skip(Tag start, int depth) {
  switch (start.type) {
    case kVarint:
      varint();
      return;
    case kFixed64:
      bytes(8);
      return;
    case kFixed32:
      bytes(4);
      return;
    case kLength:
      length_delimited();
      return;
    case kGroupStart: {
      if (depth >= kMaxDepth) throw_too_deep();
      Tag inner = tag();
      for (; inner.type != kGroupEnd; inner = tag()) skip(inner, depth + 1);
      if (inner.number != start.number) throw_malformed("a group ends under another number");
      return;
    }
    case kGroupEnd:
      throw_malformed("a group ends that never began");
  }
  throw_malformed("a field has an invalid wire type");
}

}  // namespace zonnx::wire
