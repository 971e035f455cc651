"""Values at which a framework, left to itself, computes something other than the model does."""

import numpy as np
import pytest

from tests.support.generated import call, imported, parsed
from tests.support.node_cases import assert_matches
from tests.support.runtime import run_ort
from zonnx.codegen import generate, to_module

f16, f32, i64 = np.float16, np.float32, np.int64


@pytest.fixture(params=["torch", "jax", "jit"])
def way(request):
    return request.param


@pytest.fixture
def compiled(way, tmp_path):
    """Turns a model into a function from arrays to the list of its outputs."""

    def compile_(model):
        target = "torch" if way == "torch" else "jax"
        function = imported(generate(model, target, tmp_path)).load()
        if way == "jit":
            import jax

            function = jax.enable_x64(True)(jax.jit(function))
        return lambda *inputs: call(function, target, inputs)

    return compile_


STEPS = """(float[N] x) => (float[N] a, float[N] b, float[N] c, int64[N] d, bool[N] e, float[N] f)
        <float n = {41}, float side = {800}, float tenth = {0.1}, float ten = {10}> {
    a1 = Div (x, n) a = Floor (a1)
    b1 = Div (side, x) b2 = Mul (x, b1) b = Floor (b2)
    c1 = Mul (x, tenth) c2 = Mul (c1, ten) c = Ceil (c2)
    d1 = Mul (x, tenth) d2 = Sub (d1, n) d3 = Div (d2, tenth) d = Cast <to = 7> (d3)
    e1 = Sqrt (x) e2 = Mul (e1, e1) e = Less (e2, x)
    f1 = Reciprocal (x) f2 = Mul (f1, x) f = Floor (f2)
}"""


def test_the_last_bit_is_right_ahead_of_a_step(compiled):
    model, x = parsed(STEPS), np.arange(1, 5000, dtype=f32)
    assert_matches(compiled(model)(x), run_ort(model, {"x": x}), 0, 0)


def test_quotients_and_means_are_exact(compiled):
    model = parsed("""(float[N, 1, 41] x) => (float[N, 1, 41] a, float[N, 1, 41] b,
            float[N, 1, 1] c, float[N, 1, 1] d) <float n = {41}> {
        a = Div (x, n) b = Div (n, x)
        c = GlobalAveragePool (x) d = AveragePool <kernel_shape = [41]> (x)
    }""")
    x = np.arange(1, 200, dtype=f32).reshape(-1, 1, 1).repeat(41, 2)
    assert_matches(compiled(model)(x), [x / f32(41), f32(41) / x, x[..., :1], x[..., :1]], 0, 0)


def test_adding_zero_clears_the_sign_of_a_zero(compiled):
    model = parsed("""(float[2] x) => (float[2] y) <float zero = {0}> {
        sum = Add (x, zero) y = Reciprocal (sum) }""")
    assert_matches(compiled(model)(f32([-0.0, 2])), [f32([np.inf, 0.5])], 0, 0)


