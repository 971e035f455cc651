"""Models on which the obvious rewrite gives other results, or a model that cannot run."""

import numpy as np
import pytest

import zonnx
from tests.support.inspection import op_types
from tests.support.runtime import run_ort
from tests.support.text_models import model_of
from zonnx.inliner import inline_local_functions
from zonnx.version_converter import convert_version

NEGATIVE = -np.arange(1, 10, dtype=np.float32)


def assert_same_results(rewritten, model, **feed):
    zonnx.checker.check_model(rewritten, full_check=True)
    for got, wanted in zip(run_ort(rewritten, feed), run_ort(model, feed), strict=True):
        np.testing.assert_array_equal(got, wanted, strict=True)


def test_zeros_before_a_max_pool_are_not_its_own_padding():
    model = model_of("""g (float[1, 1, 9] x) => (float[1, 1, 9] y)
        <int64[6] pads = {0, 0, 1, 0, 0, 1}> {
        padded = Pad(x, pads)  y = MaxPool<kernel_shape = [3]>(padded) }""")
    assert_same_results(zonnx.simplify(model), model, x=NEGATIVE.reshape(1, 1, 9))


def test_the_folded_size_of_a_resize_is_rounded_down():
    model = model_of("""g (float[9] x) => (int64[1] y) <float[1] scales = {0.75}> {
        resized = Resize(x, , scales)  y = Shape(resized) }""")
    simplified = zonnx.simplify(model)
    assert "Resize" not in op_types(simplified.graph)
    assert_same_results(simplified, model, x=NEGATIVE)


@pytest.mark.parametrize(
    "body",
    [
        "p = Mul(x, three)  q = Div(p, ten)  y = Ceil(q)",
        "p = Div(x, three)  q = Div(p, ten)  t = Transpose(q)  n = Neg(t)  y = Floor(n)",
        "s = Add(x, zero)  y = Reciprocal(s)",
        "p = Mul(x, tenth)  q = Mul(p, tenth)  y = Sin(q)",
        "p = Mul(x, huge)  y = Div(p, huge)",
        "p = Mul(x, three)  q = Mul(p, tenth)  y = local.Up(q)",
        "n = Neg(powers)  s = Sigmoid(n)  y = Log(s)",
        "l = Log(powers)  b = Log(ten)  q = Div(l, b)  e = Exp(l)  s = Add(q, e)  y = Floor(s)",
    ],
)
def test_rounding_and_overflow_stay_where_they_show(body):
    constants = """float zero = {0}, float three = {3}, float ten = {10}, float tenth = {0.1},
        float huge = {1e37}, float[4] powers = {10, 100, 1000, 10000}"""
    function = "def Up (v) => (w) { w = Ceil(v) }" if "Up" in body else ""
    model = model_of(f"g (float[n] x) => (float[?] y) <{constants}> {{ {body} }} {function}")
    assert_same_results(zonnx.simplify(model), model, x=-np.arange(1000, dtype=np.float32))


@pytest.mark.parametrize(
    "between",
    [
        "r = Resize(q, , scales)",
        'r = Einsum<equation = "abc->cba">(q)',
        "r = GlobalAveragePool(q)",
        "r = AveragePool<kernel_shape = [1]>(q)",
        "r = MatMul(q, one)",
        "r = Conv(q, one)",
        "flat = Squeeze(one, first)  eye = EyeLike(flat)  r = MatMul(q, eye)",
        "unit = Div(two, two)  w = DequantizeLinear(level, unit)  r = MatMul(q, w)",
        "fed = Sign(x)  r = MatMul(q, fed)",
        "r = Conv(q, thirds)",
        'r = Einsum<equation = "abc,abc->abc">(q, q)',
    ],
)
def test_a_step_is_seen_behind_nodes_that_keep_whole_numbers(between):
    model = model_of(f"""g (float[n, 1, 1] x) => (float[?, ?, ?] y) <float two = {{2}},
        float seven = {{7}}, float[3] scales = {{1, 1, 2}}, float[1, 1, 1] one = {{1}},
        float[1, 1, 1] thirds = {{0.33333334}}, int8[1, 1] level = {{1}}, int64[1] first = {{0}}> {{
        p = Div(x, two)  q = Div(p, seven)  {between}  y = Ceil(r) }}""")
    x = np.arange(0, 2800, 14, np.float32).reshape(-1, 1, 1)
    assert_same_results(zonnx.simplify(model), model, x=x)


