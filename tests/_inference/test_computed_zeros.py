"""A size that is computed for Reshape and comes out as 0 copies the input's."""

import contextlib
import itertools
import os
import random

import numpy as np
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, RuntimeException

import zonnx
from tests.support.runtime import ort_session
from tests.support.shapes import Judge, shape_of
from tests.support.text_models import model_of
from zonnx.shape_inference import infer_shapes

REFUSALS = Fail, InvalidArgument, RuntimeException
ENTRIES = "b", "s", "bs", "sum", "half", "twice", "zero", "one", "two", "four", "rest"
TARGETS = "bs four", "b s four", "s b two two", "bs rest", "rest s two", "twice b two", "b rest"


def with_sizes(body):
    """The last node's result is the output."""
    model = model_of(f"""g (float[B, S, 4] x, bool flag) => ()
        <int64[1] zero = {{0}}, int64[1] one = {{1}}, int64[1] two = {{2}}, int64[1] four = {{4}},
        int64[1] rest = {{-1}}> {{
            b = Shape<end = 1>(x)  s = Shape<start = 1, end = 2>(x)
            bs = Mul(b, s)  sum = Add(b, s)  half = Div(s, two)  twice = Mul(s, two)
            {body}
        }}""")
    model.graph.output.add(name=model.graph.node[-1].output[0]).type.tensor_type.elem_type = 1
    return model


def reshaped(result, source, entries):
    target = f"{result}_target"
    joined = ", ".join(entries.split())
    return f"{target} = Concat<axis = 0>({joined})  {result} = Reshape({source}, {target})\n"


THERE_AND_BACK = reshaped("flat", "x", "bs four") + reshaped("y", "flat", "b s four")


def feeds():
    for batch, length in itertools.product(range(4), repeat=2):
        yield {"x": np.ones((batch, length, 4), np.float32), "flag": np.array(False)}


def random_chain(rng):
    body, source = "", "x"
    for step in range(rng.randint(1, 3)):
        entries = rng.choice(TARGETS).split()
        if rng.random() < 0.4:
            entries[rng.randrange(len(entries))] = rng.choice(ENTRIES)
        body += reshaped(f"r{step}", source, " ".join(entries))
        then = rng.choice([f"Transpose(r{step})", f"Add(r{step}, x)", *[f"Abs(r{step})"] * 3])
        body += f"{(source := f't{step}')} = {then}\n"
    return with_sizes(body)


@pytest.mark.parametrize("seed", range(200 if os.environ.get("ZONNX_TEST_EFFORT") else 4))
def test_random_reshapes_have_their_inferred_shapes(seed):
    rng, runs = random.Random(seed), 0
    for model in (random_chain(rng) for _ in range(20)):
        inferred = infer_shapes(model, symbolic=True)
        with contextlib.suppress(*REFUSALS):
            judge = Judge(model)
            for feed in feeds():
                with contextlib.suppress(*REFUSALS):
                    assert judge.verdict(inferred, feed).wrong == [], zonnx.printer.to_text(model)
                    runs += 1
    assert runs > 20


@pytest.mark.parametrize(
    ("body", "shape"),
    [
        (reshaped("y", "x", "bs four"), ["B * S", 4]),
        (reshaped("y", "x", "b s two two"), ["B", "S", 2, 2]),
        (reshaped("y", "x", "bs rest"), ["(B * S or B)", "(4 * B * S) // (B * S or B)"]),
        (THERE_AND_BACK, ["B", "(S or 4)", 4]),
        (THERE_AND_BACK + "z = Add(y, x)", ["B", "S", 4]),
        (THERE_AND_BACK + "unused = Add(y, x)  z = Abs(y)", ["B", "(S or 4)", 4]),
    ],
)
def test_the_copy_is_spelled_out_only_where_the_model_can_run_with_it(body, shape):
    assert shape_of(infer_shapes(with_sizes(body), symbolic=True), "y") == shape


@pytest.mark.parametrize(
    "rest",
    [
        """z = If(flag) <then_branch = a () => (p) { p = Add(y, x) },
            else_branch = b () => (q) { q = Abs(y) }>""",
        """z = Loop(one, flag, x) <body = traced (int64 i, bool going, float[B, 3, 4] state)
            => (still, next) { still = Identity(going)  next = Abs(state) }>""",
        "z = com.microsoft.Gelu(y)",  # Its domain is not imported.
    ],
)
def test_a_failure_that_a_runtime_does_not_share_rules_nothing_out(rest):
    model = with_sizes(THERE_AND_BACK + rest)
    assert Judge(model).verdict(infer_shapes(model, symbolic=True), next(feeds())).wrong == []


def test_an_image_is_as_large_as_a_window_on_it():
    model = model_of("""g (float[B, 1, H, W] x, float[3, 1, 4, 4] w) => (y) {
        patches = Conv<strides = [4, 4]>(x, w)  shape = Shape(patches)
        rows = Flatten<axis = 2>(patches)  flat = Flatten<axis = 0>(rows)
        same = Constant<value_ints = [1, 1, 1, -1]>()  wide = Reshape(flat, same)
        y = Reshape(wide, shape) }""")
    assert shape_of(infer_shapes(model, symbolic=True), "y")[2:] == ["H // 4", "W // 4"]


@pytest.mark.parametrize(
    "body",
    [
        "n = Sub(s, one)  empty = ConstantOfShape(zero)  y = Reshape(empty, n)",
        "n = Sub(s, one)  count = Mul(b, n)  made = ConstantOfShape(count)"
        "  target = Concat<axis = 0>(n, two)  y = Reshape(made, target)",
        "n = Sub(two, s)  count = Mul(n, n)  made = ConstantOfShape(count)  y = Reshape(made, n)",
    ],
)
def test_a_factor_of_the_count_may_come_out_as_minus_one(body):
    model = with_sizes(body)
    inferred, judge, verdicts = infer_shapes(model, symbolic=True), Judge(model), []
    for feed in feeds():
        with contextlib.suppress(*REFUSALS):
            verdicts.append(judge.verdict(inferred, feed).wrong)
    assert len(verdicts) > 3
    assert not any(verdicts)


@pytest.mark.parametrize("mode", ["symbolic", "data_prop"])
def test_a_size_of_another_tensor_is_never_minus_one(mode):
    model = model_of("""g (float[1, 1, H, W] x, float[3, 1, 3, 3] w) => (y) {
        patches = Conv(x, w)  shape = Shape(patches)
        flat = Flatten<axis = 0>(patches)  y = Reshape(flat, shape) }""")
    inferred = infer_shapes(model, **{mode: True})
    assert shape_of(inferred, "y") == shape_of(inferred, "patches")


def test_the_default_mode_takes_a_named_size_at_its_word_as_onnx_does():
    assert shape_of(infer_shapes(with_sizes(THERE_AND_BACK), data_prop=True), "y") == ["B", "S", 4]


def test_simplifying_keeps_the_copy():
    model = with_sizes(THERE_AND_BACK)
    (result,) = ort_session(zonnx.simplify(model)).run(None, next(feeds()))
    assert result.shape == (0, 4, 4)
