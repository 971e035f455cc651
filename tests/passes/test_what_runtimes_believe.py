"""No tool leaves a model whose declarations, or untaken branches, a runtime would trip over."""

import numpy as np
import pytest

import zonnx
from tests.support.generated import parsed
from tests.support.runtime import run_ort
from zonnx import edit
from zonnx.shape_inference import infer_shapes
from zonnx.tools.update_model_dims import update_inputs_outputs_dims
from zonnx.utils import Extractor

f32 = np.float32

# PyTorch's `squeeze(1)` of a size that is open.
SQUEEZE = """is_one = Equal (size, one)
    s = If (is_one) <then_branch = t () => (float[] p) { p = Squeeze (h, one) },
        else_branch = e () => (float[] q) { q = Identity (h) }>
    y = ReduceSum <keepdims = 0> (s)"""


def squeezing(ports="float[2, n] x", head="h = Relu (x)"):
    return parsed(f"""({ports}) => (float y) <int64[1] one = {{1}}> {{
        {head}  size = Shape <start = 1> (h)  {SQUEEZE} }}""")


def reshaping():
    """Only an inference that follows elements knows the size."""
    head = """dims = Shape (x)  twice = Add (dims, dims)  half = Sub (twice, dims)
        whole = Abs (half)  h = Reshape (x, whole)"""
    return squeezing("float[2, 3] x", head)


@pytest.mark.parametrize(
    "tool",
    [
        lambda: infer_shapes(squeezing(), input_shapes={"x": [2, 3]}),
        lambda: infer_shapes(reshaping(), symbolic=True),
        lambda: infer_shapes(reshaping(), data_prop=True),
        lambda: update_inputs_outputs_dims(squeezing(), {"x": [2, 3]}, {}),
        lambda: edit.add_outputs(reshaping(), "h"),
        lambda: edit.fill_inputs(
            squeezing("float[6] x, int64[2] to", "h = Reshape (x, to)"), {"to": [2, 3]}
        ),
        lambda: edit.merge(
            parsed("(float[2, 3] x) => (float[2, 3] a) { a = Abs (x) }"), squeezing(), prefix2="b"
        ),
        lambda: Extractor(reshaping()).extract_model(["x"], ["y", "h"]),
    ],
    ids=["sizes", "symbolic", "data_prop", "update", "add_outputs", "fill", "merge", "extract"],
)
def test_a_branch_that_is_shown_to_fail_does_not_keep_the_model_from_loading(tool):
    model = tool()
    sizes = [dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim]
    assert run_ort(model, {"x": np.ones(sizes, f32)})[0] == 6


def misnamed():
    """A runtime overlooks that the output `y` has twice the size that it declares."""
    return parsed("""(float[N] x) => (float[N] y, float[?] z) {
        a = Sin (x)  b = Add (a, x)  y = Concat <axis = 0> (b, b)  z = Neg (y) }""")


def reader():
    return parsed("""(float[N] y) => (float[N] w) <float[N] u, float[N] v> {
        u = Cos (y)  v = Add (u, y)  w = Neg (v) }""")


@pytest.mark.parametrize(
    "tool",
    [
        lambda: edit.retype(misnamed(), {"y": "double"}),
        lambda: edit.softmax(misnamed(), "y"),
        lambda: edit.drop_outputs(misnamed(), "y"),
        lambda: edit.merge(misnamed(), reader(), {"y": "y"}),
        lambda: Extractor(misnamed()).extract_model(["x"], ["z"]),
    ],
    ids=["retype", "softmax", "drop", "merge", "extract"],
)
def test_an_output_that_is_one_no_longer_loses_an_untrue_name(tool):
    assert {len(result) for result in run_ort(tool(), {"x": np.ones(3, f32)})} == {6}


@pytest.mark.parametrize(
    "tool",
    [lambda m: infer_shapes(m, symbolic=True), lambda m: zonnx.quantize(m, "float16")[0]],
    ids=["infer", "quantize"],
)
def test_scan_outputs_keep_their_sizes_after_no_trip(tool):
    model = parsed(
        """(float[n, 3] x, int64 trips) => (float[?, ?, ?] y) <bool yes = {1}> {
        y = Loop (trips, yes) <body = b (int64 i, bool go) => (bool on, float[2, 3] row) {
            on = Identity (go)  row = MatMul (x, w) }> }""",
        w=np.eye(3, dtype=f32),
    )
    feed = {"x": np.ones((2, 3), f32), "trips": np.array(0)}
    assert run_ort(tool(model), feed)[0].shape == run_ort(model, feed)[0].shape == (0, 2, 3)
