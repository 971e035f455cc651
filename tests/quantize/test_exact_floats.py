"""What float16 must leave exact, or cannot run."""

import numpy as np
import pytest

import zonnx
from tests.support.generated import parsed
from tests.support.runtime import run_ort
from zonnx.reference import ReferenceEvaluator

f32 = np.float32
RNG = np.random.default_rng(0)
WEIGHT = RNG.standard_normal((8, 8)).astype(f32)


@pytest.mark.parametrize(
    "labels",
    [
        "labels = Gather (table, ids)",
        "labels = Cast <to = 1> (codes)",
        "plain = Cast <to = 1> (codes)  labels = Add (plain, one)",
        "plain = Cast <to = 1> (codes)  size = Abs (plain)  labels = Round (size)",
        "plain = Cast <to = 1> (codes)  on = Equal (codes, codes)  keep = Cast <to = 1> (on)"
        "  labels = Mul (plain, keep)",
    ],
)
@pytest.mark.parametrize("mode", ["float16", "bfloat16"])
def test_integers_that_travel_as_floats_stay_exact(labels, mode):
    model = parsed(
        f"""(float[4, 8] x, int64[4] ids, int64[4, 2] codes) => (float[4, 10] y)
        <float one = {{1}}> {{ {labels}  h = MatMul (x, w)  j = Concat <axis = 1> (h, labels)
            y = Identity (j) }}""",
        w=WEIGHT,
        table=np.arange(1200, dtype=f32).reshape(600, 2) + 1001,
    )
    feed = {"x": np.ones((4, 8), f32), "ids": np.arange(596, 600), "codes": np.full((4, 2), 3002)}
    quantized = zonnx.quantize(model, mode, max_error=np.inf)
    (found,) = ReferenceEvaluator(quantized).run(None, feed)
    np.testing.assert_array_equal(found[:, 8:], run_ort(model, feed)[0][:, 8:])


@pytest.mark.parametrize("reduction", ["add", "mul", "max"])
@pytest.mark.parametrize(("op", "shape"), [("ScatterND", (4, 1)), ("ScatterElements", (4, 8))])
def test_a_scatter_that_reduces_still_runs(op, shape, reduction):
    model = parsed(
        f"""(float[4, 8] x) => (float[4, 8] y) {{ h = MatMul (x, w)
            s = {op} <reduction = "{reduction}"> (h, at, h)  y = MatMul (s, w) }}""",
        w=WEIGHT,
        at=np.arange(np.prod(shape)).reshape(shape) // shape[1],
    )
    feed = {"x": RNG.random((4, 8), f32)}
    (found,) = run_ort(zonnx.quantize(model, "float16"), feed)
    np.testing.assert_allclose(found, run_ort(model, feed)[0], rtol=0.02, atol=0.1)


def test_an_input_that_ends_as_an_integer_stays_exact():
    model = parsed(
        """(float[4, 8] x, float[4, 1] ids) => (int64[4] y) <int64 last = {8}> { h = MatMul (x, w)
            j = Concat <axis = 1> (h, ids)  g = Gather <axis = 1> (j, last)
            y = Cast <to = 7> (g) }""",
        w=WEIGHT,
    )
    feed = {"x": np.ones((4, 8), f32), "ids": np.full((4, 1), 3001, f32)}
    assert run_ort(zonnx.quantize(model, "float16"), feed)[0].tolist() == [3001] * 4


def test_features_that_are_only_moved_are_not_rounded():
    model = parsed("(float[2] a, float[2] b) => (float[4] y) { y = Concat <axis = 0> (a, b) }")
    with pytest.warns(UserWarning, match="nothing to turn into float16"):
        quantized = zonnx.quantize(model, "float16")
    assert [node.op_type for node in quantized.graph.node] == ["Concat"]
