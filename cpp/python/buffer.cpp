#include "buffer.h"

#include "handles.h"
#include "zonnx/fields.h"

namespace zonnx::python {
namespace {

struct BytesOwner {
  PyObject* bytes;

  void operator()(const char*) const {
    const WithGil gil;
    Py_DECREF(bytes);
  }
};

struct BufferObject : PyObject {
  Buffer buffer;
};

PyTypeObject* buffer_type;

void export_buffer(BufferObject* self, Py_buffer* view, int flags) {
  auto* data = const_cast<char*>(self->buffer.data());
  check(PyBuffer_FillInfo(view, self, data, self->buffer.size(), /*readonly=*/1, flags));
}

void destroy_buffer(BufferObject* self) {
  self->buffer.~Buffer();
  free_instance(self);
}

// Calls `action` with the String or Numbers that the arguments (message, field name) stand for.
template <class Action>
Object with_payload(PyObject* const* arguments, Py_ssize_t count, Action&& action) {
  if (count != 2) raise(PyExc_TypeError, "expected a message and the name of a field");
  const Message& message = *as_message(arguments[0]).message;
  const Field& field = field_named(message.type_info(), arguments[1]);
  return visit_field(message, field, [&](const auto& member) -> Object {
    if constexpr (requires { member.buffer(); }) return action(member);
    raise(PyExc_TypeError, "%s holds neither bytes nor a list of numbers", field.name.data());
  });
}

Object payload(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
  return with_payload(arguments, count,
                      [](auto& member) { return to_memoryview(member.buffer()); });
}

Object payload_size(PyObject*, PyObject* const* arguments, Py_ssize_t count) {
  const Overloaded size{[](const String& string) { return integer(string.size()); },
                        [](const auto& numbers) { return integer(numbers.bytes().size()); }};
  return with_payload(arguments, count, size);
}

}  // namespace

Buffer share_bytes(PyObject* bytes) {
  const std::string_view view(PyBytes_AS_STRING(bytes), PyBytes_GET_SIZE(bytes));
  if (!PyBytes_CheckExact(bytes)) return Buffer::copy_of(view);
  return {{view.data(), BytesOwner{Py_NewRef(bytes)}}, view.size()};
}

Object to_bytes(const Buffer& buffer) {
  const auto* owner = std::get_deleter<BytesOwner>(buffer.owner());
  if (owner && static_cast<size_t>(PyBytes_GET_SIZE(owner->bytes)) == buffer.size()) {
    return Object::borrow(owner->bytes);
  }
  return Object::steal(PyBytes_FromStringAndSize(buffer.data(), buffer.size()));
}

Object to_memoryview(Buffer buffer) {
  BufferObject* exporter = PyObject_New(BufferObject, buffer_type);
  const Object owned = Object::steal(exporter);
  new (&exporter->buffer) Buffer(std::move(buffer));
  return Object::steal(PyMemoryView_FromObject(exporter));
}

void add_buffers(PyObject* module) {
  buffer_type =
      make_type("zonnx._core.Buffer", sizeof(BufferObject), Py_TPFLAGS_DISALLOW_INSTANTIATION,
                {{Py_bf_getbuffer, guarded<export_buffer>()},
                 {Py_tp_dealloc, reinterpret_cast<void*>(destroy_buffer)}});
  static PyMethodDef functions[] = {
      method<payload>("payload", METH_FASTCALL),
      method<payload_size>("payload_size", METH_FASTCALL),
      {},
  };
  check(PyModule_AddFunctions(module, functions));
}

}  // namespace zonnx::python
