// Reads many payloads at once, into one stretch of huge pages.
#pragma once

#include <memory>
#include <vector>

#include "proto/os.h"

namespace zonnx::detail {

class PayloadReader {
 public:
  /// For at most `count` payloads of `size` bytes in all. Room that is not used costs nothing.
  PayloadReader(size_t size, size_t count) : capacity_(size + count * Buffer::kAlignment) {}

  /// A Buffer that holds the bytes once read() has returned. `file` must stay open until then.
  Buffer request(const os::File& file, uint64_t offset, size_t size);

  /// With `threads` as in ReadOptions.
  void read(unsigned threads);

 private:
  class Region;
  struct Piece {
    const os::File* file;
    uint64_t offset;
    char* out;
    size_t size;
  };

  size_t capacity_;
  size_t used_ = 0;
  std::shared_ptr<Region> region_;
  std::vector<Buffer> payloads_;
  std::vector<std::vector<Piece>> pieces_by_page_;
};

}  // namespace zonnx::detail
