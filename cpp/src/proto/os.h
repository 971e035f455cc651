// Every call into the operating system.
#pragma once

#include <cstddef>

namespace zonnx::os {

inline constexpr size_t kHugePageSize = size_t{2} << 20;

/// Fresh memory that starts on a huge page, and is backed by huge pages where the system has them:
/// filling ordinary pages spends most of its time in page faults. Throws std::bad_alloc.
void* allocate_pages(size_t size);
void free_pages(void* pages, size_t size) noexcept;

}  // namespace zonnx::os
