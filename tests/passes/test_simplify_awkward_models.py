"""Models whose declarations mislead, that the checker dislikes, or that hold what cannot run."""

import re

import numpy as np
import onnxruntime
import pytest

import zonnx
from tests.support.runtime import run_ort
from tests.support.simplifying import model_of, operators
from zonnx.checker import ValidationError, check_model
from zonnx.helper import make_tensor_value_info
from zonnx.parser import parse_model

X = {"x": np.arange(12, dtype=np.float32).reshape(3, 4)}


def simplified_alike(model, feeds=X, **options):
    simplified = zonnx.simplify(model, **options)
    for got, wanted in zip(run_ort(simplified, feeds), run_ort(model, feeds), strict=True):
        np.testing.assert_allclose(got, wanted, rtol=1e-5, strict=True)
    return simplified


def sizes_of(info):
    return [dim.dim_param or dim.dim_value for dim in info.type.tensor_type.shape.dim]


def test_a_growing_state_is_not_taken_at_its_declared_size():
    body = """y, ns = Loop(three, "", w) <body = b (int64 i, bool c, float[1, 4] s)
        => (bool d, float[?, 4] t, int64[2] n) {
        d = Identity(c) n = Shape(s) t = Concat<axis=0>(s, x) }>"""
    model = model_of(body, three=3, w=(1, 4))
    model.graph.output.append(make_tensor_value_info("ns", 7, [3, 2]))
    (_, sizes) = zonnx.reference.ReferenceEvaluator(zonnx.simplify(model)).run(None, X)
    assert sizes.tolist() == [[1, 4], [4, 4], [7, 4]]


def test_types_from_a_first_iteration_are_dropped_if_inference_gives_up():
    body = """y = Loop(three, "", w) <body = b (int64 i, bool c, float[] s) => (bool d, float[] t) {
        d = Identity(c) n = Shape(s) f = Cast<to=1>(n) t = Concat<axis=0>(s, f) }>"""
    model = model_of(body, y="float[?]", three=3, w=(1,))
    model.graph.node[0].attribute[0].g.output.append(make_tensor_value_info("n", 7, [1]))
    (loop,) = zonnx.simplify(model).graph.node
    assert "Shape" in [node.op_type for node in loop.attribute[0].g.node]


def test_a_functions_declarations_describe_only_one_call():
    function = """<domain: "mine", opset_import: ["": 23]> F (a) => (b) {
        c = Cast<to=1>(a) s = Shape(c) b = Expand(c, s) }"""
    model = model_of("i = Cast<to=6>(x) y = mine.F(i)", after=function)
    model.functions[0].value_info.append(make_tensor_value_info("a", 1, [1, 4]))
    assert "Cast" in [node.op_type for node in zonnx.simplify(model).functions[0].node]


@pytest.mark.parametrize(
    "misfit",
    [
        "r = Concat<axis=5>(x, x)",
        "a = Transpose<perm=[1, 0]>(x) r = Transpose<perm=[2, 0, 1]>(a)",
        "a = MatMul(x, w) r = BatchNormalization(a, k, k, k, k)",
    ],
)
def test_nodes_that_do_not_fit_may_stand_in_a_branch(misfit):
    body = f"""y = If(c) <then_branch = t () => (float[?, ?] r) {{ {misfit} }},
        else_branch = e () => (float[?, ?] r) {{ r = Sin(x) }}>"""
    simplified = zonnx.simplify(model_of(body, more=", bool c", w=(4, 3), k=(5,)))
    left = [node.op_type for node in simplified.graph.node[0].attribute[0].g.node]
    assert [name for name in left if f"= {name}" in misfit] == re.findall(r"= (\w+)", misfit)


def branching(then):
    return f"""If(c) <then_branch = t () => (float[?, ?] r) {{ {then} }},
        else_branch = e () => (float[?, ?] n) {{ n = Neg(x) }}>"""


