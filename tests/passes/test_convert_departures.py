"""Where onnxruntime departs from the standard, a conversion keeps its result or is refused."""

import numpy as np
import pytest

import zonnx
import zonnx.codegen
from tests.support.runtime import run_ort
from tests.support.text_models import model_of
from zonnx.checker import ValidationError
from zonnx.inliner import inline_local_functions, inline_selected_functions
from zonnx.version_converter import ConvertError, convert_version

ONE_HOT = "g (int64[3] x) => (y) <int64 n = {3}, float[2] v = {0, 1}> { y = OneHot(x, n, v) }"
CLIP = "g (float16[3] x) => (y) <float16 low = {0}> { y = Clip(x, low) }"
HALVES = np.float16([np.inf, -np.inf, 1])


@pytest.mark.parametrize(
    ("text", "x", "own", "wanted"),
    [
        *((ONE_HOT, np.int64([-1, -5, 2]), 9, wanted) for wanted in (8, 13)),
        *((CLIP, HALVES, *opsets) for opsets in [(11, 13), (11, 10), (13, 11), (13, 10)]),
    ],
)
def test_the_result_is_kept(text, x, own, wanted):
    model = model_of(text, own)
    before, after = (run_ort(m, {"x": x}) for m in (model, convert_version(model, wanted)))
    np.testing.assert_array_equal(after, before)


def log_sum_exp(element):
    return f"g ({element}[N, 2] x) => (y) {{ y = ReduceLogSumExp<axes = [1], keepdims = 0>(x) }}"


@pytest.mark.parametrize("wanted", [18, 28])
@pytest.mark.parametrize(("element", "dtype"), [("float", np.float32), ("float16", np.float16)])
def test_a_sum_of_exponentials_stays_finite(element, dtype, wanted):
    model = convert_version(model_of(log_sum_exp(element), 13), wanted)
    (y,) = run_ort(model, {"x": dtype([[800, 800], [-800, -800], [-np.inf, -np.inf]])})
    np.testing.assert_allclose(y, np.log(2) + np.array([800, -800, -np.inf]), rtol=1e-3)


def test_generated_code_keeps_its_own_sum_of_exponentials(tmp_path):
    path = zonnx.codegen.generate(model_of(log_sum_exp("float"), 13), "torch", tmp_path)
    assert "logsumexp(" in path.read_text()


@pytest.mark.parametrize("is_constant", [True, False])
@pytest.mark.parametrize("scales", [(1.1, 0.6), (1.5, 0.6), (1.1, 1.1), (0.3, 1.2), (2.0, 3.0)])
def test_a_small_growth_beside_a_shrinking(scales, is_constant):
    ports = f") => (y) <float[2] s = {{{scales[0]}, {scales[1]}}}>"
    ports = ports if is_constant else ", float[2] s) => (y)"
    model = model_of(f"g (float[H, W] x{ports} {{ y = Resize(x, s) }}", 10)
    converted = convert_version(model, 13)
    for height, width in (4, 5), (7, 4), (12, 11):
        feed = {"x": np.arange(height * width, dtype=np.float32).reshape(height, width)}
        feed |= {} if is_constant else {"s": np.float32(scales)}
        np.testing.assert_array_equal(run_ort(converted, feed), run_ort(model, feed))


@pytest.mark.parametrize("mode", ["bilinear", "nearest"])
@pytest.mark.parametrize("grid", [(2, 3, 4), (0, 3, 4), (2, 0, 4), (2, 3, 0)])
def test_sampling_at_no_points_or_beside_an_infinite_edge(mode, grid):
    text = f"""g (float[N, 2, 3, 3] x, float[N, H, W, 2] grid) => (y) {{
        y = GridSample<mode = "{mode}">(x, grid) }}"""
    model, rng = model_of(text, 16), np.random.default_rng(0)
    x = rng.random((grid[0], 2, 3, 3), np.float32)
    x[:, 0, 0] = np.inf
    feed = {"x": x, "grid": np.float32(rng.uniform(-2, 2, (*grid, 2)))}
    (before,), (after,) = (run_ort(m, feed) for m in (model, convert_version(model, 13)))
    np.testing.assert_allclose(after, before, atol=1e-6, strict=True)


def test_a_point_that_is_not_finite_spares_the_others():
    text = "g (float[1, 1, 1, 1] x, float[1, 1, 3, 2] grid) => (y) { y = GridSample(x, grid) }"
    grid = np.float32([[[[np.nan, 0], [np.inf, 0], [0, 0]]]])
    feed = {"x": np.full((1, 1, 1, 1), 5, np.float32), "grid": grid}
    (y,) = run_ort(convert_version(model_of(text, 16), 13), feed)
    assert y[0, 0, 0, 2] == 5


