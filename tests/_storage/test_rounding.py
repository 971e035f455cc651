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
def test_e8m0_agrees_with_onnx_on_finite_values(source, round_mode):
    values = random_array(source, (2000,))
    values = values[np.isfinite(values)]
    expected = onnx.numpy_helper.to_float8e8m0(values, True, round_mode)
    assert_identical(to_float8e8m0(values, True, round_mode), expected)


def test_e8m0_follows_the_table_in_cast():
    values = np.array([0, np.nan, np.inf, 2.0**130, 2.0**-130])
    assert to_float8e8m0(values, True, "up").view(np.uint8).tolist() == [0, 255, 254, 254, 0]
    assert to_float8e8m0(values, False, "nearest").view(np.uint8).tolist() == [255] * 5
    assert float(to_float8e8m0(3.0)) == 4
