"""The parts of a transformer become the operators of opset 23, and near misses of them do not."""

import numpy as np
import pytest

import zonnx
from tests.support.runtime import run_ort
from tests.support.simplifying import operators
from zonnx import analysis, numpy_helper
from zonnx.parser import parse_model
from zonnx.reference import ReferenceEvaluator

LOWEST = np.finfo(np.float32).min
RNG = np.random.default_rng(0)
CONSTANTS = {
    **{f"i{n}": np.int64(n) for n in range(3)},
    **{f"l{n}": np.int64([n]) for n in range(9)},
    **{name: RNG.standard_normal((8, 8), np.float32) for name in ("table", "wq", "wk", "wv")},
    **{name: RNG.standard_normal((8, 4), np.float32) for name in ("half_k", "half_v")},
    "zero": np.float32(0),
    "one": np.float32(1),
    "lowest": LOWEST,
    "minus_inf": np.float32(-np.inf),
    "minus_ten": np.float32(-10),
    "rates": np.float32([1, 0.1]),
    "slopes": np.float32([1, 2]).reshape(2, 1, 1),
    "split": np.int64([0, 0, -1, 4]),
    "join": np.int64([0, 0, 8]),
    "twice": np.int64([1, 1, 2, 1, 1]),
    "merged": np.int64([0, 2, -1, 4]),
}
TOKENS = "x = Gather(table, ids)"
RANGES = "s = Shape(ids)  n = Gather(s, i1)  j = Range(i0, n, i1)  i = Unsqueeze(j, l1)"
GUARD = "nan = IsNaN(w)  g = Where(nan, zero, w)"


def model_of(body, inputs="int64[b, n] ids", outputs="float[b, n, 8] y", opset=23):
    header = f'<ir_version: 11, opset_import: ["": {opset}]>'
    model = parse_model(f"{header} g ({inputs}) => ({outputs}) {{ {body} }}")
    read = {name for node in model.graph.node for name in node.input}
    for name in sorted(read & CONSTANTS.keys()):
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(CONSTANTS[name]), name))
    return model


def heads(name, weights):
    return f"""{name}3 = MatMul(x, {weights})  {name}4 = Reshape({name}3, split)
        {name} = Transpose<perm = [0, 2, 1, 3]>({name}4) """


QKV = heads("q", "wq") + heads("k", "wk") + heads("v", "wv")


def attention(masking="m = Identity(d)", k="k", v="v", guard="g = Identity(w)"):
    return f"""t = Transpose<perm = [0, 1, 3, 2]>({k})  d = MatMul(q, t)  {masking}
        w = Softmax(m)  {guard}  o = MatMul(g, {v})
        p = Transpose<perm = [0, 2, 1, 3]>(o)  y = Reshape(p, join)"""


def ids_of(batch, length):
    return {"ids": RNG.integers(0, 8, (batch, length))}


def checked(model, *feeds):
    simplified = zonnx.simplify(model)
    zonnx.checker.check_model(simplified, full_check=True)
    for feed in feeds or (ids_of(1, 1), ids_of(2, 5)):
        for got, wanted in zip(run_ort(simplified, feed), run_ort(model, feed), strict=True):
            np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-4, strict=True)
    return simplified


def attributes(model, op_type):
    (node,) = (node for node in model.graph.node if node.op_type == op_type)
    return {attribute.name: attribute.i for attribute in node.attribute}


@pytest.mark.parametrize("guard", ["g = Identity(w)", GUARD])
@pytest.mark.parametrize(
    "masking",
    [
        "c = LessOrEqual(j, i)  a = Where(c, zero, lowest)  m = Add(d, a)",
        "c = Greater(j, i)  m = Where(c, minus_inf, d)",
        "e = Add(i, i1)  c = Less(j, e)  f = Cast<to = 1>(c)  h = Sub(one, f)  a = Mul(h, lowest)"
        " m = Add(a, d)",
        "u = Unsqueeze(n, l0)  z = Concat<axis = 0>(u, u)  e = Expand(minus_inf, z)"
        " a = Trilu(e, i1)  m = Add(d, a)",
    ],
)
def test_a_causal_mask_the_heads_and_a_needless_guard_all_go(masking, guard):
    simplified = checked(model_of(f"{TOKENS} {RANGES} {QKV} {attention(masking, guard=guard)}"))
    assert operators(simplified) == "Gather MatMul MatMul MatMul Attention"
    assert attributes(simplified, "Attention")["is_causal"] == 1


