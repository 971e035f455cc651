// Small blocks for messages, strings and lists.
//
// Parsing and copying make many blocks at once, and cut them from chunks. Each block knows its
// chunk, and a chunk is freed with its last block, so unlike in an arena, edits give memory back.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace zonnx::detail {

struct Chunk;

/// A block from malloc. Throws std::bad_alloc.
void* allocate(size_t size);

/// Frees a block from allocate() or from a Pool.
void deallocate(void* block) noexcept;

/// Starts to load the memory that lies a few messages past this block. A tree's blocks lie in the
/// order in which it is walked, but a walk skips too unevenly for the CPU to see that by itself.
/// GCC drops calls to a function that only prefetches, unless it is inlined first.
[[gnu::always_inline]] inline void prefetch_beyond(const void* block, size_t size = 1) {
  constexpr size_t kDistance = 2048, kCacheLine = 64, kMostBytes = 5 * kCacheLine;
  const uintptr_t ahead = reinterpret_cast<uintptr_t>(block) + kDistance;
  for (size_t offset = 0; offset < std::min(size, kMostBytes); offset += kCacheLine) {
    __builtin_prefetch(reinterpret_cast<const void*>(ahead + offset));
  }
}

/// While one exists, this thread returns neighbouring blocks to their chunk together, which saves
/// an atomic operation for each. Batches do not nest.
class DeallocationBatch {
 public:
  DeallocationBatch() noexcept;
  DeallocationBatch(const DeallocationBatch&) = delete;
  DeallocationBatch& operator=(const DeallocationBatch&) = delete;
  ~DeallocationBatch();
};

/// The source of blocks for one parse or one copy. The blocks outlive it.
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() { leave_chunk(); }

  void* allocate(size_t size) {
    const size_t stride = sizeof(Chunk*) + (size + 7) / 8 * 8;
    if (stride > static_cast<size_t>(end_ - next_)) return allocate_outside_chunk(size);
    auto** header = reinterpret_cast<Chunk**>(next_);
    prefetch_beyond(header);
    *header = chunk_;
    next_ += stride;
    ++blocks_;
    return header + 1;
  }

 private:
  void* allocate_outside_chunk(size_t size);
  void leave_chunk() noexcept;

  Chunk* chunk_ = nullptr;
  char* next_ = nullptr;
  char* end_ = nullptr;
  size_t blocks_ = 0;    // cut from chunk_
  size_t reserved_ = 0;  // bytes taken so far, which set the size of the next chunk
};

inline void* allocate(size_t size, Pool* pool) {
  return pool ? pool->allocate(size) : allocate(size);
}

/// memcpy, without a call for sizes that names have: two fixed-size copies overlap in the middle.
inline void copy_bytes(char* to, const char* from, size_t size) {
  const auto copy_both_ends = [&](size_t width) {
    std::memcpy(to, from, width);
    std::memcpy(to + size - width, from + size - width, width);
  };
  if (size >= 16) {
    if (size <= 32) return copy_both_ends(16);
    std::memcpy(to, from, size);
  } else if (size >= 8) {
    copy_both_ends(8);
  } else if (size >= 4) {
    copy_both_ends(4);
  } else if (size > 0) {
    copy_both_ends(1);
    to[size / 2] = from[size / 2];
  }
}

}  // namespace zonnx::detail