@pytest.mark.parametrize(
    ("body", "opset"),
    [
        ("y = " + branching("r = Expand(x, less)"), 8),
        ("y = " + branching("r = Reshape(x, negative)"), 21),
        ("y = " + branching("r = ConstantOfShape(less)"), 10),
        ("y = " + branching("r = mine.F(x, less)"), 21),
        ("y = " + branching("i = Cast<to = 7>(x)  q = Div(i, none)  r = Cast<to = 1>(q)"), 21),
        (
            f"""all = Scan(x) <num_scan_inputs = 1, body = b (float[4] v) => (float[?, ?] u) {{
                u = {branching('r = Resize(x, "", "", negative)')} }}>  y = Gather(all, first)""",
            21,
        ),
    ],
)
def test_a_branch_that_folding_shows_to_fail_still_loads(body, opset):
    sizes = """s = Shape(x)  less = Sub(s, step)  negative = Sub(step, s)
        width = Gather(less, first)  none = Sub(width, three)"""
    function = f"""<domain: "mine", opset_import: ["": {opset}]>
        F (v, to) => (w) {{ wide = Expand(v, to)  w = Neg(wide) }}"""
    after = function if "mine" in body else ""
    constants = {"step": [0, 1], "first": 0, "three": 3}
    model = model_of(
        f"{sizes} {body}", "float[3, 4]", opset=opset, more=", bool c", after=after, **constants
    )
    simplified_alike(model, X | {"c": np.array(False)})


@pytest.mark.parametrize("opset", [9, 21])
@pytest.mark.parametrize(
    ("call", "function"),
    [
        ("y = mine.F(x, less, c)", "y = " + branching("r = Expand(x, to)")),
        ("y = mine.F(x, less, c)", "y = mine.G(x, to, c)"),
        (
            "y = " + branching("r = mine.F(x, none, c)"),
            "i = Cast<to = 7>(x)  q = Div(i, to)  y = Cast<to = 1>(q)",
        ),
        ("y = " + branching("u = Reshape(x, all)  r = Transpose<perm = [1, 0]>(u)"), None),
    ],
)
def test_so_does_one_that_fails_only_for_a_call_or_by_its_rank(call, function, opset):
    sizes = """s = Shape(x)  less = Sub(s, step)  w = Gather(s, ones)  none = Sub(w, w)
        twice = Add(ones, ones)  all = Tile(s, twice)"""
    head = f'<domain: "mine", opset_import: ["": {opset}, "mine": 1]>'
    after = f"{head} F (x, to, c) => (y) {{ {function} }}" if function else ""
    if "mine.G" in after:
        after += f"{head} G (x, to, c) => (y) {{ y = {branching('r = Expand(x, to)')} }}"
    model = model_of(
        f"{sizes} {call}",
        "float[3, 4]",
        opset=opset,
        more=", bool c",
        after=after,
        step=[0, 1],
        ones=[1],
    )
    simplified_alike(model, X | {"c": np.array(False)})


CLASH = "a = Add(x, past)  r = Add(a, past)"


@pytest.mark.parametrize(
    ("body", "c"),
    [
        *(
            (
                f"""y = If(c) <{clashing}_branch = t () => (float[?, ?] r) {{ {CLASH} }},
                    {other}_branch = e () => (float[?, ?] n) {{ n = Neg(x) }}>""",
                other == "then",
            )
            for clashing, other in [("then", "else"), ("else", "then")]
        ),
        (
            f"""y = Loop(one, c, x) <body = b (int64 i, bool go, float[?, ?] s)
                => (bool on, float[?, ?] r) {{ on = Identity(go) {CLASH} }}>""",
            False,
        ),
    ],
)
@pytest.mark.parametrize("length", [0, 3])
def test_sizes_that_clash_only_where_the_model_does_not_go(body, c, length):
    model = model_of(body, x="float[1, n]", more=", float[1, m] past, bool c", one=1)
    feed = {"x": np.ones((1, 4), np.float32), "past": np.ones((1, length), np.float32)}
    simplified = zonnx.simplify(model, input_shapes={name: x.shape for name, x in feed.items()})
    for result in simplified, zonnx.simplify(simplified):
        session = onnxruntime.InferenceSession(result.SerializeToString())
        wanted = run_ort(model, feed | {"c": np.array(c)})
        np.testing.assert_array_equal(session.run(None, feed | {"c": np.array(c)}), wanted)
        with pytest.raises(Exception, match="broadcast"):
            run_ort(result, feed | {"c": np.array(not c)})


