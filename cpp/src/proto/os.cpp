#include "proto/os.h"

#include <sys/mman.h>

#include <cstdint>
#include <new>

namespace zonnx::os {
namespace {

size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

}  // namespace

void* allocate_pages(size_t size) {
  const size_t reserved = round_up(size, kHugePageSize) + kHugePageSize;
  void* memory =
      mmap(nullptr, reserved, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  char* start = static_cast<char*>(memory);
  const auto address = reinterpret_cast<uintptr_t>(start);
  char* pages = start + (round_up(address, kHugePageSize) - address);
  char* end = pages + round_up(size, kHugePageSize);
  if (pages != start) munmap(start, pages - start);
  munmap(end, start + reserved - end);
  madvise(pages, size, MADV_HUGEPAGE);
  return pages;
}

void free_pages(void* pages, size_t size) noexcept { munmap(pages, round_up(size, kHugePageSize)); }

}  // namespace zonnx::os
