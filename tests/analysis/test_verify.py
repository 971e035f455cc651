import dataclasses
import json

import numpy as np
import onnx
import pytest

import zonnx
from zonnx import analysis
from zonnx.parser import parse_model


def model(body, ports="(float[b, n] x) => (float[b, n] y)"):
    return parse_model(f'<ir_version: 10, opset_import: ["": 21, "my": 1]> g {ports} {body}')


def scaled(factor):
    return model(f"<float c = {{{factor}}}> {{ y = Mul(x, c) }}")


@pytest.mark.parametrize(
    ("tail", "sizes", "part"),
    [
        ("y = Identity(j)", "b, 5, 32", "[:, 4:5]"),
        ("y = Transpose<perm = [0, 2, 1]>(j)", "b, 32, 5", "[:, :, 4:5]"),
        ("z = Constant<value_ints = [0]>() y = Unsqueeze(j, z)", "1, b, 5, 32", "[:, :, 4:5]"),
        ("y = Concat<axis = -1>(j, j)", "b, 5, 64", "[:, 4:5]"),
        ("y = Concat<axis = 1>(j, j)", "b, 10, 32", "[:, 4:5]"),
    ],
)
def test_scores_are_not_hidden_by_the_boxes_beside_them(tail, sizes, part):
    def detector(score):
        body = f"""<float wide = {{600}}, float c = {{{score}}}> {{
            boxes = Mul(x, wide) scores = Mul(s, c) j = Concat<axis = 1>(boxes, scores) {tail} }}"""
        return model(body, f"(float[b, 4, 32] x, float[b, 1, 32] s) => (float[{sizes}] y)")

    assert analysis.verify(detector(0.001), detector(0.001 * (1 + 1e-5)))
    assert analysis.verify(detector(0.001), detector(0.002), atol=0.1)
    found = analysis.verify(detector(0.001), detector(0.002))
    assert not found.passed
    assert found.outputs["y"].startswith(f"in {part}, ")


def test_small_outputs_that_change_sign():
    found = analysis.verify(scaled(1e-5), scaled(-1e-5))
    assert (bool(found), found.first_divergence.value, found.runs) == (False, "y", 4)
    assert analysis.verify(scaled(1e-5), scaled(-1e-5), atol=1e-3)


@pytest.mark.parametrize(
    ("old", "ports"),
    [
        ("y = Relu(x)", "float[b, n] x"),
        ("m = Cast<to = 1>(mask) y = Mul(x, m)", "float[b, n] x, int64[b, n] mask"),
        ("m = Cast<to = 1>(mask) y = Mul(x, m)", "float[1, 4] x, bool[1, 4] mask"),
        ("y = Abs(x)", "int32[b, n] x"),
    ],
)
def test_invented_inputs_reach_negative_numbers_and_padding(old, ports):
    ports = f"({ports}) => ({ports.split(' x')[0]} y)"
    found = analysis.verify(model(f"{{ {old} }}", ports), model("{ y = Identity(x) }", ports))
    assert found.outputs["y"] and not found.passed


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("old", "ports"),
    [
        ("y = Abs(x)", "float x"),
        ("y = Abs(x)", "int32 x"),
        ("n = Neg(x) y = Where(flag, x, n)", "float x, bool flag"),
        ("n = Neg(x) y = Where(flag, n, x)", "float x, bool flag"),
    ],
)
def test_even_a_scalar_has_both_signs(old, ports, seed):
    ports = f"({ports}) => ({ports.split()[0]} y)"
    new = model("{ y = Identity(x) }", ports)
    assert analysis.verify(model(f"{{ {old} }}", ports), new, seed=seed).outputs["y"]


def test_a_model_that_needs_positive_inputs_is_verified_on_those():
    logarithm = model("{ l = Log(x) y = ReduceSum(l) }", "(float[99] x) => (float[1] y)")
    assert analysis.verify(logarithm, logarithm).passed