@pytest.mark.parametrize(
    "mask",
    [
        "c = Less(j, i)  a = Where(c, zero, lowest)",
        "c = GreaterOrEqual(j, i)  a = Where(c, zero, minus_inf)",
        "c = LessOrEqual(j, i)  a = Where(c, zero, minus_ten)",
        "e = Min(j, l3)  c = LessOrEqual(e, i)  a = Where(c, zero, minus_inf)",
    ],
    ids=["without the diagonal", "backwards", "only discouraged", "causal for four tokens"],
)
def test_a_mask_that_is_not_causal_at_every_size_stays(mask):
    simplified = checked(model_of(f"{TOKENS} {RANGES} {QKV} {mask} {attention('m = Add(d, a)')}"))
    assert "is_causal" not in attributes(simplified, "Attention")


def test_a_bias_and_a_mask_are_added_to_each_other():
    masking = """e = Sub(j, i)  f = Cast<to = 1>(e)  bias = Mul(f, slopes)  biased = Add(d, bias)
        c = Greater(ids, i2)  u = Unsqueeze(c, l1)  r = Unsqueeze(u, l1)
        a = Where(r, zero, lowest)  m = Add(biased, a)"""
    model = model_of(f"{TOKENS} {RANGES} {QKV} {attention(masking)}")
    assert "Softmax" not in operators(checked(model, ids_of(2, 5), {"ids": np.int64([[0, 1]])}))


def test_a_bias_and_a_mask_that_may_cancel_are_not():
    inputs = "int64[b, n] ids, float[1] up, float[1] down"
    model = model_of(f"{TOKENS} {QKV} {attention('e = Add(d, up)  m = Add(e, down)')}", inputs)
    checked(model, ids_of(2, 5) | {"up": np.float32([1e7]), "down": np.float32([-1e7])})


def test_nor_a_bias_and_a_mask_that_may_round_it():
    masking = "biased = Add(d, slopes)  m = Add(biased, mask)"
    model = model_of(f"{TOKENS} {QKV} {attention(masking)}", "int64[b, n] ids, float[1] mask")
    assert "Softmax" in operators(checked(model, ids_of(2, 5) | {"mask": np.float32([-1e7])}))


def test_a_mask_may_have_another_batch_and_length_than_their_names_say():
    inputs = "int64[b, n] ids, float[b, 1, n, n] mask"
    model = model_of(f"{TOKENS} {QKV} {attention('m = Add(d, mask)')}", inputs, "float[?, ?, 8] y")
    sizes = ((1, 4), (3, 1, 4, 4)), ((2, 4), (1, 1, 1, 4)), ((2, 1), (2, 1, 3, 1))
    feeds = (ids_of(*ids) | {"mask": RNG.random(mask, np.float32)} for ids, mask in sizes)
    assert "Softmax" not in operators(checked(model, *feeds))


def cached_model(guard, extra=""):
    repeats = "".join(
        f"""all_{x} = Concat<axis = 2>(past_{x}, {x})  {x}5 = Unsqueeze(all_{x}, l2)
        {x}6 = Expand({x}5, twice)  each_{x} = Reshape({x}6, merged) """
        for x in "kv"
    )
    masking = """z = Shape(past_k)  old = Gather(z, i2)  total = Add(old, n)
        columns = Range(i0, total, i1)  rows = Add(i, old)  c = LessOrEqual(columns, rows)
        a = Where(c, zero, minus_inf)  m = Add(d, a)"""
    projections = heads("q", "wq") + heads("k", "half_k") + heads("v", "half_v")
    body = attention(masking, "each_k", "each_v", guard)
    return model_of(
        f"{TOKENS} {RANGES} {projections} {repeats} {extra} {body}",
        "int64[b, n] ids, float[b, 1, past, 4] past_k, float[b, 1, past, 4] past_v",
        "float[b, n, 8] y, float[b, 1, ?, 4] all_k, float[b, 1, ?, 4] all_v"
        + (", float[b, 1, ?, 4] early" if extra else ""),
    )


def cache_of(batch, length, past):
    arrays = {f"past_{x}": RNG.standard_normal((batch, 1, past, 4), np.float32) for x in "kv"}
    return ids_of(batch, length) | arrays


def test_the_cache_and_its_repeated_heads_go_into_attention():
    feeds = cache_of(1, 1, 0), cache_of(2, 3, 0), cache_of(2, 1, 4), cache_of(2, 3, 4)
    simplified = checked(cached_model("g = Identity(w)"), *feeds)
    assert operators(simplified) == "Gather MatMul MatMul MatMul Attention"
    assert attributes(simplified, "Attention")["kv_num_heads"] == 1


def test_a_cache_that_another_node_reads_stays_outside():
    simplified = checked(cached_model("g = Identity(w)", "early = Neg(all_k)"), cache_of(2, 3, 4))
    assert "Concat Concat Neg" in operators(simplified)
    assert "Softmax" not in operators(simplified)


