"""No tool leaves a model whose declarations, or untaken branches, a runtime would trip over."""

import numpy as np
import onnxruntime
import pytest

import zonnx
from tests.support.generated import parsed
from tests.support.runtime import run_ort
from zonnx import edit
from zonnx._graph.importer import from_proto
from zonnx.shape_inference import infer_shapes
from zonnx.tools.update_model_dims import update_inputs_outputs_dims
from zonnx.utils import Extractor

f32 = np.float32

ON_SIZE = "size = Shape <start = 1> (h)"
ON_ELEMENTS = "total = ReduceSum <keepdims = 0> (h)  size = Cast <to = 7> (total)"


def squeezing(choice, ports="float[2, n] x", head="h = Relu (x)"):
    """PyTorch's `squeeze(1)` of a size that is open."""
    return parsed(f"""({ports}) => (float y) <int64[1] one = {{1}}> {{
        {head}  {choice}  is_one = Equal (size, one)
        s = If (is_one) <then_branch = t () => (float[] p) {{ p = Squeeze (h, one) }},
            else_branch = e () => (float[] q) {{ q = Identity (h) }}>
        y = ReduceSum <keepdims = 0> (s) }}""")


def reshaping(choice):
    """Only an inference that follows elements knows the size."""
    head = """dims = Shape (x)  twice = Add (dims, dims)  half = Sub (twice, dims)
        whole = Abs (half)  h = Reshape (x, whole)"""
    return squeezing(choice, "float[2, 3] x", head)


@pytest.mark.parametrize("choice", [ON_SIZE, ON_ELEMENTS], ids=["known", "unknown"])
@pytest.mark.parametrize(
    "tool",
    [
        lambda c: infer_shapes(squeezing(c), input_shapes={"x": [2, 3]}),
        lambda c: infer_shapes(reshaping(c), symbolic=True),
        lambda c: update_inputs_outputs_dims(squeezing(c), {"x": [2, 3]}, {}),
        lambda c: edit.add_outputs(reshaping(c), "h"),
        lambda c: edit.fill_inputs(
            squeezing(c, "float[6] x, int64[2] to", "h = Reshape (x, to)"), {"to": [2, 3]}
        ),
        lambda c: edit.merge(
            parsed("(float[2, 3] x) => (float[2, 3] a) { a = Abs (x) }"), squeezing(c), prefix2="b"
        ),
        lambda c: Extractor(reshaping(c)).extract_model(["x"], ["y", "h"]),
        lambda c: zonnx.simplify(reshaping(c), skip=["inline_branches", "fold_constants"]),
    ],
    ids=["sizes", "symbolic", "update", "add", "fill", "merge", "extract", "simplify"],
)
def test_a_branch_that_is_shown_to_fail_does_not_keep_the_model_from_loading(tool, choice):
    model = tool(choice)
    sizes = [dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim]
    assert run_ort(model, {"x": np.ones(sizes, f32)})[0] == 6
    optimized = onnxruntime.InferenceSession(model.SerializeToString())
    assert optimized.run(None, {"x": np.ones(sizes, f32)})[0] == 6


@pytest.mark.parametrize(
    "failing",
    [
        "p = Squeeze (x, one)",
        "a = Squeeze (x, one)  b = Flatten <axis = 1> (a)  p = Softmax (b)",
        "dims = Shape (x)  fewer = Sub (dims, eight)  p = Resize (x, , , fewer)",
        "p = Scan <num_scan_inputs = 1, body = b (float[] a) => (float[] r) {r = Mul (a, v)}> (x)",
        "p = Scan <num_scan_inputs = 1, body = b (float[5] a) => (float[] r) { r = Neg (a) }> (x)",
        "p = Scan <num_scan_inputs = 1, body = b (float[] s, float[] a) => (float[] r)"
        " { r = Add (s, a) }> (v, x)",
    ],
)
@pytest.mark.parametrize(
    "choice",
    [
        "total = ReduceSum <keepdims = 0> (x)",
        "total = ReduceSum <keepdims = 0> (v)",
        "size = Size (x)  count = Cast <to = 1> (size)  total = Log (count)",
    ],
)
@pytest.mark.parametrize("tool", [infer_shapes, zonnx.simplify])
def test_failures_of_many_kinds_stay_hidden_from_an_optimizer(tool, choice, failing):
    model = parsed(f"""(float[2, n] x) => (float[] y)
        <int64[1] one = {{1}}, int64[1] eight = {{8}}, float[5] v = {{1, 2, 3, 4, 5}},
         float low = {{1}}>
        {{ {choice}  c = Less (total, low)
           y = If (c) <then_branch = t () => (float[] p) {{ {failing} }},
               else_branch = e () => (float[] q) {{ q = Neg (x) }}> }}""")
    result, feed = tool(model, input_shapes={"x": [2, 3]}), {"x": np.ones((2, 3), f32)}
    optimized = onnxruntime.InferenceSession(result.SerializeToString())
    for (found,) in run_ort(result, feed), optimized.run(None, feed):
        np.testing.assert_array_equal(found, -feed["x"])


def test_a_failure_is_hidden_only_once():
    once = infer_shapes(reshaping(ON_ELEMENTS), symbolic=True)
    twice = infer_shapes(once, symbolic=True)
    assert len(list(from_proto(twice).walk())) == len(list(from_proto(once).walk()))


def test_the_result_of_a_dropped_choice_keeps_its_name():
    graph = infer_shapes(reshaping(ON_SIZE), symbolic=True).graph
    assert "If" not in [node.op_type for node in graph.node]
    assert "s" in [info.name for info in graph.value_info]


def test_onnxs_own_options_change_no_node():
    model = reshaping(ON_SIZE)
    inferred = infer_shapes(model, data_prop=True)
    assert [n.output for n in inferred.graph.node] == [n.output for n in model.graph.node]


@pytest.mark.parametrize("tool", [infer_shapes, zonnx.simplify])
@pytest.mark.parametrize(
    "rest",
    [
        "y = Relu (t)",
        "q = Optional (t)  y = OptionalGetElement (q)",
        """n = Size (x)  y = Loop (n, , t) <body = b (int64 i, bool go, z) => (bool on, r) {
            on = Identity (go)  r = Abs (z) }>""",
    ],
)
def test_no_shape_is_declared_without_its_element_type(tool, rest):
    model = zonnx.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 21, "com.microsoft": 1]>
        g (float[2, 2] x) => (y) <int64[1] flat = {{4}}> {{
            u = com.microsoft.Inverse (x)  t = Reshape (u, flat)  {rest} }}""")
    assert run_ort(tool(model), {"x": np.eye(2, dtype=f32)})[0].tolist() == [1, 0, 0, 1]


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
    [lambda m: infer_shapes(m, symbolic=True), lambda m: zonnx.quantize(m, "float16")],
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
