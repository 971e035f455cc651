"""Runs one expression with zonnx's helpers in scope and with onnx's, and compares the outcomes."""

import numpy as np
import onnx
import pytest

import zonnx.helper
import zonnx.numpy_helper

_SAMPLES = """
array = np.arange(3, dtype=np.float32)
tensor = from_array(array, "w")
sparse = make_sparse_tensor(tensor, from_array(np.arange(3)), [5])
tensor_type = make_tensor_type_proto(1, [2])
value = make_tensor_value_info("x", 1, [1, "N", None], "doc")
node = make_node("Relu", ["x"], ["y"], "relu", "doc")
graph = make_graph([node], "g", [value], [make_empty_tensor_value_info("y")], [tensor], "doc")
"""


def _evaluate(package, expression):
    scope = {**vars(package.numpy_helper), **vars(package.helper), "np": np}
    exec(_SAMPLES, scope)
    return _comparable(eval(expression, scope))


def _comparable(result):
    if hasattr(result, "SerializeToString"):
        return type(result).__name__, result.SerializeToString()
    if isinstance(result, np.ndarray):
        return result.dtype, result.shape, result.tolist()
    if isinstance(result, dict):
        return {key: _comparable(value) for key, value in result.items()}
    if isinstance(result, list | tuple):
        return type(result)(map(_comparable, result))
    return result


def assert_same_result(expression):
    assert _evaluate(zonnx, expression) == _evaluate(onnx, expression)


def assert_same_error(expression, error):
    for package in (onnx, zonnx):
        with pytest.raises(error):
            _evaluate(package, expression)