def test_an_infinite_point_reads_the_border():
    text = """g (float[1, 1, 1, 2] x, float[1, 1, 2, 2] grid) => (y) {
        y = GridSample<padding_mode = "border">(x, grid) }"""
    feed = {"x": np.float32([[[[3, 5]]]]), "grid": np.float32([[[[-np.inf, 0], [np.inf, 0]]]])}
    (y,) = run_ort(convert_version(model_of(text, 16), 13), feed)
    assert y.ravel().tolist() == [3, 5]


@pytest.mark.parametrize("wanted", [10, 7])
def test_nan_stays_last_among_the_smallest(wanted):
    model = model_of(TOP_K.replace("sorted", "largest").replace("[9]", "[3, 4]"), 13)
    x = np.float32([[np.nan, 2, 1, 3], [np.nan, -np.inf, np.nan, 0], [np.inf, 1, np.inf, -1]])
    values, indices = run_ort(convert_version(model, wanted), {"x": x})
    np.testing.assert_array_equal(values, [[1, 2, 3], [-np.inf, 0, np.nan], [-1, 1, np.inf]])
    assert indices.tolist() == [[2, 1, 3], [1, 3, 0], [3, 1, 0]]


@pytest.mark.parametrize("wanted", [23, 24])
@pytest.mark.parametrize("rows", [1, "M"])
@pytest.mark.parametrize("window", [-1, 1])
def test_a_mask_that_all_queries_share(window, rows, wanted):
    text = f"""g (float[1, 2, S, 4] q, float[1, 1, {rows}, S] mask) => (y) {{
        y = Attention<left_window_size = {window}>(q, q, q, mask) }}"""
    model, rng = model_of(text, 25), np.random.default_rng(0)
    feed = {"q": rng.random((1, 2, 3, 4), np.float32), "mask": rng.random((1, 1, 1, 3), np.float32)}
    after = run_ort(convert_version(model, wanted), feed)
    np.testing.assert_allclose(after, run_ort(model, feed), rtol=1e-5)


def pool(size, attributes):
    return f"g (float[1, 1, {size}] x) => (y) {{ y = AveragePool<{attributes}>(x) }}"


def attention(queries, keys):
    return f"""g (float[1, 2, {queries}, 4] q, float[1, 2, {keys}, 4] k, float[1, 2, P, 4] past)
        => (y, keys, values) {{
            y, keys, values = Attention<is_causal = 1>(q, k, k, "", past, past) }}"""


OVERSIZED = "kernel_shape = [4], strides = [2], count_include_pad = 1"
SPARSE = 'kernel_shape = [1], strides = [2], auto_pad = "SAME_UPPER"'
SELF_ATTENTION = attention("S", 1).replace("(q, k, k,", "(q, q, q,")
TOP_K = "g (float[9] x) => (v, i) <int64[1] k = {3}> { v, i = TopK<sorted = 0>(x, k) }"
REVERSAL = """g (float[6] x) => (y) {
    far = Constant<value = int64[1] {9223372036854775807}>()
    back = Constant<value = int64[1] {-1}>()
    y = Slice(x, far, far, back, back) }"""
VOLUME = """g (float[1, 8, 8] x) => (y) <int64[3] size = {4, 4, 4}, int64[3] block = {2, 2, 2}> {
    y = Col2Im<dilations = [2, 2, 2]>(x, size, block) }"""


@pytest.mark.parametrize(
    ("text", "own", "wanted", "nearest"),
    [
        (pool(3, OVERSIZED), 17, 21, 18),
        (pool(3, OVERSIZED), 21, 17, 19),
        (pool(8, SPARSE), 21, 17, 19),
        (pool("N", SPARSE), 21, 17, 19),
        (attention(1, 3), 24, 21, 23),
        (attention(1, 3), 23, 25, 24),
        (attention("S", "S"), 23, 21, 23),
        (TOP_K, 13, 10, 11),
        (REVERSAL, 13, 7, 10),
        (log_sum_exp("int32"), 13, 28, 27),
        (VOLUME, 21, 17, 18),
    ],
)
def test_a_result_that_would_change_is_refused(text, own, wanted, nearest):
    with pytest.raises(ConvertError, match=f"opset that works is {nearest}"):
        convert_version(model_of(text, own), wanted)


@pytest.mark.parametrize(
    ("text", "own", "wanted"),
    [
        (pool(4, OVERSIZED), 21, 17),
        (pool(7, SPARSE), 21, 17),
        (SELF_ATTENTION, 23, 21),
        (SELF_ATTENTION, 23, 25),
        (attention("S", 1), 23, 21),
        (attention(2, "S"), 23, 21),
        (attention(1, 1), 23, 21),
        (TOP_K, 11, 21),
    ],
)
def test_their_ordinary_kin_are_converted(text, own, wanted):
    assert convert_version(model_of(text, own), wanted).opset_import[0].version == wanted


