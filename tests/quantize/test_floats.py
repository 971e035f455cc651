import itertools
import random

import numpy as np
import pytest

import zonnx
from tests.support.quantizing import elements_of, noise, normal, quantized, weighted
from tests.support.runtime import run_ort
from zonnx import TensorProto
from zonnx.passes._quantize.floats.min_cut import first_side

X = {"x": normal(3, 32)}
f32 = np.float32


def layered(middle, more="", opset=18, **weights):
    """`middle` gives b from a, between two products."""
    text = f"""g (float[n, 32] x{more}) => (float[n, 32] y) {{
        a = MatMul(x, w) {middle} y = MatMul(b, v) }}"""
    return weighted(text, opset, w=(32, 32), v=(32, 32), **weights)


def halved(model, feeds=X, **options):
    """No precision was given back: the structure or the ranges showed what needs it."""
    result, report = quantized(model, "float16", feeds, 1e-5, **options)
    assert {layer.precision for layer in report.layers} == {"float16"}
    return result


def test_a_plain_network_has_a_cast_at_each_end():
    result = halved(layered("c = Add(a, bias) b = Relu(c)", bias=(32,)))
    assert [n.op_type for n in result.graph.node] == [
        "Cast",
        "MatMul",
        "Add",
        "Relu",
        "MatMul",
        "Cast",
    ]
    assert {tensor.data_type for tensor in result.graph.initializer} == {TensorProto.FLOAT16}


def test_inputs_and_outputs_change_if_asked():
    result, _ = quantized(layered("b = Relu(a)"), "float16", X, 0, convert_io=True)
    assert elements_of(result, "Cast") == []
    assert run_ort(result, {"x": np.float16(X["x"])})[0].dtype == np.float16


def test_attributes_follow():
    middle = """s = Shape(a) k = ConstantOfShape<value = float[1] {0.5}>(s) z = ConstantOfShape(s)
        m = Greater(x, z) f = Cast<to = 1>(m) p = Mul(a, f) b = Add(p, k)"""
    result = halved(layered(middle))
    assert elements_of(result, "Add") == elements_of(result, "Mul") == ["float16"]
    assert "float16" in elements_of(result, "ConstantOfShape")


def test_the_scales_of_resize_stay_though_a_product_shares_them():
    text = """g (float[1, 4, 4, 4] x) => (float[1, 4, 8, 8] y, float[1, 4, 4, 4] z) {
        a = Conv(x, w) r = Resize(a, "", s) y = Conv(r, w) m = Mul(a, s) z = Conv(m, w) }"""
    model = weighted(text, w=(4, 4, 1, 1), s=f32([1, 1, 2, 2]))
    result = halved(model, {"x": normal(1, 4, 4, 4)})
    assert elements_of(result, "Resize") == elements_of(result, "Mul") == ["float16"]


@pytest.mark.parametrize("taken", [True, False])
def test_a_branch_reads_outer_values(taken):
    middle = """b = If(c) <then_branch = t () => (float[n, 32] p) { p = MatMul(a, u) },
        else_branch = e () => (float[n, 32] q) { q = Add(a, x) }>"""
    result = halved(layered(middle, ", bool c", u=(32, 32)), X | {"c": np.array(taken)})
    assert elements_of(result, "MatMul") == ["float16"] * 3


def test_a_loop_carries_its_state():
    middle = """b = Loop(count, "", a) <body = l (int64 i, bool go, float[n, 32] s) =>
        (bool on, float[n, 32] t) { on = Identity(go) p = MatMul(s, u) t = Tanh(p) }>"""
    result = halved(layered(middle, u=(32, 32), count=np.int64(3)))
    assert elements_of(result, "MatMul") == ["float16"] * 3


def test_a_function_with_a_constant():
    text = """g (float[n, 32] x) => (float[n, 32] y) { a = local.F(x, w) y = local.F(a, w) }
        def F (p, q) => (r) { k = Constant<value_float = 0.5>() m = MatMul(p, q) r = Mul(m, k) }"""
    assert elements_of(halved(weighted(text, w=(32, 32))), "MatMul") == ["float16"] * 2


def test_an_epsilon_beside_a_large_constant():
    middle = """big = Mul(a, k) s = Mul(big, big) m = ReduceMean(s, axes) e = Add(m, epsilon)
        r = Sqrt(e) b = Div(big, r)"""
    model = layered(middle, k=f32(30_000), epsilon=f32(1e-12), axes=np.int64([1]))
    feeds = {"x": X["x"] * f32([[1], [0], [10]])}
    assert elements_of(halved(model, feeds), "MatMul") == ["float16"] * 2


def test_a_mask_that_no_sample_uses_stays_wide():
    middle = "m = Where(keep, zero, lowest) s = Add(a, m) b = Softmax(s)"
    model = layered(middle, ", bool[n, 32] keep", zero=f32(0), lowest=np.finfo(f32).min)
    keep = np.ones((3, 32), bool)
    feeds = X | {"keep": keep & [[True], [False], [True]]}
    halved(model, feeds, samples=[X | {"keep": keep}])


