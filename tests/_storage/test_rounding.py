import numpy as np
import onnx
import pytest

from tests.support.arrays import NUMERIC_TYPES, assert_identical, random_array
from zonnx.numpy_helper import saturate_cast, to_float8e8m0

TARGETS = [name for name in NUMERIC_TYPES if name != "BOOL" and not name.endswith(("64", "128"))]


@pytest.mark.parametrize("target", TARGETS)
def test_saturation_agrees_with_onnx(target):
    rng = np.random.default_rng(0)
    values = np.append(rng.normal(size=500) * 10 ** rng.uniform(-4, 12, 500), [np.inf, -np.inf])
    dtype = random_array(target, ()).dtype
    assert_identical(saturate_cast(values, dtype), onnx.numpy_helper.saturate_cast(values, dtype))


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64, np.uint64])
def test_integers_saturate_at_their_exact_limits(dtype):
    limits = np.iinfo(dtype)
    floats = np.array([1e30, -1e30, np.nan, 2.5], np.float32)
    assert saturate_cast(floats, dtype).tolist() == [limits.max, limits.min, 0, 2]
    assert saturate_cast(np.array(2**64 - 1, np.uint64), dtype) == limits.max


@pytest.mark.parametrize("round_mode", ["up", "down", "nearest"])
@pytest.mark.parametrize("source", ["FLOAT", "DOUBLE", "FLOAT16"])
@pytest.mark.parametrize("saturate", [True, False])
def test_e8m0_agrees_with_onnx(source, round_mode, saturate):
    values = random_array(source, (2000,))
    values[:4] = 0, np.nan, np.inf, -np.inf
    expected = onnx.numpy_helper.to_float8e8m0(values, saturate, round_mode)
    assert_identical(to_float8e8m0(values, saturate, round_mode), expected)


def test_e8m0_takes_a_scalar():
    assert float(to_float8e8m0(3.0)) == 4