@pytest.mark.parametrize("pads", [[0, 0, 0, 0], [1, 0, 0, 1]])
@pytest.mark.parametrize(("own", "wanted"), [(9, 21), (17, 19), (21, 17), (19, 7)])
def test_an_average_is_kept_at_sizes_below_its_window(pads, own, wanted):
    window = f"kernel_shape = [4, 3], strides = [3, 2], pads = {pads}, count_include_pad = 1"
    model = model_of(pool("H, W", window), own)
    converted = convert_version(model, wanted)
    for sizes in (2, 2), (2, 9), (9, 2), (9, 9):
        feed = {"x": np.random.default_rng(0).random((1, 1, *sizes), np.float32)}
        np.testing.assert_allclose(run_ort(converted, feed), run_ort(model, feed), rtol=1e-6)


@pytest.mark.parametrize("is_open", [True, False])
@pytest.mark.parametrize(
    ("node", "wanted"),
    [
        ("y = MaxPool<{}>(x)", 7),
        ("y, at = MaxPool<{}>(x)", 9),
        ("y = AveragePool<{}, count_include_pad = 1>(x)", 9),
        ("y = LpPool<{}>(x)", 17),
    ],
)
def test_an_axis_too_short_for_a_window_stays_empty(node, wanted, is_open):
    window = "kernel_shape = [5, 3], strides = [3, 2], pads = [1, 0, 0, 0], ceil_mode = 1"
    for height, width in (1, 4), (2, 1), (2, 2), (9, 8):
        sizes = "H, W" if is_open else f"{height}, {width}"
        ports = f"(float[1, 1, {sizes}] x) => ({node.partition(' =')[0]})"
        model = model_of(f"g {ports} {{ {node.format(window)} }}", 22)
        feed = {"x": np.random.default_rng(0).random((1, 1, height, width), np.float32)}
        results = (run_ort(m, feed) for m in (model, convert_version(model, wanted)))
        for before, after in zip(*results, strict=True):
            np.testing.assert_allclose(after, before, rtol=1e-6, strict=True)


@pytest.mark.parametrize(
    "window", ["kernel_shape = [3], pads = [1, 1], strides = [2]", "kernel_shape = [3]"]
)
def test_an_average_that_cannot_overhang_stays_one_node(window):
    model = model_of(pool("N", f"{window}, count_include_pad = 1"), 17)
    assert len(convert_version(model, 21).graph.node) == 1


@pytest.mark.parametrize(
    ("own", "tool"),
    [
        (25, lambda model: convert_version(model, 23)),
        (25, lambda model: convert_version(model, 21)),
        (
            23,
            lambda model: inline_selected_functions(model, [], True, inline_schema_functions=True),
        ),
    ],
)
def test_a_lone_query_goes_on_seeing_the_same_keys(own, tool):
    model, rng = model_of(attention("S", "T"), own), np.random.default_rng(0)
    lengths = {"q": 1, "k": 3, "past": 2}
    feed = {name: rng.random((1, 2, length, 4), np.float32) for name, length in lengths.items()}
    np.testing.assert_allclose(run_ort(tool(model), feed)[0], run_ort(model, feed)[0], rtol=1e-5)


def softmax_in_older_function(axis):
    text = f"""g (float[2, 3, 4] x) => (y) {{ y = local.F(x) }}
        def F(a) => (b) {{ b = Softmax<axis = {axis}>(a) }}"""
    model = model_of(text, 13)
    model.functions[0].opset_import[0].version = 11
    return model


@pytest.mark.parametrize("wanted", [12, 17])
def test_a_function_that_has_two_readings(wanted):
    with pytest.raises(ConvertError, match=r"function 'F'.*in the model's opset 13"):
        convert_version(softmax_in_older_function(1), wanted)
    with pytest.warns(UserWarning, match="keeps the meaning that it had in its function"):
        inline_local_functions(softmax_in_older_function(1), convert_version=True)
    plain = softmax_in_older_function(2)
    feed = {"x": np.arange(24, dtype=np.float32).reshape(2, 3, 4)}
    np.testing.assert_allclose(run_ort(convert_version(plain, wanted), feed), run_ort(plain, feed))


def shadowing(inner, other_branch_reads):
    return model_of(f"""g (float[1] x, bool c) => (y) <float[1] w = {{1}}> {{
        t = Add(x, w)
        y = If(c) <
            then_branch = a () => (float[1] p) <float[1] w = {{{inner}}}> {{ p = Add(t, w) }},
            else_branch = b () => (float[1] q) {{ q = Sub(t, {other_branch_reads}) }}> }}""")


@pytest.mark.parametrize("tool", [zonnx.simplify, lambda model: convert_version(model, 17)])
def test_an_initializer_that_hides_an_outer_value(tool):
    with pytest.raises(ValidationError, match="'w' is both an initializer"):
        tool(shadowing(10, "w"))
    feed = {"x": np.float32([2]), "c": np.array(True)}
    for model in shadowing(1, "w"), shadowing(10, "x"):
        assert run_ort(tool(model), feed) == run_ort(model, feed)
