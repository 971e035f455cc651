// Small blocks for messages, strings and lists.
//
// Parsing and copying make many blocks at once, and cut them from chunks. Each block knows its
// chunk, and a chunk is freed with its last block, so unlike in an arena, edits give memory back.
#pragma once

#include <cstddef>

namespace zonnx::detail {

struct Chunk;

/// A block from malloc. Throws std::bad_alloc.
void* allocate(size_t size);

/// Frees a block from allocate() or from a Pool.
void deallocate(void* block) noexcept;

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

}  // namespace zonnx::detail
