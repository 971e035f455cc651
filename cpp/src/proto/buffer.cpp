#include "zonnx/buffer.h"

#include <new>

#include "proto/os.h"
#include "zonnx/string_field.h"

namespace zonnx {

std::shared_ptr<char> Buffer::allocate(size_t size) {
  if (size >= os::kHugePageSize) {
    return {static_cast<char*>(os::allocate_pages(size)),
            [size](char* pages) { os::free_pages(pages, size); }};
  }
  static constexpr std::align_val_t kAligned{kAlignment};
  return {static_cast<char*>(::operator new(size, kAligned)),
          [](char* memory) { ::operator delete(memory, kAligned); }};
}

Buffer Buffer::copy_of(std::string_view bytes) {
  return filled(bytes.size(), [&](char* out) { bytes.copy(out, bytes.size()); });
}

String::String(Buffer bytes) {
  const size_t size = bytes.size();
  if (size < Buffer::kSharedSize) {
    *this = String(bytes.view());
  } else {
    point_to(new Buffer(std::move(bytes)), size, kShared);
  }
}

void String::release() noexcept {
  if (state_.tag == kShared) {
    delete shared();
  } else {
    detail::deallocate(pointer());
  }
}

}  // namespace zonnx
