// The structural checker. The public functions over it are in zonnx/checker.py.
#pragma once

#include "python.h"

namespace zonnx::python {

/// Call it after add_errors().
void add_checker(PyObject* module);

}  // namespace zonnx::python