@pytest.mark.parametrize(
    ("body", "contents"),
    [
        ("e = Exp(x) n = Neg(e) z = Sqrt(n)", "nothing but NaN and infinities"),
        ("c = IsNaN(x) z = Compress(x, c)", "no elements"),
    ],
)
def test_an_output_with_nothing_finite_is_not_verified(cli, tmp_path, body, contents):
    void = model(f"{{ y = Neg(x) {body} }}", "(float[n] x) => (float[n] y, float[?] z)")
    found = analysis.verify(void, void)
    assert (found.passed, found.unverified) == (False, {"z": contents})
    zonnx.save(void, path := tmp_path / "m.onnx")
    status, out, err = cli("diff", path, path, "--run")
    assert (status, "'z': not verified" in out, contents in err) == (2, True, True)


def test_an_output_that_is_always_empty_needs_no_evidence():
    ports = "(float[n] x, float[0] e) => (float[n] y, float[0] z)"
    partly_empty = model("{ y = Neg(x) z = Neg(e) }", ports)
    assert analysis.verify(partly_empty, partly_empty).passed


def test_the_tolerance_follows_the_floats_in_which_the_old_model_computes():
    rounded = model("{ h = Cast<to = 10>(x) t = Tanh(h) y = Cast<to = 1>(t) }")
    exact = model("{ y = Tanh(x) }")
    assert analysis.verify(rounded, exact).passed
    assert not analysis.verify(exact, rounded, input_shapes={"x": [9, 99]}).passed
    stored = "<float16[1] w = {15360}> { t = Transpose(w) c = Cast<to = 1>(t) y = Mul(x, c) }"
    assert not analysis.verify(model(stored), scaled(1.002)).passed


@pytest.mark.parametrize(("depth", "passed"), [(2, False), (256, True)])
def test_float16_errors_may_grow_with_depth(depth, passed):
    nodes = " ".join(f"v{i + 1} = Mul(v{i}, one)" for i in range(depth))
    body = f"<float16 one = {{15360}}, float16 c = {{%d}}> {{ {nodes} y = Mul(v{depth}, c) }}"
    ports = "(float16[9] v0) => (float16[9] y)"
    more_by_3_percent = model(body % (15360 + 31), ports)
    assert analysis.verify(model(body % 15360, ports), more_by_3_percent).passed == passed


def test_the_divergence_that_reaches_an_output_comes_before_a_harmless_one():
    body = "<float v = {%d}, float w = {%d}> { a = Mul(x, v) s = Sign(a) b = Mul(s, w) y = Neg(b) }"
    assert analysis.verify(model(body % (2, 4)), model(body % (3, 4))).first_divergence.value == "a"
    assert analysis.verify(model(body % (2, 4)), model(body % (3, 5))).first_divergence.value == "b"


def test_one_axis_taken_for_another_shows():
    swapped = model("{ t = Transpose(x) s = Shape(t) y = Reshape(x, s) }")
    assert analysis.verify(scaled(1), swapped).outputs == {"y": "float[5, 3], not float[3, 5]"}


def test_random_operators_draw_alike_but_merging_two_shows():
    twice = model("{ a = RandomNormalLike(x) b = RandomNormalLike(x) y = Add(a, b) }")
    assert analysis.verify(twice, twice).passed
    unseedable = model("{ y = Dropout(x) }")
    unseedable.opset_import[0].version = 6
    assert analysis.verify(unseedable, unseedable).passed
    assert not analysis.verify(twice, model("{ a = RandomNormalLike(x) y = Add(a, a) }")).passed


def test_what_goes_wrong_in_the_new_model_is_a_finding():
    assert "my.Neg" in analysis.verify(scaled(1), model("{ y = my.Neg(x) }")).failure
    both = model("{ y = Neg(x) z = Abs(x) }", "(float[b, n] x) => (float[b, n] y, float[b, n] z)")
    assert analysis.verify(both, scaled(-1)).outputs == {"y": None, "z": "the new model lacks it"}
    with pytest.raises(NotImplementedError, match=r"my\.Neg"):
        analysis.verify(model("{ y = my.Neg(x) }"), scaled(1))