@pytest.mark.parametrize("name", ["?", "unk", "Dynamic"])
def test_placeholder_names_do_not_make_sizes_equal(name):
    model = model_of("y = Reshape(x, s)", x=f'float["{name}", "{name}"]', more=", int64[2] s")
    model.graph.node.insert(0, zonnx.helper.make_node("Transpose", ["x"], ["t"]))
    model.graph.node.insert(1, zonnx.helper.make_node("Shape", ["t"], ["s"]))
    del model.graph.input[1]
    simplified_alike(model)
    fixed = simplified_alike(model, input_shapes={"x": [3, None]})
    assert sizes_of(fixed.graph.input[0]) == [3, name]


def test_an_empty_input_runs_if_the_open_size_would_move():
    body = "m = Shape<start=1, end=2>(x) h = Mul(m, four) t = Concat<axis=0>(open, h)"
    model = model_of(f"{body} y = Reshape(x, t)", x="float[n, m, 4]", four=[4], open=[-1])
    simplified_alike(model, {"x": np.zeros((0, 3, 4), np.float32)})


@pytest.mark.parametrize("declared", [["n", 4], [1, 4]])
def test_an_unknown_operators_declared_sizes_are_no_proof(declared):
    model = model_of("g = mine.Other(x) s = Shape(x) y = Reshape(g, s)")
    model.graph.value_info.append(make_tensor_value_info("g", 1, declared))
    simplified = zonnx.simplify(model)
    assert operators(simplified) == "Other Reshape"
    assert sizes_of(simplified.graph.output[0]) == sizes_of(model.graph.output[0])


def test_fixed_inputs_give_fixed_outputs():
    model = model_of("y = Concat<axis=0>(x, x)", y="float[twice, width]")
    assert sizes_of(simplified_alike(model).graph.output[0]) == ["twice", "width"]
    fixed = simplified_alike(model, input_shapes={"x": [3, 4]})
    assert sizes_of(fixed.graph.output[0]) == [6, 4]
    assert sizes_of(model.graph.output[0]) == ["twice", "width"]


def test_harmless_faults_are_mended():
    model = model_of("y = Identity(r) r = Relu(x)", y="float[]")
    model.graph.name = ""
    simplified = zonnx.simplify(model)
    check_model(simplified, full_check=True)
    assert (operators(simplified), model.graph.name) == ("Relu", "")


def test_an_input_of_unknown_rank_stays_so():
    model = model_of("i = Identity(x) y = Relu(i)", x="float[]", y="float[]")
    simplified = simplified_alike(model)
    assert (operators(simplified), simplified.graph.input) == ("Relu", model.graph.input)


def test_onnxruntimes_normalization_in_the_standard_domain_passes():
    model = model_of("i = Identity(x) y = SimplifiedLayerNormalization(i, w)", w=(4,))
    assert operators(simplified_alike(model)) == "SimplifiedLayerNormalization"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("y = Relu(a) a = Relu(y)", "cycle"),
        ("y = Relu(x) y = Sin(x)", "'y'"),
    ],
)
def test_a_harmless_fault_excuses_no_other(body, cause):
    with pytest.raises(ValidationError, match=cause):
        zonnx.simplify(model_of(body, y="float[]"))


def test_weights_that_are_not_loaded_are_left_as_they_are(tmp_path):
    model = model_of("t = Neg(w) m = MatMul(x, t) y = Add(m, b)", w=(4, 4), b=(4,), idle=(4,))
    zonnx.save(model, tmp_path / "in.onnx", save_as_external_data=True, size_threshold=0)
    simplified = zonnx.simplify(zonnx.load(tmp_path / "in.onnx", load_external_data=False))
    assert (operators(simplified), simplified.graph.input) == ("Neg Gemm", model.graph.input)
    assert [tensor.name for tensor in simplified.graph.initializer] == ["w", "b"]
    (tmp_path / "out.onnx").write_bytes(simplified.SerializeToString())
    np.testing.assert_allclose(run_ort(tmp_path / "out.onnx", X), run_ort(model, X), rtol=1e-5)


