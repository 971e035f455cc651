import subprocess
import sys

import numpy as np
import onnx
import pytest

from tests.support.arrays import NUMERIC_TYPES, SHAPES, assert_identical, random_array
from tests.support.same_as_onnx import assert_same_error, assert_same_result
from zonnx import TensorProto, helper
from zonnx.numpy_helper import to_array


@pytest.mark.parametrize("type_name", NUMERIC_TYPES)
def test_every_type_is_stored_as_onnx_stores_it(type_name):
    code = TensorProto.DataType.Value(type_name)
    for seed, shape in enumerate(SHAPES):
        array = random_array(type_name, shape, seed)
        data = onnx.numpy_helper.from_array(array).raw_data
        typed = [(values, False) for values in (array, array.T, array.ravel().tolist())]
        for values, raw in [*typed, (array, True), (array.T, True), (data, True)]:
            tensor = helper.make_tensor("t", code, shape, values, raw)
            expected = onnx.helper.make_tensor("t", code, shape, values, raw)
            assert tensor.SerializeToString() == expected.SerializeToString()
            assert_identical(to_array(tensor), onnx.numpy_helper.to_array(expected))


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("type_name", [name for name in NUMERIC_TYPES if "FLOAT" in name])
def test_floats_round_as_in_onnx(type_name):
    values = [1e9, -1e40, 3.4028235e38, 1.1, 1e-50, 0, -3, 2**24 + 1]
    assert_same_result(f"make_tensor('t', TensorProto.{type_name}, [9], [*{values}, np.nan])")


@pytest.mark.parametrize(
    "arguments",
    [
        "1, [], 1.5",
        "1, np.array([2, 1]), [[1], [2]]",
        "1, [3], array.astype('>f4')",
        "1, [3], array.astype('>f4'), raw=True",
        "7, [2], [1.7, True]",
        "9, [2], [2, 0.0]",
        "22, [3], np.array([1, -2, 3], np.int8), raw=True",
        "8, [2], [b'a\\0', 'é\\0']",
        "8, [2, 1], [['a'], [b'b']]",
        "8, [2], np.array(['a', 'é'])",
        "8, [], 'text'",
        "8, [0], []",
    ],
)
def test_results(arguments):
    assert_same_result(f"make_tensor('t', {arguments})")


@pytest.mark.parametrize(
    ("arguments", "error"),
    [
        ("0, [1], [1]", KeyError),
        ("1, [2], [1]", ValueError),
        ("1, [-1], []", ValueError),
        ("22, [3], [1, 2, 3, 4]", ValueError),
        ("14, [1], [1, 2]", ValueError),
        ("2, [1], [256]", OverflowError),
        ("1, [2], bytes(7), raw=True", ValueError),
        ("27, [2, 3], bytes(6), raw=True", ValueError),
        ("1, [1], [1.0], raw=True", TypeError),
        ("8, [1], b'a', raw=True", TypeError),
        ("8, [1], [1]", TypeError),
    ],
)
def test_errors(arguments, error):
    assert_same_error(f"make_tensor('t', {arguments})", error)


def test_a_shape_may_hold_numpy_integers():
    expected = helper.make_tensor_type_proto(1, [2, 3])
    assert helper.make_tensor_type_proto(1, np.array([2, 3])) == expected


def test_libraries_load_only_when_a_tensor_needs_them():
    script = """
import sys
from zonnx import helper
for code, values in [(1, [1.5]), (7, [1]), (8, ["a"])]:
    helper.make_tensor("t", code, [1], values)
helper.make_tensor("t", 16, [1], b"ab", raw=True)
assert "numpy" not in sys.modules
from zonnx import numpy_helper
numpy_helper.from_array(numpy_helper.to_array(helper.make_tensor("t", 10, [1], [1.5])))
assert "ml_dtypes" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
