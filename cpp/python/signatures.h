// The registry of zonnx/ops.h. The classes over these functions are in zonnx/_signatures.
#pragma once

#include "python.h"

namespace zonnx::python {

void add_signatures(PyObject* module);

}  // namespace zonnx::python
