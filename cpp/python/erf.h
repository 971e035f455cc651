// The error function, which NumPy lacks and transformers spend much of their time in.
#pragma once

#include "python.h"

namespace zonnx::python {

void add_erf(PyObject* module);

}  // namespace zonnx::python