@pytest.mark.parametrize(
    "front",
    [
        "f = MatMul(x, u) p = Mul(f, f) m = MatMul(p, bank) e = Add(m, one) s = Log(e)",
        "f = MatMul(x, u) s = Div(f, full_scale)",
        "f = Mul(x, x) g = Add(f, one) h = Sqrt(g) s = Mul(step, h)",
        "f = MatMul(x, u) g = MatMul(x, bank) h = Add(f, g) p = Mul(h, h) s = Log(p)",
        "f = MatMul(x, u) p = Mul(f, f) r = Pow(p, third) s = LpNormalization(r)",
        "f = Add(x, x) p = Abs(f) m = ReduceMax(p) s = Div(f, m)",
        """n = Size(x) c = Cast<to = 9>(n) s = If(c) <
            then_branch = t () => (float[n, 32] l) { f = MatMul(x, u) p = Mul(f, f) l = Log(p) },
            else_branch = e () => (float[n, 32] r) { r = Tanh(x) }>""",
        "f = Add(x, x) s = LayerNormalization(f, gains)",
    ],
)
def test_raw_inputs_are_safe_without_samples(front):
    text = f"g (float[n, 32] x) => (float[n, 32] y) {{ {front} a = MatMul(s, w) y = MatMul(a, w) }}"
    numbers = {"one": f32(1), "full_scale": f32(255), "step": f32(1e-3), "third": f32(1 / 3)}
    model = weighted(text, u=(32, 32), w=(32, 32), gains=(32,), bank=abs(normal(32, 32)), **numbers)
    result = halved(model, {"x": X["x"] * 32768})
    assert elements_of(result, "MatMul")[-2:] == ["float16"] * 2


SPREADS = f32([1] * 31 + [1e6])


@pytest.mark.parametrize(
    ("front", "x"),
    [
        ("s = Mul(x, steps)", X["x"] * SPREADS),
        ("s = MatMul(x, folded)", X["x"] * SPREADS),
        ("s = Gemm<transB = 1>(x, flipped)", X["x"] * SPREADS),
        ("c = Sub(x, latitude) s = Mul(c, twenty)", 37.7 + X["x"] / 20),
    ],
)
def test_raw_features_are_safe_without_samples(front, x):
    text = f"g (float[n, 32] x) => (float[n, 32] y) {{ {front} a = MatMul(s, w) y = MatMul(a, v) }}"
    folded = normal(32, 32) / SPREADS[:, None]
    numbers = {"steps": 1 / SPREADS, "latitude": f32(37.7), "twenty": f32(20)}
    model = weighted(text, w=(32, 32), v=(32, 32), folded=folded, flipped=folded.T, **numbers)
    assert elements_of(halved(model, {"x": x}), "MatMul")[-2:] == ["float16"] * 2


def test_a_front_end_may_have_an_output_of_its_own():
    text = """g (float[n, 32] x) => (float[n, 32] y, float[n, 32] p) {
        f = MatMul(x, u) p = Mul(f, f) s = Log(p) y = MatMul(s, w) }"""
    result = halved(weighted(text, u=(32, 32), w=(32, 32)), {"x": X["x"] * 32768})
    assert elements_of(result, "MatMul") == ["float32", "float16"]


def test_a_sum_of_exponentials_stays_wide():
    model = layered("t = ReduceLogSumExp(a) b = Add(a, t)")
    halved(model, {"x": X["x"] * 1000})


def test_a_residual_stream_is_no_front_end():
    text = """g (float[n, 32] x) => (float[n, 32] y) { a = LayerNormalization(x, gains)
        m = MatMul(a, w) r = Add(m, x) b = LayerNormalization(r, gains) y = MatMul(b, w) }"""
    assert elements_of(halved(weighted(text, w=(32, 32), gains=(32,))), "Add") == ["float16"]


def test_positions_stay_exact():
    middle = "p = Cast<to = 1>(at) t = Mul(p, speed) s = Sin(t) b = Add(a, s)"
    model = layered(middle, ", int64[n, 1] at", speed=f32(np.linspace(0.1, 1, 32)))
    halved(model, X | {"at": np.int64([[3], [4097], [70_001]])})


@pytest.mark.parametrize(
    "middle",
    [
        "c = Mul(a, k) d = Mul(c, k) e = Div(d, k) b = Div(e, k)",
        "c = Div(a, k) d = Div(c, k) e = Mul(d, k) b = Mul(e, k)",
        "c = Add(a, k) b = LayerNormalization(c, gain)",
    ],
    ids=["overflow", "underflow", "cancellation"],
)
def test_ranges_show_what_the_structure_does_not(middle):
    halved(layered(middle, k=f32(900), gain=np.ones(32, f32)))