@pytest.mark.parametrize(
    "weights", ["w = Transpose(trained)", "w = DequantizeLinear(levels, scale)"]
)
def test_trained_weights_shield_what_comes_before_them(weights):
    model = model_of(f"""g (float[n, 3] x) => (int64[n, 1] y) <
        float two = {{2}}, float seven = {{7}},
        float[2, 3] trained = {{0.3, -0.7, 0.1, 0.9, -0.2, 0.4}},
        int8[3, 3] levels = {{30, -70, 10, 90, -20, 40, -60, 80, 5}}, float scale = {{0.01}}> {{
        p = Div(x, two)  q = Div(p, seven)  {weights}  r = MatMul(q, w)
        y = ArgMax<axis = 1>(r) }}""")
    assert op_types(zonnx.simplify(model).graph).count("Div") < 2


@pytest.mark.parametrize("reader", ["", "s = Shape(a)  t = Size(s)  stop = Less(i, t)"])
@pytest.mark.parametrize("transform", [zonnx.simplify, lambda model: convert_version(model, 23)])
def test_a_loop_of_no_trip_keeps_the_declared_sizes(transform, reader):
    model = model_of(f"""g (float[n, 3] x, int64 trips) => (float[?, ?] y) <int64[1] z = {{0}}> {{
        rows = Loop(trips, "") <body = b (int64 i, bool go) => (bool on, float[2, 3] a) {{
            a = Neg(x)  {reader}  on = Identity({"stop" if reader else "go"}) }}>
        y = ReduceSum<keepdims = 0>(rows, z) }}""")
    for trips in 0, 2:
        x = NEGATIVE[:6].reshape(2, 3)
        assert_same_results(transform(model), model, x=x, trips=np.array(trips))


def test_a_colour_transform_and_its_inverse_keep_every_level():
    model = model_of("""g (uint8[n, 3] x) => (uint8[n, 3] y) <float[3] most = {255, 255, 255},
        float[3, 3] to = {0.299, -0.168736, 0.5,
            0.587, -0.331264, -0.418688, 0.114, 0.5, -0.081312},
        float[3, 3] back = {1, 1, 1, 0, -0.344136, 1.772, 1.402, -0.714136, 0}> {
        a = Cast<to = 1>(x)  b = Div(a, most)  c = MatMul(b, to)  d = Mul(c, most)
        e = MatMul(d, back)  y = Cast<to = 2>(e) }""")
    greys = np.arange(256, dtype=np.uint8).repeat(3).reshape(-1, 3)
    assert_same_results(zonnx.simplify(model), model, x=greys)


def test_a_target_that_only_the_runtime_knows_survives_the_loss_of_allowzero():
    text = """g (float[2, 3, 3] x) => (float[2, 3, 3] y) <float[2, 3, 3] z> {
        z = com.microsoft.Inverse(x)  y = Softmax<axis = 1>(z) }"""
    model = model_of(text, 11)
    model.opset_import.add(domain="com.microsoft", version=1)
    assert_same_results(convert_version(model, 13), model, x=np.float32([np.eye(3), -np.eye(3)]))


def test_a_declared_slice_in_opset_10_does_not_pass_for_its_input():
    model = model_of("""g (float[n, 4] x) => (float[n, 4] y)
        <int64[1] zero = {0}, int64[1] one = {1}, float[1, 4] a> {
        a = Slice(x, zero, one, zero)  b = Neg(a)  c = Exp(b)  d = ReduceMax(c)
        e = Mul(x, d)  f = Sin(e)  y = Cos(f) }""")
    assert_same_results(convert_version(model, 10), model, x=NEGATIVE[:8].reshape(2, 4))


def test_a_default_keeps_its_size_when_a_namesake_is_fixed():
    model = model_of("""g (float[n, 3] x, float[n, 3] w) => (float[n, 3] y)
        <float[1, 3] w = {1, 2, 3}> { y = Add(x, w) }""")
    fixed = zonnx.simplify(model, input_shapes={"x": [2, 3]})
    assert_same_results(fixed, model, x=NEGATIVE[:6].reshape(2, 3))
    with pytest.raises(ValueError, match=r"its default is \[1, 3\]"):
        zonnx.simplify(model, input_shapes={"w": [2, 3]})