def test_sizes_that_only_the_new_model_fixes_are_followed():
    ports = "(float[3, 7] x) => (float[3, 7] y)"
    fixed = model("<int64[2] s = {3, 7}> { y = Reshape(x, s) }", ports)
    assert analysis.verify(scaled(1), fixed).passed
    with pytest.raises(
        ValueError, match="axis 1 of input 'x' is 2, but the new model fixes it at 7"
    ):
        analysis.verify(scaled(1), fixed, inputs={"x": np.ones((3, 2), np.float32)})


def test_every_analysis_takes_a_path_or_onnxs_model_and_changes_nothing(tmp_path):
    ours = model("<float[2, 2] w = {1, 2, 3, 4}> { y = MatMul(x, w) }")
    zonnx.save(ours, path := tmp_path / "m.onnx")
    before, reports = ours.SerializeToString(), []
    for given in ours, path, str(path), onnx.load(path):
        found = (
            analysis.summary(given),
            analysis.costs(given, input_shapes={"x": [3, 2]}),
            analysis.diff(given, ours),
            analysis.verify(given, ours),
        )
        reports.append(json.dumps(list(map(dataclasses.asdict, found))))
        assert (found[0].parameters, found[1].flops, found[2].same, found[3].passed) == (
            4,
            24,
            1,
            1,
        )
    assert len(set(reports)) == 1
    assert ours.SerializeToString() == before


LOOP = """{{ y = Loop(n, "", x) <body = b (int64 i, bool c, float[4] v) => (bool d, float[4] w) {{
    d = Identity(c) w = Sin({}) }}> }}"""
LOOKUP = """<float[4] w = {{1, 2, 3, 4}}, float limit = {{{}}}> {{
    found = Gather(w, masked) y = Min(found, limit) }}"""
FLOATS = "(float[b, 1, 8] x) => (y)"


@pytest.mark.parametrize(
    ("old", "new", "ports"),
    [
        (LOOP.format("v"), LOOP.format("x"), "(float[4] x, int64 n) => (y)"),
        (LOOKUP.format(4), LOOKUP.format(2), "(int64[2, 16] masked) => (y)"),
        ("<int64[1] a = {1}> { y = Squeeze(x, a) }", "{ y = Squeeze(x) }", FLOATS),
        *(
            (old, "<float k = {1.009}> { y = Mul(x, k) }", FLOATS)
            for old in (
                "{ h = Cast<to = 10>(x) s = Shape(h) y = Reshape(x, s) }",
                "{ h = Cast<to = 16>(x) c = IsNaN(h) y = Where(c, x, x) }",
            )
        ),
    ],
)
def test_differences_that_ordinary_inputs_or_tolerances_would_hide(old, new, ports):
    assert analysis.verify(model(old, ports), model(old, ports))
    assert not analysis.verify(model(old, ports), model(new, ports))


@pytest.mark.parametrize("backend", ["evaluator", "onnxruntime"])
@pytest.mark.parametrize(
    ("port", "default", "heeded"),
    [
        ("float w", "{1}", "y = Mul(x, w)"),
        ("float[20] w", "{" + ", ".join("0" * 20) + "}", "s = ReduceSum(w) y = Add(x, s)"),
        ("int64 w", "{1}", "f = Cast<to = 1>(w) y = Mul(x, f)"),
        ("bool w", "{1}", "n = Neg(x) y = Where(w, x, n)"),
    ],
)
def test_an_input_with_a_default_is_varied_too(port, default, heeded, backend):
    old, new = (
        model(f"<{port} = {default}> {{ {body} }}", f"(float[b, n] x, {port}) => (float[b, n] y)")
        for body in (heeded, "y = Identity(x)")
    )
    assert analysis.verify(old, zonnx.simplify(old), backend=backend)
    assert not analysis.verify(old, new, backend=backend)


@pytest.mark.parametrize(("factor", "passed"), [(2, False), (-10000, True)])
def test_a_float_mask_takes_other_numbers_unless_it_is_a_switch(factor, passed):
    old, new = (
        model(
            f"<float c = {{{factor}}}> {{ m = {first}(mask) y = Mul(m, c) }}",
            "(float[b, n] mask) => (float[b, n] y)",
        )
        for first in ("Identity", "Sign")
    )
    assert analysis.verify(old, new).passed == passed


