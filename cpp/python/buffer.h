// Buffers to and from Python objects, without copies.
#pragma once

#include "python.h"
#include "zonnx/buffer.h"

namespace zonnx::python {

/// A Buffer that keeps a `bytes` object alive. A subclass's contents are copied, since releasing
/// one could run Python code in the middle of an edit.
Buffer share_bytes(PyObject* bytes);

/// A real `bytes`: the very object if that is what `buffer` shares, or else a copy.
Object to_bytes(const Buffer& buffer);

/// A read-only memoryview that keeps `buffer` alive.
Object to_memoryview(Buffer buffer);

/// Borrows the memory of an object that has the buffer protocol.
class BorrowedBuffer : public Py_buffer {
 public:
  explicit BorrowedBuffer(PyObject* object, int flags = PyBUF_SIMPLE) {
    check(PyObject_GetBuffer(object, this, flags));
  }
  BorrowedBuffer(const BorrowedBuffer&) = delete;
  ~BorrowedBuffer() { PyBuffer_Release(this); }

  std::string_view view() const {
    return {static_cast<const char*>(buf), static_cast<size_t>(len)};
  }
};

void add_buffers(PyObject* module);

}  // namespace zonnx::python