@pytest.mark.parametrize("spoilt", ["past_k", "past_v"])
@pytest.mark.parametrize("number", [np.nan, np.inf])
def test_the_guard_stays_for_a_cache_that_is_not_finite(spoilt, number):
    feed = cache_of(2, 3, 4)
    feed[spoilt][0, 0, 1, 2] = number
    assert "Softmax" not in operators(checked(cached_model(GUARD), feed))


def test_attention_of_rank_three_has_one_head():
    body = """k = MatMul(x, wk)  t = Transpose<perm = [0, 2, 1]>(k)  d = MatMul(x, t)
        w = Softmax(d)  y = MatMul(w, x)"""
    assert operators(checked(model_of(f"{TOKENS} {body}"))) == "Gather MatMul Attention"


def test_an_exported_attention_takes_in_its_heads_too():
    body = "o = Attention(q, k, v)  p = Transpose<perm = [0, 2, 1, 3]>(o)  y = Reshape(p, join)"
    simplified = checked(model_of(f"{TOKENS} {QKV} {body}"))
    assert operators(simplified) == "Gather MatMul MatMul MatMul Attention"


@pytest.mark.parametrize(
    "picking",
    [
        "q = Slice(x, l1, l8, l2)",
        "found = NonZero(flags)  at = Squeeze(found, l0) q = Gather<axis = 2>(x, at)",
    ],
)
def test_attention_over_what_may_be_nothing_stays_spelt_out(picking):
    body = (
        "t = Transpose<perm = [0, 1, 3, 2]>(q)  d = MatMul(q, t)  w = Softmax(d) y = MatMul(w, q)"
    )
    model = model_of(
        f"{picking} {body}", "float[1, 2, n, 4] x, bool[1] flags", "float[1, 2, ?, 4] y"
    )
    checked(model, {"x": np.ones((1, 2, 1, 4), np.float32), "flags": np.array([False])})


@pytest.mark.parametrize(("second_half", "is_fused"), [("Identity", True), ("Neg", False)])
def test_rotary_embedding_needs_each_angle_twice(second_half, is_fused):
    body = f"""f = Cast<to = 1>(i)  half = Mul(f, rates)  again = {second_half}(half)
        angles = Concat<axis = -1>(half, again)  cos = Cos(angles)  sin = Sin(angles)
        a = Slice(q, l0, l2, l3)  b = Slice(q, l2, l8, l3)  minus = Neg(b)
        turned = Concat<axis = 3>(minus, a)  u = Mul(q, cos)  w = Mul(turned, sin)  o = Add(u, w)
        p = Transpose<perm = [0, 2, 1, 3]>(o)  y = Reshape(p, join)"""
    left = operators(checked(model_of(f"{TOKENS} {RANGES} {heads('q', 'wq')} {body}")))
    assert left.endswith("RotaryEmbedding") == ("Transpose" not in left) == is_fused


@pytest.mark.parametrize(
    ("opset", "left"),
    [(23, "Sigmoid Mul Mul"), (24, "Swish Mul"), (28, "Sigmoid Mul Mul"), (29, "SwiGLU")],
)
def test_swish_is_fused_in_the_opsets_where_it_runs(opset, left):
    body = "gate = Sigmoid(x)  a = Mul(x, gate)  y = Mul(a, x)"
    model, feed = model_of(body, "float[n] x", "float[n] y", opset), {"x": np.float32([-2, 0, 3])}
    simplified = zonnx.simplify(model) if opset == 29 else checked(model, feed)
    assert operators(simplified) == left
    got, wanted = (ReferenceEvaluator(each).run(None, feed) for each in (simplified, model))
    np.testing.assert_allclose(got, wanted, rtol=1e-6)


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("t = Transpose(x)  r = Relu(t)  s = Mul(r, slopes)  y = Transpose(s)", "Relu Mul"),
        ("t = Transpose(x)  u = Transpose(z)  y = Sub(t, u)", "Sub Transpose"),
        ("t = Transpose(x)  s = Add(t, z)  y = Transpose(s)", "Transpose Add"),
        ("t = Transpose(x)  s = Softmax(t)  y = Transpose(s)", "Transpose Softmax Transpose"),
    ],
)
def test_transposes_cancel_through_elementwise_nodes(body, left):
    model = model_of(body, "float[2, 2, 2] x, float[2, 2, 2] z", "float[2, 2, 2] y")
    feed = {name: RNG.standard_normal((2, 2, 2), np.float32) for name in "xz"}
    assert operators(checked(model, feed)) == left


