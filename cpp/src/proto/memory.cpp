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

// Up to 32 MiB of full-size chunks wait here for the next job, which spares the kernel zeroing them
// again. There is no lock for a fork() to leave held.
constinit std::atomic<void*> spare_pages[16]{};

void* take_huge_page() {
  for (std::atomic<void*>& slot : spare_pages) {
    if (void* page = slot.exchange(nullptr)) return page;
  }
  return os::allocate_pages(os::kHugePageSize);
}

void give_back_huge_page(void* page) noexcept {
  for (std::atomic<void*>& slot : spare_pages) {
    void* vacant = nullptr;
    if (slot.compare_exchange_strong(vacant, page)) return;
  }
  os::free_pages(page, os::kHugePageSize);
}

}  // namespace

struct Chunk {
  std::atomic<size_t> live_blocks;
  size_t size;

  static Chunk* create(size_t size) {
    void* memory = size == os::kHugePageSize ? take_huge_page() : checked_malloc(size);
    return new (memory) Chunk{kPoolsShare, size};
  }

  void release(size_t blocks) noexcept {
    if (live_blocks.fetch_sub(blocks, std::memory_order_acq_rel) != blocks) return;
    if (size == os::kHugePageSize) {
      give_back_huge_page(this);
    } else {
      std::free(this);
    }
  }
};

namespace {

// Blocks of one chunk that this thread has freed, and the chunk still counts.
struct FreedBlocks {
  Chunk* chunk;
  size_t count;
  bool batching;

  void restart(Chunk* next, size_t next_count) noexcept {
    if (chunk) chunk->release(count);
    chunk = next;
    count = next_count;
  }
};

constinit thread_local FreedBlocks freed{};

}  // namespace

DeallocationBatch::DeallocationBatch() noexcept { freed.batching = true; }

DeallocationBatch::~DeallocationBatch() {
  freed.restart(nullptr, 0);
  freed.batching = false;
}

void* allocate(size_t size) {
  auto** header = static_cast<Chunk**>(checked_malloc(sizeof(Chunk*) + size));
  *header = nullptr;
  return header + 1;
}

void deallocate(void* block) noexcept {
  Chunk** header = static_cast<Chunk**>(block) - 1;
  Chunk* chunk = *header;
  if (!chunk) return std::free(header);
  prefetch_beyond(block);
  if (chunk == freed.chunk) {
    ++freed.count;
  } else if (freed.batching) {
    freed.restart(chunk, 1);
  } else {
    chunk->release(1);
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
