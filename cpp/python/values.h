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

/// Adds values to the end of a repeated field of numbers or strings.
template <class T>
void append_all(detail::Vector<T>& list, detail::Vector<T>&& values) {
  list.splice(list.size(), 0, std::move(values));
}
template <class T>
void append_all(Numbers<T>& numbers, detail::Vector<T>&& values) {
  const size_t size = values.size() * sizeof(T);
  if (!numbers.empty() || size < Buffer::kSharedSize) {
    return append_all(numbers.edit(), std::move(values));
  }
  // These look like weights, so copies of the message should share them.
  const auto owner = std::make_shared<detail::Vector<T>>(std::move(values));
  numbers = Numbers<T>(Buffer({owner, reinterpret_cast<const char*>(owner->begin())}, size));
}

/// Sets a field of a message that Python cannot see yet, as a constructor's keyword does.
void initialize_field(Message& message, PyObject* name, PyObject* value);

/// A new message from the keyword arguments of a vector call.
MessageRef construct(const MessageType& type, PyObject* const* arguments, Py_ssize_t positional,
                     PyObject* keywords);

}  // namespace zonnx::python