def test_a_layer_scale_passes_a_transpose_into_the_weights():
    body = """m = MatMul(x, half_k)  t = Transpose<perm = [0, 2, 1]>(m)
        scales = Constant<value = float[4, 1] {1, 2, 3, 4}>()  y = Mul(t, scales)"""
    model = model_of(f"{TOKENS} {body}", outputs="float[b, 4, n] y")
    assert operators(checked(model)) == "Gather MatMul Transpose"


@pytest.mark.parametrize(("last", "is_proved"), [("MatMul(p, wk)", True), ("Neg(p)", False)])
def test_a_batch_read_from_another_input_is_the_same_only_if_the_heads_prove_it(last, is_proved):
    body = f"""batch = Shape<end = 1>(other)  n = Shape<start = 1>(ids)
        unknown = Constant<value_ints = [-1, 4]>()  target = Concat<axis = 0>(batch, n, unknown)
        r = Reshape(x, target)  w = Softmax(r)  rest = Constant<value_ints = [0, 0, -1]>()
        p = Reshape(w, rest)  y = {last}"""
    model = model_of(f"{TOKENS} {body}", "int64[b, n] ids, float[b] other", "float[?, n, ?] y")
    feeds = (ids_of(2, 3) | {"other": np.zeros(b, np.float32)} for b in (2, 2 if is_proved else 4))
    assert ("Shape" not in operators(checked(model, *feeds))) == is_proved


@pytest.mark.parametrize("measured", ["ids mask", "mask ids", "mask mask"])
@pytest.mark.parametrize("tokens", [TOKENS, f"e = Gather(table, ids)  {TOKENS[:3]} Add(e, z)"])
def test_attention_is_found_whichever_input_the_sizes_are_read_from(measured, tokens):
    first, second = measured.split()
    body = f"""batch = Shape<end = 1>({first})  n = Shape<start = 1>({second})
        unknown = Constant<value_ints = [-1, 4]>()  target = Concat<axis = 0>(batch, n, unknown)
        flags = Unsqueeze(mask, l2)  z = Cast<to = 1>(flags)  {tokens}
        {QKV.replace("split", "target")} {attention().replace("y = Reshape(p, join)", "")}
        rest = Constant<value_ints = [0, 0, -1]>()  r = Reshape(p, rest)  y = MatMul(r, wv)"""
    model = model_of(body, "int64[b, n] ids, int64[b, n] mask", "float[?, ?, 8] y")
    feeds = (ids_of(b, n) | {"mask": np.ones((b, n), np.int64)} for b, n in ((1, 1), (2, 5)))
    assert "Softmax" not in operators(checked(model, *feeds))


def test_an_exported_rotary_embedding_lets_the_heads_go_too():
    body = """f = Cast<to = 1>(ids)  u = Unsqueeze(f, l2)  angles = Mul(u, rates)
        cos = Cos(angles)  sin = Sin(angles)
        rq = RotaryEmbedding(q, cos, sin)  rk = RotaryEmbedding<interleaved = 1>(k, cos, sin)
        o = Attention(rq, rk, v)  p = Transpose<perm = [0, 2, 1, 3]>(o)  y = Reshape(p, join)"""
    left = operators(checked(model_of(f"{TOKENS} {QKV} {body}")))
    assert "Transpose" not in left
    assert "Reshape" not in left


@pytest.mark.parametrize(("opset", "left"), [(22, "Add Add"), (23, "Sum")])
def test_a_bias_and_a_residual_are_one_sum(opset, left):
    body = """bias = Constant<value = float[8] {1, 2, 3, 4, 5, 6, 7, 8}>()  m = MatMul(x, wq)
        a = Add(bias, m)  r = Add(x, a)  y = LayerNormalization(r, bias)"""
    simplified = checked(model_of(f"{TOKENS} {body}", opset=opset))
    assert operators(simplified) == f"Gather MatMul {left} LayerNormalization"


@pytest.mark.parametrize(
    ("fewer", "first", "stop", "is_fused"),
    [(0, 0, 4, True), (1, 0, 6, False), (0, -1, 4, False)],
    ids=["all rows", "on into the next row", "from the row before"],
)
def test_a_flat_index_over_every_row_gathers_columns(fewer, first, stop, is_fused):
    body = f"""count = Shape<end = 1>(ids)  rest = Constant<value_ints = [-1]>()
        target = Concat<axis = 0>(count, rest)  m = Reshape<allowzero = 1>(given, target)
        x = Neg(m)  all = Squeeze(count)  n = Sub(all, i{fewer})  r = Range(i0, n, i1)
        first = Constant<value_int = {first}>()  c = Range(first, stop, i1)
        i = Unsqueeze(r, l1)  j = Unsqueeze(c, l0)  width = Shape<start = 1>(x)
        starts = Mul(i, width)  places = Add(j, starts)  flat = Flatten<axis = 2>(x)
        found = Gather(flat, places)  y = Squeeze(found, l2)"""
    model = model_of(body, "int64[b, n] ids, float[m] given, int64 stop", "float[?, ?] y")
    feed = ids_of(3, 1) | {"given": RNG.random(12, np.float32), "stop": np.array(stop)}
    assert ("Mul" not in operators(checked(model, feed))) == is_fused


