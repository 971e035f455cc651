"""Models on which the obvious rewrite gives other results, or a model that cannot run."""

import numpy as np
import pytest

import zonnx
from tests.support.inspection import op_types
from tests.support.runtime import run_ort
from tests.support.text_models import model_of
from zonnx.inliner import inline_local_functions
from zonnx.version_converter import convert_version

NEGATIVE = -np.arange(1, 10, dtype=np.float32)


def assert_same_results(rewritten, model, **feed):
    zonnx.checker.check_model(rewritten, full_check=True)
    for got, wanted in zip(run_ort(rewritten, feed), run_ort(model, feed), strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


def test_zeros_before_a_max_pool_are_not_its_own_padding():
    model = model_of("""g (float[1, 1, 9] x) => (float[1, 1, 9] y)
        <int64[6] pads = {0, 0, 1, 0, 0, 1}> {
        padded = Pad(x, pads)  y = MaxPool<kernel_shape = [3]>(padded) }""")
    assert_same_results(zonnx.simplify(model), model, x=NEGATIVE.reshape(1, 1, 9))


def test_the_folded_size_of_a_resize_is_rounded_down():
    model = model_of("""g (float[9] x) => (int64[1] y) <float[1] scales = {0.75}> {
        resized = Resize(x, , scales)  y = Shape(resized) }""")
    simplified = zonnx.simplify(model)
    assert "Resize" not in op_types(simplified.graph)
    assert_same_results(simplified, model, x=NEGATIVE)


def test_an_even_split_gets_the_count_that_opset_18_demands():
    text = "g (float[9] x) => (float[3] a, float[3] b, float[3] c) { a, b, c = Split(x) }"
    model = model_of(text, 11)
    assert_same_results(convert_version(model, 18), model, x=NEGATIVE)


@pytest.mark.parametrize("flag", [False, True])
def test_a_call_in_a_branch_whose_body_has_branches_that_capture(flag):
    model = model_of("""g (float[9] x, bool c) => (float[9] y) {
            t = Mul(x, x)
            y = If(c) <then_branch = a () => (float[9] p) { p = local.Choose(t, c) },
                       else_branch = b () => (float[9] q) { q = local.Choose(x, c) }> }
        def Choose (v, flag) => (w) {
            t = Neg(v)
            w = If(flag) <then_branch = a () => (float[9] p) { p = Sub(t, v) },
                          else_branch = b () => (float[9] q) { q = Mul(t, v) }> }""")
    inlined = inline_local_functions(model)
    assert not inlined.functions
    assert_same_results(inlined, model, x=NEGATIVE, c=np.array(flag))