def test_a_quantized_layer_is_left_alone():
    middle = "d = DequantizeLinear(q, scale) b = MatMul(a, d)"
    model = layered(middle, q=np.int8(normal(32, 32) * 20), scale=f32(0.01))
    assert elements_of(halved(model), "MatMul") == ["float16", "float32", "float16"]


def test_bfloat16_computes_in_it_unless_the_target_cannot():
    model = layered("b = Relu(a)")
    result, _ = quantized(model, "bfloat16", X, 1e-3, loads=False)
    assert elements_of(result, "MatMul") == ["bfloat16"] * 2
    result, report = quantized(model, "bfloat16", X, 1e-3, target="onnxruntime")
    assert report.bytes_after < 0.6 * report.bytes_before


@pytest.mark.parametrize("convert_io", [False, True])
@pytest.mark.parametrize("mode", ["float16", "bfloat16"])
def test_the_way_back(mode, convert_io):
    model = layered("s = Shape(a) k = ConstantOfShape<value = float[1] {2}>(s) b = Mul(a, k)")
    narrow = zonnx.quantize(model, mode, convert_io=convert_io)
    result = zonnx.quantize(narrow, "float32", convert_io=convert_io)
    zonnx.checker.check_model(result, full_check=True)
    assert {v.element.name for v in zonnx.ir.from_proto(result).graph.values()} == {
        "FLOAT",
        "INT64",
    }
    assert noise(run_ort(result, X)[0], run_ort(model, X)[0]) < 1e-4


@pytest.mark.parametrize("seed", range(60))
def test_the_cut_is_a_smallest_one(seed):
    rng, free = random.Random(seed), "abcdef"
    groups = [set(rng.sample(free + "ST", rng.randint(1, 3))) for _ in range(rng.randint(1, 12))]

    def divided(side):
        return sum(bool(group & side and group - side) for group in groups)

    sides = [{"S", *chosen} for n in range(7) for chosen in itertools.combinations(free, n)]
    assert first_side(groups, "S", "T") == min(sides, key=divided)


def test_the_small_first_layer_of_a_deep_model_stays_exact():
    nodes = " ".join(f"v{i + 1} = MatMul(v{i}, w{i})" for i in range(12))
    weights = {f"w{i}": (64 if i else 3, 64) for i in range(12)}
    model = weighted(f"g (float[n, 3] v0) => (float[n, 64] v12) {{ {nodes} }}", **weights)
    result, _ = quantized(model, "float16", {"v0": normal(2, 3)}, 1e-5)
    assert elements_of(result, "MatMul") == ["float32"] + ["float16"] * 11
    assert len(elements_of(result, "Cast")) == 2


def test_an_overflow_that_only_a_special_token_causes_is_found_without_samples():
    text = """g (int64[b, s] ids) => (float[b, s, 32] y) {
        e = Gather(table, ids) h = MatMul(e, w) t = MatMul(h, v) y = Tanh(t) }"""
    table = normal(5000, 32)
    table[1] *= 3000
    model = weighted(text, table=table, w=normal(32, 32) * 4, v=normal(32, 32) / 200)
    quantized(model, "float16", {"ids": np.array([[7, 1]])}, 1e-4)


@pytest.mark.parametrize(
    ("middle", "x"),
    [
        ("a = Abs(h) m = ReduceSum(a, first)", normal(100_000, 32)),
        ("s = Size(x) f = Cast<to=1>(s) d = Div(h, f) m = Mul(d, f)", normal(4000, 32)),
        ("s = Softmax(h) m = Log(s)", normal(99, 32) * 6),
        ("s = Exp(h) t = Transpose(s) l = Log(t) m = Transpose(l)", normal(99, 32) * 9),
        ("a = Mul(x, third) m = Sin(a)", normal(99, 32) * 1000),
        ("a = Mul(x, third) f = Floor(a) m = Sub(a, f)", normal(99, 32) * 1000),
    ],
)
def test_structure_guards_against_what_invented_inputs_do_not_show(middle, x):
    text = f"g (float[n, 32] x) => (float[k, 32] y) {{ h = MatMul(x, w) {middle} y = Neg(m) }}"
    model = weighted(text, w=(32, 32), first=np.array([0]), third=np.float32(1 / 3))
    quantized(model, "float16", {"x": x}, 1e-5)


def test_ranges_are_measured_in_subgraphs():
    text = """g (float[n, 32] x) => (float[n, 32] y) { y = Loop(once, , x) <
        body = b (int64 i, bool c, float[n, 32] s) => (bool d, float[n, 32] t) {
            d = Identity(c) h = MatMul(s, w) p = MatMul(h, large) q = MatMul(p, large)
            t = Softsign(q) }> }"""
    model = weighted(text, w=(32, 32), large=normal(32, 32) * 50, once=np.array(1))
    result, report = quantized(model, "float16", {"x": normal(9, 32)}, 1e-3)
    assert elements_of(result, "MatMul") == ["float16", "float16", "float32"]
    assert all(layer.precision for layer in report.layers)