@pytest.mark.parametrize(("fill", "left"), [("minus_inf", "IsNaN Where"), ("lowest", "Attention")])
def test_the_guard_stays_for_a_row_of_minus_infinity(fill, left):
    """onnxruntime 1.23 and 1.24 give NaN for such a row, which then spreads to the real tokens."""
    masking = f"""c = Greater(ids, i2)  u = Unsqueeze(c, l1)  r = Unsqueeze(u, l1)
        a = Where(r, zero, {fill})  m = Add(d, a)"""
    model = model_of(f"{TOKENS} {QKV} {attention(masking, guard=GUARD)}")
    simplified = checked(model, ids_of(2, 5), {"ids": np.int64([[0, 1]])})
    assert operators(simplified).endswith(left)
    assert operators(simplified).count("MatMul") == 3


def test_a_partial_rotation_loads_in_the_first_release_with_the_operator():
    body = """f = Cast<to = 1>(i)  angles = Concat<axis = -1>(f, f)
        cos = Cos(angles)  sin = Sin(angles)  turning = Slice(x, l0, l2, l3)
        a = Slice(x, l0, l1, l3)  b = Slice(x, l1, l2, l3)  rest = Slice(x, l2, l8, l3)
        minus = Neg(b)  turned = Concat<axis = 3>(minus, a)  u = Mul(turning, cos)
        w = Mul(turned, sin)  o = Add(u, w)  y = Concat<axis = 3>(o, rest)"""
    inputs, outputs = "int64[1, 3] ids, float[2, 2, 3, 4] x", "float[2, 2, 3, 4] y"
    feed = ids_of(1, 3) | {"x": RNG.random((2, 2, 3, 4), np.float32)}
    simplified = checked(model_of(f"{RANGES} {body}", inputs, outputs), feed)
    assert operators(simplified).endswith("RotaryEmbedding")
    assert analysis.compatibility(simplified, "onnxruntime==1.23")


@pytest.mark.parametrize("mask_heads", [1, 2])
@pytest.mark.parametrize("has_cache", [False, True])
def test_heads_that_are_merged_into_the_batch_come_apart(has_cache, mask_heads):
    keys, values = ("all_k", "all_v") if has_cache else "kv"
    cache = "all_k = Concat<axis = 2>(past_k, k)  all_v = Concat<axis = 2>(past_v, v)"
    body = f"""{TOKENS} {QKV} {cache * has_cache}
        b = Shape<end = 1>(ids)  n = Shape<start = 1>(ids)  rows = Mul(b, l2)
        rest = Constant<value_ints = [-1, 4]>()  flat = Concat<axis = 0>(rows, rest)
        fq = Reshape(q, flat)  fk = Reshape({keys}, flat)  fv = Reshape({values}, flat)
        t = Transpose<perm = [0, 2, 1]>(fk)  d = MatMul(fq, t)  all = Shape<start = 2>(t)
        four = Concat<axis = 0>(b, l2, n, all)  e = Reshape(d, four)  m = Add(e, mask)
        three = Concat<axis = 0>(rows, n, all)  f = Reshape(m, three)  w = Softmax(f)
        o = MatMul(w, fv)  apart = Concat<axis = 0>(b, l2, n, l4)  r = Reshape(o, apart)
        p = Transpose<perm = [0, 2, 1, 3]>(r)  y = Reshape(p, join)"""
    inputs = f"int64[b, n] ids, float[b, {mask_heads}, n, all] mask"
    model = model_of(body, inputs + ", float[b, 2, p, 4] past_k, float[b, 2, p, 4] past_v")
    past = {f"past_{x}": RNG.standard_normal((3, 2, 2, 4), np.float32) for x in "kv"}
    sizes = (3, mask_heads, 4, 4 + 2 * has_cache), (1, mask_heads, 1, 4 + 2 * has_cache)
    feeds = (ids_of(3, 4) | past | {"mask": RNG.random(size, np.float32)} for size in sizes)
    assert "Softmax" not in operators(checked(model, *feeds))