def test_a_large_total_that_would_be_rounded_is_not_formed():
    model = model_of("""g (float[2] x) => (float[2] y)
        <float a = {16777216}, float b = {1048576.875}> { d = Sub(x, a)  y = Sub(d, b) }""")
    assert_same_results(zonnx.simplify(model), model, x=np.float32([17825792, 17825794]))


def test_an_integer_power_keeps_its_kernel():
    model = model_of("""g (int64[n] x) => (int64[n] y) <int64 two = {2}> {
        sizes = Shape(x)  twos = Expand(two, sizes)  y = Pow(x, twos) }""")
    assert_same_results(zonnx.simplify(model), model, x=np.int64([94906267, 5]))


def test_a_function_is_not_the_operator_of_its_name():
    model = model_of("""g (float[4] x) => (float[2] a, float[2] b)
        <int64[1] zero = {0}, int64[1] two = {2}, int64[1] four = {4}> {
        a = Slice(x, zero, two)  b = local.Slice(x, two, four) }
        def Slice (v, start, end) => (w) { part = Slice(v, start, end)  w = Neg(part) }""")
    assert_same_results(zonnx.simplify(model), model, x=NEGATIVE[:4])


@pytest.mark.parametrize(
    ("weight", "gain", "mean", "variance", "is_folded"),
    [
        (0.5, [1, 2], 1, 0.7, True),
        (1e-3, [1, 2e-3], 0, 1e4, False),
        (1, [1, 1], 1000, 0.3, False),
        (300, [1, 300], 0, 1, False),
    ],
    ids=["ordinary", "one_small_channel", "large_mean", "overflow"],
)
def test_half_precision_weights_keep_their_digits(weight, gain, mean, variance, is_folded):
    model = model_of("""g (float16[1, 1, 2] x) => (float16[1, 2, 2] y) {
        c = Conv(x, w)  y = BatchNormalization(c, gain, offset, mean, variance) }""")
    constants = {"w": [[[weight]]] * 2, "gain": gain, "offset": [0, 0]}
    for name, numbers in (constants | {"mean": [mean] * 2, "variance": [variance] * 2}).items():
        model.graph.initializer.append(zonnx.numpy_helper.from_array(np.float16(numbers), name))
    assert ("BatchNormalization" not in op_types(zonnx.simplify(model).graph)) == is_folded


@pytest.mark.parametrize("guard", ["Identity(w)", "Where(nan, zero, w)"])
@pytest.mark.parametrize("spoilt", ["q", "v", "mask"])
@pytest.mark.parametrize("number", [np.nan, -np.inf, np.finfo(np.float32).min])
def test_attention_gives_nan_and_zeros_in_the_same_places(guard, spoilt, number):
    feed = {name: np.ones((1, 1, 2, 2), np.float32) for name in ("q", "k", "v", "mask")}
    feed[spoilt][..., 0, :] = number
    ports = ", ".join(f"float[1, 1, 2, 2] {name}" for name in feed)
    model = model_of(
        f"""g ({ports}) => (float[1, 1, 2, 2] y) <float zero = {{0}}> {{
        s = MatMul(q, k)  t = Add(s, mask)  w = Softmax(t)  nan = IsNaN(w)
        g = {guard}  y = MatMul(g, v) }}""",
        23,
    )
    simplified = zonnx.simplify(model)
    assert "Attention" in op_types(simplified.graph)
    assert_same_results(simplified, model, **feed)


def test_a_function_before_opset_9_gets_no_constant_of_integers():
    text = """g (float[2, 3] x) => (float[1, 1, 6] y) { y = local.F(x) }
        def F (a) => (c) { b = Flatten<axis = 0>(a)  c = Unsqueeze<axes = [0]>(b) }"""
    model = model_of(text, 8)
    assert_same_results(zonnx.simplify(model), model, x=NEGATIVE[:6].reshape(2, 3))


def test_an_even_split_gets_the_count_that_opset_18_demands():
    text = "g (float[9] x) => (float[3] a, float[3] b, float[3] c) { a, b, c = Split(x) }"
    model = model_of(text, 11)
    assert_same_results(convert_version(model, 18), model, x=NEGATIVE)