@pytest.mark.parametrize("seed", range(6))
def test_flags_are_tried_in_every_combination(seed):
    old, new = (
        model(
            f"{{ p = And(a, c) q = And(p, d) s = {op}(x) y = Where(q, s, x) }}",
            "(float[b, n] x, bool a, bool c, bool d) => (float[b, n] y)",
        )
        for op in ("Sin", "Exp")
    )
    assert not analysis.verify(old, new, seed=seed)


def test_a_new_model_that_demands_one_more_input_fails_even_if_it_reads_none():
    new = model("{ y = Sin(x) }", "(float[b, n] x, float extra) => (float[b, n] y)")
    assert "input 'extra'" in analysis.verify(model("{ y = Sin(x) }"), new).failure


CHOICE = """y = If(c) <then_branch = t () => (float[] p) {{ p = {}(x) }},
    else_branch = e () => (float[] q) {{ q = Abs(x) }}>"""


@pytest.mark.parametrize(
    ("ports", "body", "old", "new"),
    [
        ("int64[1, 1] position_ids", "f = Cast<to = 1>(position_ids) y = {}(f)", "Sin", "Neg"),
        ("int64[b] position, int64[b] end_position", "y = Neg({})", "position", "end_position"),
        ("float[b, s] x, float[b, t] z", "y = Shape({})", "x", "z"),
        ("float[n] x, int64 rate", "c = Equal(rate, k) " + CHOICE, "Sin", "Exp"),
        ("float[b, s] x", "d = Shape<start = 1>(x) c = Equal(d, one) " + CHOICE, "Sin", "Exp"),
        ("float[n] x, bool[1] use_mask", "c = Not(use_mask) " + CHOICE, "Sin", "Exp"),
        ("float[b, n] x", "y = {}", "Min(x, six)", "Identity(x)"),
        (
            "float16[1, 50, 4] x, float16[1, 50, 2] s",
            "w = Mul(x, wide) c = {} j = Concat<axis = 2>(w, c) y = Slice(j, one, many, one)",
            "Sigmoid(s)",
            "Sub(s, s)",
        ),
    ],
)
def test_differences_that_need_particular_inputs(ports, body, old, new):
    constants = """<int64 k = {16000}, int64[1] one = {1}, int64[1] many = {40}, float six = {6},
        float16 wide = {24832}>"""
    first, second = (
        model(f"{constants} {{ {body.format(part)} }}", f"({ports}) => (y)") for part in (old, new)
    )
    found = analysis.verify(first, first)
    assert (found.passed, found.untaken) == (True, ())
    assert not analysis.verify(first, second)


def test_a_branch_that_no_input_takes_is_named(cli, tmp_path):
    body = f"{{ s = ReduceSum(x) c = IsNaN(s) {CHOICE.format('Sin')} }}"
    zonnx.save(model(body), path := tmp_path / "m.onnx")
    assert analysis.verify(path, path).untaken == ("then_branch of node that gives 'y' (If-21)",)
    for command in ("diff", path, "--run"), ("simplify", "-o", tmp_path / "o.onnx", "--verify"):
        status, _, err = cli(*command, path)
        assert (status, "no input took the then_branch" in err) == (0, True)


@pytest.mark.parametrize(("tail", "passed"), [("Identity", True), ("Sign", False), ("Cos", False)])
def test_a_sum_that_cancels_may_differ_by_its_rounding_unless_a_step_follows(tail, passed):
    def centred(difference, last):
        body = f"""<int64[1] a = {{-1}}, float k = {{3}}> {{ m = ReduceMean(x, a)
            {difference}  s = ReduceSum(d, a)  y = {last}(s) }}"""
        return model(body, "(float[8, 64] x) => (float[8, 1] y)")

    old = centred("c = Sub(x, m)  d = Mul(c, k)", tail.replace("Cos", "Identity"))
    new = centred("p = Mul(x, k)  q = Mul(m, k)  d = Sub(p, q)", tail)
    assert analysis.verify(old, new).passed == passed
    assert not analysis.verify(old, new, rtol=2e-4)


