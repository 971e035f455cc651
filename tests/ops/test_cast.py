import numpy as np
import pytest

from tests.support.built import built
from tests.support.operators import family_tests
from tests.support.single_node import at_opset, case_of
from zonnx import TensorProto
from zonnx._storage.element_types import BY_CODE
from zonnx.ops import InferenceError
from zonnx.ops._families import cast as kernels

CASTABLE = [element for element in BY_CODE.values() if element.kind != "complex"]

TestCast = family_tests("Cast", "CastLike", "BitCast")


def cast(x, to, **options):
    (result,) = case_of("Cast", np.asarray(x), to=to, **options).run()
    return result if result.dtype == object else result.astype(np.float64)


def test_doubles_are_rounded_once():
    # In float32 these become ties, which would then go the other way.
    assert (
        cast([1 + 2**-8 + 2**-40, 1 + 3 * 2**-8 - 2**-40], TensorProto.BFLOAT16).tolist()
        == [1 + 2**-7] * 2
    )
    assert cast(17 + 2**-40, TensorProto.FLOAT8E4M3FN) == 18
    assert cast([1e300, -np.inf], TensorProto.BFLOAT16).tolist() == [np.inf, -np.inf]


@pytest.mark.parametrize(("opset", "wanted"), [(21, np.nan), (24, 240)])
def test_saturating_infinity_changed_in_version_24(opset, wanted):
    case = case_of("Cast", np.float32([np.inf, 1e9]), to=TensorProto.FLOAT8E4M3FNUZ, opset=opset)
    for target in 21, 24:
        (result,) = at_opset(case, target).run()
        np.testing.assert_equal(result.astype(float), [wanted, 240])


def test_special_values_of_e8m0():
    x = [0, 1e-50, 3, 1e39, np.inf, np.nan]
    saturated = cast(x, TensorProto.FLOAT8E8M0)
    np.testing.assert_equal(saturated, [2.0**-127, 2.0**-127, 4, 2.0**127, 2.0**127, np.nan])
    unsaturated = cast(x, TensorProto.FLOAT8E8M0, saturate=0, round_mode="down")
    np.testing.assert_equal(unsaturated, [np.nan, np.nan, 2, np.nan, np.nan, np.nan])


def test_narrow_integers_keep_the_low_bits():
    assert cast([200, -9, 2**40 + 3], TensorProto.INT4).tolist() == [-8, 7, 3]


def test_text_is_plain_and_reads_back():
    x = np.float32([0.1, 1e-7, 16777216, -np.inf])
    text = cast(x, TensorProto.STRING)
    assert text.tolist() == ["0.1", "0.0000001", "16777216", "-INF"]
    assert cast(text, TensorProto.FLOAT).tolist() == x.tolist()
    assert cast([True, False], TensorProto.STRING).tolist() == ["1", "0"]


@pytest.mark.parametrize("source", CASTABLE, ids=lambda element: element.type_string)
def test_one_survives_every_cast(source):
    one = np.array("1", object) if source.kind == "string" else np.ones((), source.dtype)
    for target in CASTABLE:
        result = np.asarray(kernels.cast(one, to=target.code, version=28))
        assert (result.dtype, result.shape, float(result.item())) == (target.dtype, (), 1)


def test_bit_cast_needs_equal_widths():
    with pytest.raises(InferenceError, match="widths differ: 32 and 64 bits"):
        built(lambda op, x: op.BitCast(x, to=TensorProto.INT64), ("float", (2,)))
