#include "zonnx/detail/memory.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <new>

#include "proto/os.h"

namespace zonnx::detail {
namespace {

#ifdef ZONNX_PLAIN_MALLOC  // lets sanitizers see each block
constexpr bool kUseChunks = false;
#else
constexpr bool kUseChunks = true;
#endif

// A job smaller than this gets no chunk, most of which would stay empty.
constexpr size_t kSmallestChunk = 4096;

// Stands in for the blocks that a pool may yet cut, so that cutting one needs no atomic operation.
constexpr size_t kPoolsShare = SIZE_MAX / 2;

void* checked_malloc(size_t size) {
  void* memory = std::malloc(size);
  if (!memory) throw std::bad_alloc();
  return memory;
}

}  // namespace

struct Chunk {
  std::atomic<size_t> live_blocks;
  size_t size;

  static Chunk* create(size_t size) {
    void* memory = size == os::kHugePageSize ? os::allocate_pages(size) : checked_malloc(size);
    return new (memory) Chunk{kPoolsShare, size};
  }

  void release(size_t blocks) noexcept {
    if (live_blocks.fetch_sub(blocks, std::memory_order_acq_rel) != blocks) return;
    if (size == os::kHugePageSize) {
      os::free_pages(this, size);
    } else {
      std::free(this);
    }
  }
};

void* allocate(size_t size) {
  auto** header = static_cast<Chunk**>(checked_malloc(sizeof(Chunk*) + size));
  *header = nullptr;
  return header + 1;
}

void deallocate(void* block) noexcept {
  Chunk** header = static_cast<Chunk**>(block) - 1;
  if (*header) {
    (*header)->release(1);
  } else {
    std::free(header);
  }
}

void* Pool::allocate_outside_chunk(size_t size) {
  const size_t chunk_size = std::min(reserved_, os::kHugePageSize);
  if (!kUseChunks || chunk_size < kSmallestChunk || size > chunk_size / 8) {
    reserved_ += std::min(size, kSmallestChunk);
    return detail::allocate(size);
  }
  Chunk* chunk = Chunk::create(chunk_size);
  leave_chunk();
  chunk_ = chunk;
  next_ = reinterpret_cast<char*>(chunk + 1);
  end_ = reinterpret_cast<char*>(chunk) + chunk_size;
  blocks_ = 0;
  reserved_ += chunk_size;
  return allocate(size);
}

void Pool::leave_chunk() noexcept {
  if (chunk_) chunk_->release(kPoolsShare - blocks_);
}

}  // namespace zonnx::detail
