// Single values to and from Python, by protobuf's rules.
#pragma once

#include "handles.h"

namespace zonnx::python {

inline Object to_python(const Field&, int32_t value) {
  return Object::steal(PyLong_FromLong(value));
}
inline Object to_python(const Field&, int64_t value) {
  return Object::steal(PyLong_FromLongLong(value));
}
inline Object to_python(const Field&, uint64_t value) {
  return Object::steal(PyLong_FromUnsignedLongLong(value));
}
inline Object to_python(const Field&, double value) {
  return Object::steal(PyFloat_FromDouble(value));
}
Object to_python(const Field& field, const String& string);
inline Object to_python(const Field&, const MessageRef& message) { return wrap(message); }

/// Converting may run any Python code, so look at the message only afterwards.
template <class T>
T from_python(const Field& field, PyObject* value);
template <>
String from_python(const Field& field, PyObject* value);
/// A copy of the message.
template <>
MessageRef from_python(const Field& field, PyObject* value);

/// All the numbers or strings in an iterable.
template <class T>
detail::Vector<T> list_from_python(const Field& field, PyObject* values);

/// Sets a singular field that is not a message.
void set_scalar(Message& message, const Field& field, PyObject* value);

/// Many numbers look like weights, so they are shared: with `values`, if that is a field of the
/// same type, and with later copies of the message.
template <class T>
Numbers<T> numbers_from_python(const Field& field, PyObject* values);

/// A new message from a dict of its fields, `depth` levels below the one being constructed.
MessageRef from_dict(const MessageType& type, PyObject* fields, int depth = 0);

/// A new message from the keyword arguments of a vector call.
MessageRef construct(const MessageType& type, PyObject* const* arguments, Py_ssize_t positional,
                     PyObject* keywords);

}  // namespace zonnx::python
