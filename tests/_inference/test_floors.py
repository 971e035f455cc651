"""Sizes leave out the cases in which an input is too small for the model to run."""

import numpy as np

from tests.support.shapes import Judge, shape_of
from tests.support.text_models import model_of
from zonnx.shape_inference import infer_shapes

CONSTANTS = "<int64 zero = {0}, int64 one = {1}, int64 six = {6}, float[1, 1, 4] w = {1, 1, 1, 1}>"
COUNTED = "sizes = Shape<start = 2>(x)  n = Squeeze(sizes)"


def model_with(body):
    return model_of(f"g (float[1, 1, N] x, bool flag) => () {CONSTANTS} {{ {COUNTED} {body} }}")


def test_frames_are_as_many_as_their_positions():
    model = model_with("""frames = Conv<strides = [2]>(x, w)  count = Size(frames)
        positions = Range(zero, count, one)  cast = CastLike(positions, x)  y = Add(frames, cast)
        fewer = Sub(n, six)  tail = Range(zero, fewer, one)""")
    inferred, judge = infer_shapes(model, symbolic=True), Judge(model)
    assert shape_of(inferred, "y") == [1, 1, "N // 2 - 1"]
    assert shape_of(inferred, "tail") == ["max(0, N - 6)"]
    for length in range(4, 9):
        feed = {"x": np.ones((1, 1, length), np.float32), "flag": np.array(True)}
        assert judge.verdict(inferred, feed)[1:] == ([], [])


def test_a_branch_sets_no_floor():
    model = model_with("""y = If(flag) <then_branch = a () => (p) { p = Conv(x, w) },
        else_branch = b () => (q) { q = Abs(x) }>
        fewer = Sub(n, one)  tail = Range(zero, fewer, one)""")
    assert shape_of(infer_shapes(model, symbolic=True), "tail") == ["max(0, N - 1)"]