def test_a_weight_behind_an_identity_is_not_copied():
    model = model_of("i = Identity(w) y = MatMul(x, i)", w=(4, 1000))
    before, after = (m.graph.initializer[0] for m in (model, zonnx.simplify(model)))
    assert np.shares_memory(*map(zonnx.numpy_helper.to_array, (before, after)))


def test_a_quantized_matmul_keeps_the_form_that_runtimes_look_for():
    body = "d = DequantizeLinear(q, s) m = MatMul(x, d) y = Add(m, b)"
    model = model_of(body, q=np.ones((4, 4), np.int8), s=0.5, b=(4,))
    assert operators(zonnx.simplify(model)) == "DequantizeLinear MatMul Add"


@pytest.mark.parametrize(("weight", "factor"), [(1e-3, 1e-4), (100, 1000)])
def test_float16_weights_are_not_scaled_out_of_their_range(weight, factor):
    constants = {"w": np.full((4, 4), weight, np.float16), "k": np.float16(factor)}
    model = model_of(
        "m = MatMul(x, w) y = Mul(m, k)", "float16[n, 4]", "float16[?, ?]", **constants
    )
    assert operators(zonnx.simplify(model)) == "MatMul Mul"


def test_ir_version_3():
    text = """<ir_version: 3, opset_import: ["": 8]>
        g (float[n, 4] x, float[1] k) => (float[n, 4] y)
        <float[1] k = {2}, float[1] unlisted = {3}> { p = Mul(k, unlisted) y = Add(x, p) }"""
    simplified = zonnx.simplify(parse_model(text))
    check_model(simplified, full_check=True)
    np.testing.assert_array_equal(run_ort(simplified, X)[0], X["x"] + 6)


@pytest.mark.parametrize(("opset", "left"), [(8, "Identity"), (9, "Constant")])
def test_an_output_of_known_integers_is_valid_in_its_opset(opset, left):
    model = model_of("y = Shape(x)", x="float[3, 4]", y="int64[2]", opset=opset)
    simplified = simplified_alike(model)
    check_model(simplified, full_check=True)
    assert operators(simplified) == left


def test_doubles_are_not_fused_into_operators_of_lower_precision():
    body = "d = Mul(x, r) e = Erf(d) a = Add(e, one) m = Mul(x, a) y = Mul(m, half)"
    model = model_of(body, "double[n, 4]", "double[?, ?]")
    for name, number in {"r": 0.5**0.5, "one": 1.0, "half": 0.5}.items():
        model.graph.initializer.append(zonnx.numpy_helper.from_array(np.array(number), name))
    assert operators(zonnx.simplify(model)) == "Mul Erf Add Mul Mul"


@pytest.mark.parametrize(("element", "is_fused"), [("float", True), ("float16", False)])
def test_a_normalization_that_overflows_in_float16_goes_on_doing_so(element, is_fused):
    body = "s = Mul(x, x) m = ReduceMean(s, last) e = Add(m, small) r = Sqrt(e) y = Div(x, r)"
    small = np.array(1e-3, np.float32 if element == "float" else np.float16)
    model = model_of(body, f"{element}[n, 4]", f"{element}[?, ?]", last=[-1], small=small)
    assert (operators(zonnx.simplify(model)) == "RMSNormalization") == is_fused


def test_onnxruntime_loads_a_resize_to_the_shape_of_what_it_cannot_infer():
    body = """t = Loop(two, "", x) <body = b (int64 i, bool c, s) => (bool d, u) {
        d = Identity(c)  u = Concat<axis = 0>(s, x) }>
        shape = Shape(t)  sizes = Gather(shape, both)  y = Resize(x, , , sizes)"""
    simplified = simplified_alike(model_of(body, two=2, both=[0, 1]))
    assert operators(simplified) == "Loop Shape Resize"
