"""Seeded arrays of every element type."""

import math

import numpy as np
import onnx

NUMERIC_TYPES = [
    name for name, _ in onnx.TensorProto.DataType.items() if name not in ("UNDEFINED", "STRING")
]
SHAPES = [(), (0,), (2, 0, 3), (1,), (2,), (3,), (5,), (2, 3), (3, 1, 7)]


def random_array(type_name, shape, seed=0):
    """Any bit patterns of the type, apart from NaNs."""
    dtype = onnx.helper.tensor_dtype_to_np_dtype(onnx.TensorProto.DataType.Value(type_name))
    narrow = {"BOOL": 1, "INT2": 2, "UINT2": 2, "INT4": 4, "UINT4": 4, "FLOAT4E2M1": 4}
    bits = 6 if type_name.startswith("FLOAT6") else narrow.get(type_name, 8)
    size = math.prod(shape) * dtype.itemsize
    array = np.random.default_rng(seed).integers(0, 1 << bits, size, np.uint8).view(dtype)
    with np.errstate(invalid="ignore"):
        array[array != array] = 1
    return array.reshape(shape)


def assert_identical(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if expected.dtype == object:
        assert actual.tolist() == expected.tolist()
    else:
        assert actual.tobytes() == expected.tobytes()