@pytest.mark.parametrize("flag", [False, True])
def test_a_call_in_a_branch_whose_body_has_branches_that_capture(flag):
    model = model_of("""g (float[9] x, bool c) => (float[9] y) {
            t = Mul(x, x)
            y = If(c) <then_branch = a () => (float[9] p) { p = local.Choose(t, c) },
                       else_branch = b () => (float[9] q) { q = local.Choose(x, c) }> }
        def Choose (v, flag) => (w) {
            t = Neg(v)
            w = If(flag) <then_branch = a () => (float[9] p) { p = Sub(t, v) },
                          else_branch = b () => (float[9] q) { q = Mul(t, v) }> }""")
    inlined = inline_local_functions(model)
    assert not inlined.functions
    assert_same_results(inlined, model, x=NEGATIVE, c=np.array(flag))


@pytest.mark.parametrize(
    ("weight", "bias", "tail", "x"),
    [
        pytest.param(1, -1e5, "Mul(c, third)", 1e5 + 1, id="the bias cancels the product"),
        pytest.param(1, 2**23, "Sub(c, b)", 0.3, id="a term cancels the bias"),
        pytest.param(1e20, 0, "Div(c, huge)", 1e20, id="a factor would hide an overflow"),
        pytest.param(1e30, 0, "Mul(c, mixed)", 1e30, id="a zero would hide an overflow"),
        pytest.param([[1], [-1]], 0, "Mul(c, huge)", 1e20, id="a factor would cause an overflow"),
    ],
)
def test_extreme_constants_stay_out_of_single_precision_weights(weight, bias, tail, x):
    model = model_of(f"""g (float[1, 2] x) => (float[1, 2] y)
        <float third = {{0.3}}, float huge = {{1e20}}, float[2] mixed = {{0, 1}}> {{
        c = Gemm(x, w, b)  y = {tail} }}""")
    for name, array in ("w", np.broadcast_to(weight, (2, 2)) / 2), ("b", np.full(2, bias)):
        model.graph.initializer.append(zonnx.numpy_helper.from_array(np.float32(array), name))
    assert_same_results(zonnx.simplify(model), model, x=np.full((1, 2), x, np.float32))


def test_a_total_carries_the_last_bit_of_its_terms_to_a_step():
    model = model_of("""g (float[n, 1] x) => (float[n, 1] y)
        <float a = {5}, float b = {11}, int64[1] axes = {1}> {
        p = Div(x, a)  q = Div(p, b)  total = ReduceSum(q, axes)  y = Floor(total) }""")
    simplified = zonnx.simplify(model)
    assert op_types(simplified.graph) == op_types(model.graph)
    assert_same_results(simplified, model, x=np.arange(999, dtype=np.float32)[:, None] * 55)


def test_the_larger_of_two_zeros_depends_on_their_order():
    model = model_of("""g (float[2] x, float[2] z) => (float[2] y, float[2] w) {
        a = Max(x, z)  b = Max(z, x)  y = Reciprocal(a)  w = Reciprocal(b) }""")
    zeros = np.float32([0, -0.0])
    assert_same_results(zonnx.simplify(model), model, x=zeros, z=-zeros)


@pytest.mark.parametrize("number", [300, 1e-4])
def test_a_constant_beyond_the_range_of_half_precision_is_left_to_the_runtime(number):
    model = model_of("""g (float16[1] x) => (float16[1] y) {
        square = Mul(k, k)  root = Sqrt(square)  y = Mul(x, root) }""")
    model.graph.initializer.append(zonnx.numpy_helper.from_array(np.float16(number), "k"))
    assert_same_results(zonnx.simplify(model), model, x=np.float16([2]))


def test_a_small_file_does_not_become_a_huge_mel_matrix():
    model = model_of("""g () => (float[?, ?] y) <int64 bands = {8000}, int64 rate = {16000},
        float low = {0}, float high = {8000}> {
        y = MelWeightMatrix(bands, rate, rate, low, high) }""")
    with pytest.raises(RuntimeError, match=r"MelWeightMatrix.*a constant of over"):
        convert_version(model, 16)