def test_a_mask_with_a_huge_penalty_excuses_nothing():
    def masked(op):
        body = f"""<float one = {{1}}, float far = {{-1e9}}> {{ off = Sub(one, mask)
            penalty = Mul(off, far)  s = {op}(x)  t = Add(s, penalty)  y = Softmax(t) }}"""
        return model(body, "(float[b, n] x, float[b, n] mask) => (float[b, n] y)")

    assert not analysis.verify(masked("Identity"), masked("Neg"))


def test_nor_do_the_numbers_that_onnxruntime_draws():
    old, new = (
        model(f"<float c = {{{c}}}> {{ r = RandomNormalLike(x)  s = Add(x, r)  y = Mul(s, c) }}")
        for c in (1, 1.01)
    )
    assert not analysis.verify(old, new, backend="onnxruntime")


@pytest.mark.parametrize(
    "clip",
    [
        "{ low = Constant<value_float = 0.0>()  high = Constant<value_float = 6.0>()"
        "  y = Clip(x, low, high) }",
        "<float low = {0}, float high = {6}> { y = Clip(x, low, high) }",
    ],
)
def test_a_limit_is_reached_wherever_it_is_stored(clip):
    ports = "(float[b, n] x) => (float[b, n] y)"
    assert not analysis.verify(model(clip, ports), model("{ y = Relu(x) }", ports))


def test_a_stride_is_tried_with_a_remainder():
    ports = "(float[b, 1, h, w] x) => (float[b, 1, ?, ?] y)"
    pool = "{{ y = MaxPool<kernel_shape = [2, 2], strides = [2, 2], ceil_mode = {}>(x) }}"
    assert not analysis.verify(model(pool.format(1), ports), model(pool.format(0), ports))


def test_no_odd_size_is_tried_where_a_loop_counts_on_sizes():
    body = """<int64 two = {2}, int64 zero = {0}, bool yes = {1}> {
        sizes = Shape(x)  height = Gather(sizes, two)
        last, y = Loop("", yes, height, x) <body = b (int64 i, bool go, int64 k, float[b, 1, h] s)
            => (bool on, int64 rest, float[b, 1, h] t) {
                rest = Sub(k, two)  off = Equal(rest, zero)  on = Not(off)  t = Sin(s) }> }"""
    halving = model(body, "(float[b, 1, h] x) => (float[b, 1, h] y)")
    assert analysis.verify(halving, halving)


def test_a_default_that_ends_a_loop_stays():
    body = """<int64 base = {2}, int64 n = {40}, int64 zero = {0}, bool yes = {1}> {
        last, y = Loop("", yes, n, x) <body = b (int64 i, bool go, int64 k, float[b, n] s)
            => (bool on, int64 rest, float[b, n] t) {
                rest = Div(k, base)  on = Greater(rest, zero)  t = Sin(s) }> }"""
    digits = model(body, "(float[b, n] x, int64 base) => (float[b, n] y)")
    assert analysis.verify(digits, digits)


def test_a_size_does_not_take_a_huge_number_that_it_is_compared_with():
    body = """<int64 unset = {1000000000000}> {
        is_unset = Equal(sizes, unset)  y = ConstantOfShape(sizes) }"""
    filling = model(body, "(int64[1] sizes) => (float[?] y, bool[1] is_unset)")
    assert not any(analysis.verify(filling, filling).outputs.values())


def test_a_default_does_not_contradict_the_sizes_that_onnxruntime_believes():
    body = """<int64[1] k = {3}, float[3] best> { best, at = TopK(x, k)
        size = Shape(best)  y = Expand(best, size) }"""
    old = model(body, "(float[8] x, int64[1] k) => (float[?] y, int64[1] size)")
    assert analysis.verify(old, zonnx.simplify(old), backend="onnxruntime")