def test_integers_never_pass_through_floats(compiled):
    model = parsed("""(int64[2, 2] x) => (int64[2] mean, int64[2, 2] q, int64[2, 2] r,
            int64[2, 2] c) <int64[1] axes = {1}, int64 n = {-3}> {
        mean = ReduceMean <keepdims = 0> (x, axes)
        q = Div (x, n) r = Mod (x, n) c = Mod <fmod = 1> (x, n)
    }""")
    x = i64([[2**60 + 1, 2**60 + 3], [-7, -2]])
    quotients = -np.sign(x) * (abs(x) // 3)
    wanted = [i64([2**60 + 2, -4]), quotients, x % -3, np.fmod(x, -3)]
    assert_matches(compiled(model)(x), wanted, 0, 0)


def test_the_largest_unsigned_constant(compiled):
    model = parsed(
        f"(uint64[1] x) => (uint64[1] y) <uint64 c = {{{2**64 - 1}}}> {{y = Add (x, c)}}"
    )
    assert_matches(compiled(model)(np.uint64([3])), [np.uint64([2])], 0, 0)


SUMS = {
    "AveragePool <kernel_shape = [3000], strides = [3000], ceil_mode = 1> (x)": 300,
    "AveragePool <kernel_shape = [4096]> (x)": 300,
    "LpPool <kernel_shape = [4096], p = 2> (x)": 300 * 64,
    "GlobalAveragePool (x)": 300,
    "GlobalLpPool (x)": 300 * 64,
    "ReduceMean (x)": 300,
    "ReduceL2 (x)": 300 * 64,
    "ReduceLogSum (x)": np.log(300 * 4096),
    "LpNormalization (x)": 1 / 64,
    "RMSNormalization (x, ones)": 1,
    "Conv (x, filter)": 300,
    "ConvTranspose <pads = [4095, 4095]> (x, filter)": 300,
    "MatMul (x, column)": 300,
    'Einsum <equation = "abc,cd->abd"> (x, column)': 300,
    f"Mean ({', '.join('x' * 300)})": 300,
}


@pytest.mark.parametrize("node", SUMS, ids=lambda node: node[:30])
def test_sums_of_half_floats_are_taken_in_float32(node, compiled):
    shares = np.full(4096, 1 / 4096, f16)
    weights = {"ones": f16([1] * 4096), "filter": shares[None, None], "column": shares[:, None]}
    text = f"(float16[1, 1, 4096] x) => (float16[A, B, C] y) {{ y = {node} }}"
    (y,) = compiled(parsed(text, opset=23, **weights))(np.full((1, 1, 4096), 300, f16))
    assert_matches(y, np.full(y.shape, SUMS[node], f16), 2e-3, 0)


def test_running_and_scattered_sums_of_half_floats_do_not_stall(compiled):
    model = parsed("""(float16[N] x, int64[N] at) => (float16[N] a, float16[1] b)
            <int64 axis = {0}, float16[1] zero = {0}> {
        a = CumSum (x, axis) b = ScatterElements <reduction = "add"> (zero, at, x) }""")
    outputs = compiled(model)(np.ones(5000, f16), np.zeros(5000, i64))
    assert_matches(outputs, [np.arange(1, 5001).astype(f16), f16([5000])], 0, 0)


@pytest.mark.parametrize("way", ["torch", "jax"])
def test_the_length_of_a_float_range(compiled):
    model = parsed("""(float limit) => (float[N] y) <float start = {0.1}, float step = {0.01}> {
        y = Range (start, limit, step) }""")
    function = compiled(model)
    for limit in np.linspace(0, 1, 6, dtype=f32):
        feed = {"limit": np.array(limit)}
        assert_matches(function(feed["limit"]), run_ort(model, feed), 1e-5, 0)


INDEXING = {
    "Gather": ("[1]", "Gather (x, at)"),
    "Gather of a scalar": ("", "Gather <axis = 1> (x, at)"),
    "embedding": ("[1]", "Gather (w, at)"),
    "GatherElements": ("[1, 1]", "GatherElements (x, at)"),
    "GatherND": ("[1, 2]", "GatherND (x, at)"),
    "ScatterElements": ("[1, 1]", "ScatterElements (x, at, cell)"),
    "ScatterND": ("[1, 2]", "ScatterND (x, at, item)"),
    "ReverseSequence": ("[3]", "ReverseSequence (x, at)"),
    "TensorScatter": ("[1]", "TensorScatter (cache, row, at)"),
}


@pytest.mark.parametrize("name", INDEXING)
def test_an_index_out_of_range_raises_or_gives_nan(name, way, compiled):
    (sizes, node), x = INDEXING[name], np.arange(9, dtype=f32).reshape(3, 3)
    weights = {"w": x, "cell": f32([[9]]), "item": f32([9]), "cache": x[None], "row": x[None, :1]}
    text = f"(float[3, 3] x, int64{sizes} at) => (float[] y) {{ y = {node} }}"
    function = compiled(model := parsed(text, opset=24, **weights))
    at = np.zeros([dim.dim_value for dim in model.graph.input[1].type.tensor_type.shape.dim], i64)
    at.flat[-1] = 2
    assert_matches(function(x, at), run_ort(model, {"x": x, "at": at}), 0, 0)
    for index in 4, -4:
        at.flat[-1] = index
        if way == "jit":
            assert np.isnan(function(x, at)).all()
            continue
        with pytest.raises((IndexError, RuntimeError), match=r"out of (range|bounds)"):
            function(x, at)


def test_a_constant_index_beyond_a_dynamic_axis_raises(compiled):
    function = compiled(parsed("(float[N] x) => (float y) <int64 i = {2}> {y = Gather (x, i)}"))
    assert function(f32([1, 2, 3])) == [3]
    with pytest.raises(IndexError):
        function(f32([1, 2]))


@pytest.mark.parametrize("way", ["torch", "jax"])
@pytest.mark.parametrize("node", ["SequenceInsert (items, x, at)", "SequenceErase (items, at)"])
def test_a_position_beyond_a_sequence_raises(node, compiled):
    model = parsed(f"""(float[1] x, int64 at) => (seq(float[1]) y) {{
        negated = Neg (x) items = SequenceConstruct (x, negated) y = {node} }}""")
    function, feed = compiled(model), {"x": f32([1]), "at": np.array(-2)}
    assert_matches(function(*feed.values()), run_ort(model, feed), 0, 0)
    for position in 3, -3:
        with pytest.raises(IndexError):
            function(feed["x"], np.array(position))


def test_jax_checks_indices_under_grad_vmap_and_export(tmp_path):
    import jax

    model = parsed("(int64[N] at) => (float[N, 2] y) { y = Gather (w, at) }", w=(3, 2))
    module = imported(generate(model, "jax", tmp_path))
    gradient = jax.grad(lambda params, at: module.forward(params, at).sum())
    for_each = jax.jit(jax.vmap(gradient, (None, 0)))
    found = for_each(module.load_params(), i64([[0, 0], [1, -1]]))["w"]
    assert found[..., 0].tolist() == [[2, 0, 0], [0, 1, 1]]
    good, bad = for_each(module.load_params(), i64([[0, 0], [1, 3]]))["w"]
    assert (np.isnan(good).any(), np.isnan(bad).any()) == (False, True)
    exported = jax.export.export(jax.jit(module.load()))(np.int32([0, 0]))
    assert np.isfinite(exported.call(np.int32([2, -3]))).all()
    assert np.isnan(exported.call(np.int32([2, 3]))).all()


@pytest.mark.parametrize(
    "body",
    [
        "rows = Gather (w, at)",
        """rows = If (flag) <then_branch = t () => (float[] p) { p = Gather (w, at) },
            else_branch = e () => (float[] q) { q = Gather (w, none) }>""",
        """first = Gather (w, none)
        rows = Loop (, flag, first) <body = b (int64 i, bool go, float[2, 2] old)
            => (bool on, float[2, 2] new) { on = Not (flag)  new = Gather (w, at) }>""",
    ],
    ids=["plain", "branch", "loop"],
)
def test_a_bad_index_spoils_jax_outputs_that_a_nan_would_not_reach(tmp_path, body):
    import jax

    text = f"""(int64[2] at, bool flag) => (float[2] y) <int64[2] none = {{0, 0}}> {{
        {body}  best = ArgMax <axis = 1, keepdims = 0> (rows)  y = Cast <to = 1> (best) }}"""
    model = parsed(text, w=f32([[0, 1], [1, 0]]))
    function = jax.jit(imported(generate(model, "jax", tmp_path)).load())
    assert function(i64([0, 1]), np.array(True)).tolist() == [1, 0]
    assert np.isnan(function(i64([0, 2]), np.array(True))).all()


def test_a_constant_bad_index_matters_only_where_its_jax_branch_is_taken(tmp_path):
    import jax

    text = """(float[N] x, bool flag) => (float y) <int64 fifth = {4}, int64 first = {0}> {
        y = If (flag) <then_branch = t () => (float p) { p = Gather (x, fifth) },
            else_branch = e () => (float q) { q = Gather (x, first) }> }"""
    function = jax.jit(imported(generate(parsed(text), "jax", tmp_path)).load())
    assert function(f32([7, 8]), np.array(False)) == 7
    assert np.isnan(function(f32([7, 8]), np.array(True)))


@pytest.mark.parametrize(
    ("trips", "step"),
    [('""', "o = Gather (table, a)"), ("count", "o = Add (a, one)")],
    ids=["inside", "ahead"],
)
def test_a_bad_index_ends_a_compiled_jax_loop(tmp_path, trips, step):
    import jax

    text = f"""(int64[3] table, int64 k) => (float y) <bool yes = {{1}}, int64 one = {{1}}> {{
        {"count = Gather (table, k)" * (trips == "count")}
        last = Loop ({trips}, yes, k) <body = b (int64 i, bool c, int64 a) => (bool on, int64 o) {{
            {step}  on = Greater (o, one) }}>
        y = Cast <to = 1> (last) }}"""
    function = jax.enable_x64(True)(
        jax.jit(imported(generate(parsed(text), "jax", tmp_path)).load())
    )
    assert np.isfinite(function(i64([0, 0, 1]), np.array(2)))
    assert np.isnan(function(i64([0, 0, 1]), np.array(7)))


def test_a_range_between_sizes_keeps_its_length_in_double():
    import torch

    model = parsed("""(float[H] x) => (float[?] y) <float step = {0.1}, float zero = {0}> {
        size = Size (x)  count = Cast <to = 1> (size)  end = Mul (count, step)
        y = Range (zero, end, step) }""")
    module = to_module(model).double()
    for size in range(1, 20):
        found = module(torch.zeros(size).double())
        (wanted,) = run_ort(model, {"x": np.zeros(size, f32)})
        assert (len(found), found.dtype) == (len(wanted), torch.float64)


def test_jax_raises_under_jit_for_integers_at_indices_that_sizes_give(tmp_path):
    import jax

    model = parsed("""(int64[N] x, float[M] other) => (int64[1] y) {
        at = Shape (other) twice = Abs (at) places = Tile (twice, at) y = Gather (x, places) }""")
    function = jax.jit(imported(generate(model, "jax", tmp_path)).load())
    assert function(i64([5, 6]), f32([0])).tolist() == [6]
    with pytest.raises(IndexError):
        function(i64([5]), f32([0]))


@pytest.mark.parametrize("node", ["InstanceNormalization", "GroupNormalization <num_groups = 2>"])
def test_a_norm_of_one_pixel_gives_its_bias(node, compiled):
    text = f"(float[1, 2, H, W] x) => (float[1, 2, H, W] y) {{ y = {node} (x, scale, bias) }}"
    function = compiled(model := parsed(text, scale=f32([1, 2]), bias=f32([3, 4])))
    x = np.arange(8, dtype=f32).reshape(1, 2, 2, 2)
    assert_matches(function(x), run_ort(model, {"x": x}), 1e-5, 0)
    assert_matches(function(x[..., :1, :1]), [f32([[[[3]], [[4]]]])], 0, 0)


def test_a_phase_is_a_number_unless_the_frame_is_silent(compiled):
    model = parsed("""(float[2, 20, 1] x) => (float[] y)
            <int64 size = {20}, int64 first = {0}, int64 second = {1}> {
        bins = STFT (x, size, , size)
        real = Gather <axis = 3> (bins, first) imag = Gather <axis = 3> (bins, second)
        slope = Div (imag, real) y = Atan (slope) }""")
    ((steady, silent),) = compiled(model)(f32([[[0.3]], [[0]]]).repeat(20, 1))
    assert np.isfinite(steady).all()
    assert np.isnan(silent).all()


def test_values_that_the_frameworks_treat_in_their_own_way(compiled):
    model = parsed("""(float[4] x) => (float[4] a, int8[4] b, float[4] c)
            <float scale = {0.5}, int8 zero = {0}, float small = {0.001}> {
        a = ThresholdedRelu (x) b = QuantizeLinear (x, scale, zero)
        c = Mod <fmod = 1> (x, small) }""")
    x = f32([np.nan, np.inf, 3e38, -0.0])
    assert_matches(compiled(model)(x), run_ort(model, {"x": x}), 0, 0)


@pytest.mark.parametrize(
    "rest",
    [
        "s = Shape <end = 1> (x) t = Concat <axis = 0> (s, s) y = Reshape (x, t)",
        "y = Hardmax <axis = 0> (x)",
        "t = Unsqueeze (x, last) y = DFT (t)",
    ],
)
def test_an_empty_batch(rest, compiled):
    model = parsed(f"(float[N, M] x) => (float[] y) <int64[1] last = {{-1}}> {{ {rest} }}")
    (y,) = compiled(model)(np.zeros((0, 4), f32))
    assert y.shape[:2] == (0, 4)


def test_constant_exponents(compiled):
    model = parsed("""(float[6] x) => (float[6] a, float[6] b, float[6] c)
            <float half = {0.5}, float minus_half = {-0.5}, int64 three = {3}> {
        a = Pow (x, half) b = Pow (x, minus_half) c = Pow (x, three) }""")
    x = f32([-np.inf, np.inf, -0.0, 0, -4, 4])
    assert_matches(compiled(model)(x), run_ort(model, {"x": x}), 1e-6, 0)


def test_two_inputs_may_give_one_name_two_sizes(compiled):
    model = parsed("""(float[N] a, float[N] b) => (int64[1] size, float[] flat, float[] both) {
        size = Shape (b) flat = Flatten (b) both = Add (a, b) }""")
    feed = {"a": f32([1]), "b": f32([1, 2, 3])}
    assert_matches(compiled(model)(*feed.values()), run_ort(model, feed), 0, 0)


CONVERTED = {
    "an input": "(float[2, 4] x, bool[2, 4] m) => (float[2, 2] y) {t = Transpose (x)",
    "a weight": "(bool[2, 4] m) => (float[2, 2] y) {t = Identity (w)",
}


@pytest.mark.parametrize("start", CONVERTED.values(), ids=CONVERTED)
@pytest.mark.parametrize("dtype", [np.float64, f16])
def test_casts_follow_the_module_to_another_type(start, dtype, tmp_path):
    import torch

    model = parsed(f"{start} f = Cast <to = 1> (m) y = MatMul (f, t) }}", w=(4, 2))
    arrays = {"x": np.arange(8, dtype=f32).reshape(2, 4), "m": np.eye(2, 4, dtype=bool)}
    feed = {port.name: arrays[port.name] for port in model.graph.input}
    module = imported(generate(model, "torch", tmp_path)).load().to(getattr(torch, dtype.__name__))
    outputs = call(
        module, "torch", (x.astype(dtype) if x.dtype == f32 else x for x in feed.values())
    )
    assert_matches(outputs, [y.astype(dtype) for y in run_ort(model, feed)], 1e-3, 0)


@pytest.mark.parametrize(
    "rest",
    [
        "y = Attention (q, k, v)",
        "a = Concat <axis = 2> (k, q) b = Concat <axis = 2> (v, q) y = Attention (q, a, b)",
        "t = Transpose <perm = [0, 1, 3, 2]> (k) s = MatMul (q, t) "
        "w = Softmax (s) y = MatMul (w, v)",
    ],
)
def test_attention_raises_if_it_has_more_values_than_keys(rest, compiled):
    ports = "(float[1, 1, 2, 4] q, float[1, 1, T, 4] k, float[1, 1, T, 4] v) => (float[] y)"
    function = compiled(parsed(f"{ports} {{ {rest} }}", opset=23))
    q, k, v = (np.ones((1, 1, length, 4), f32) for length in (2, 3, 5))
    assert_matches(function(q, k, k), [q], 1e-6, 0)
    with pytest.raises((RuntimeError, TypeError, ValueError)):
        function(q, k, v)


def test_a_threshold_is_not_rounded_to_16_bits(compiled):
    model = parsed("(float16[1] x) => (float16[1] y) { y = ThresholdedRelu <alpha = 0.3> (x) }")
    assert compiled(model)(f16([0.3]))[0] == f16(0.3)


def test_a_slice_may_have_the_largest_step(compiled):
    model = parsed(f"""(float[3, 2] x) => (float[1, 2] y)
        <int64[1] zero = {{0}}, int64[1] far = {{{2**63 - 1}}}>
        {{ y = Slice (x, zero, far, zero, far) }}""")
    assert compiled(model)(f32([[1, 2], [3, 4], [5, 6]]))[0].tolist() == [[1, 2]]
