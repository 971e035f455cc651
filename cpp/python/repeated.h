// Repeated fields as Python sequences.
#pragma once

#include "handles.h"

namespace zonnx::python {

/// The object that stands for a repeated field of `owner`.
Object wrap_repeated(MessageObject& owner, const Field& field);

/// Null for any other object.
Dependent* as_repeated(PyObject* object);

void add_repeated_types(PyObject* module);

}  // namespace zonnx::python
