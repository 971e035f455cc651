"""Models from x to y with seeded constants, for the simplifier's tests."""

import numpy as np

from zonnx import numpy_helper
from zonnx.parser import parse_model

RNG = np.random.default_rng(0)


def model_of(body, x="float[n, 4]", y="float[?, ?]", opset=23, more="", after="", **constants):
    imports = f'"": {opset}, "mine": 1'
    text = f"<ir_version: 11, opset_import: [{imports}]> g ({x} x{more}) => ({y} y) {{ {body} }}"
    model = parse_model(text + after)
    for name, value in constants.items():
        array = RNG.uniform(0.5, 1.5, value) if isinstance(value, tuple) else np.asarray(value)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        model.graph.initializer.append(numpy_helper.from_array(array, name))
    return model


def operators(model):
    return " ".join(node.op_type for node in model.graph.node)
