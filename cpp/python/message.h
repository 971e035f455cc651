// The message classes. To pass messages in and out of other functions, see handles.h.
#pragma once

#include "python.h"

namespace zonnx::python {

void add_message_types(PyObject* module);

}  // namespace zonnx::python
