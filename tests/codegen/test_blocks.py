"""Finding modules and loops, which must never change a result."""

import random

import numpy as np
import pytest

from tests.support.generated import assert_passes_ruff, call, imported, parsed
from tests.support.node_cases import assert_matches
from tests.support.runtime import run_ort
from tests.support.stacks import stack
from zonnx.codegen import generate

TARGETS = "torch", "jax"
X = np.random.default_rng(0).standard_normal((3, 4), np.float32)


def checked_source(model, target, folder):
    script = generate(model, target, folder)
    feed = {port.name: X + place for place, port in enumerate(model.graph.input)}
    outputs = call(imported(script).load(), target, feed.values())
    assert_matches(outputs, run_ort(model, feed), 1e-4, 1e-4)
    return script.read_text()


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("naming", ["scopes", "keys", "nothing"])
def test_equal_blocks_are_written_once(naming, target, tmp_path):
    model = stack(9, naming, outputs=[f"e{block}" for block in range(9)])
    source = checked_source(model, target, tmp_path)
    assert (source.count("leaky_relu("), source.count("sigmoid("), source.count(" zip(")) == (
        1,
        1,
        1,
    )
    assert_passes_ruff(tmp_path / "model.py")


@pytest.mark.parametrize("target", TARGETS)
def test_many_inputs_for_the_layers_come_as_one_tuple(target, tmp_path):
    model = stack(26, "scopes", outputs=["own3"])
    assert "*own" in checked_source(model, target, tmp_path)


def _another_slope(nodes):
    nodes[2][4]["alpha"] = 0.5


def _swapped_operands(nodes):
    nodes[5][2].reverse()


def _another_edge(nodes):
    nodes[6][2][0] = "x1"


def _another_blocks_weight(nodes):
    nodes[3][2][1] = nodes[3][2][1].replace("3", "1")


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("naming", ["scopes", "keys", "nothing"])
@pytest.mark.parametrize(
    "twist", [_another_slope, _swapped_operands, _another_edge, _another_blocks_weight]
)
def test_a_near_twin_stays_apart(twist, naming, target, tmp_path):
    model = stack(7, naming, lambda block, nodes: block == 3 and twist(nodes))
    # The block whose weight is borrowed may differ from the others too.
    assert checked_source(model, target, tmp_path).count("leaky_relu(") in (2, 3)


@pytest.mark.parametrize("seed", range(20))
def test_no_scope_or_wiring_changes_a_result(seed, tmp_path):
    rng, depth = random.Random(seed), 5
    places = [
        "/",
        "/net/",
        "/net/layers/",
        "/0/",
        "/net/layers.1/",
        "/net/layers.9/up/",
        "/if/a b/",
    ]

    def change(block, nodes):
        for node in nodes:
            if rng.random() < 0.1:
                node[0] = rng.choice(places)
            if block and node[1] in ("Mul", "Sub", "Add") and rng.random() < 0.15:
                node[2][rng.randrange(2)] = f"{rng.choice('cdex')}{rng.randrange(block)}"

    outputs = rng.sample([f"{name}{block}" for name in "cde" for block in range(depth)], seed % 9)
    model = stack(depth, ("scopes", "scopes", "keys", "nothing")[seed % 4], change, outputs)
    checked_source(model, "jax" if seed % 5 == 0 else "torch", tmp_path)


@pytest.mark.parametrize("seed", range(20))
def test_blocks_may_share_weights_and_take_turns(seed, tmp_path):
    rng = random.Random(seed)

    def change(block, nodes):
        owner = f"layers.{block % 2}"
        for node in nodes:
            node[0] = f"/net/{owner}/{node[0]}" if rng.random() < 0.7 else node[0]
            node[2] = [name.replace(f"layers.{block}", owner) for name in node[2]]

    checked_source(stack(5, "scopes", change), "torch", tmp_path)


@pytest.mark.parametrize("target", TARGETS)
def test_quantized_layers_go_where_their_weights_names_say(target, tmp_path):
    steps = (
        f"""w{i} = DequantizeLinear ("layers.{i}.weight_quantized", scale)
        p{i} = MatMul (x{i}, w{i}) x{i + 1} = Tanh (p{i})"""
        for i in range(5)
    )
    rng = np.random.default_rng(0)
    shapes = enumerate([(4, 9), *[(9, 9)] * 4])
    weights = {f"layers.{i}.weight_quantized": rng.integers(-9, 9, s, "i1") for i, s in shapes}
    text = f"(float[N, 4] x0) => (float[N, 9] x5) {{ {' '.join(steps)} }}"
    source = checked_source(parsed(text, scale=np.float32(0.1), **weights), target, tmp_path)
    assert source.count("tanh(") == 1


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("axes", "order", "is_rotation"),
    [((1, -1), "n, a", True), ((1, 1), "a, n", False), ((1, 0), "n, a", False)],
)
def test_only_a_rotation_of_halves_is_called_one(axes, order, is_rotation, target, tmp_path):
    model = parsed(f"""(float[N, 4] x) => (float[] y) {{
        a, b = Split <axis = {axes[0]}, num_outputs = 2> (x) n = Neg (b)
        y = Concat <axis = {axes[1]}> ({order}) }}""")
    assert ("rotate_half(" in checked_source(model, target, tmp_path)) == is_rotation


def test_jax_keeps_a_table_whose_line_is_wrapped(tmp_path):
    name = "t" * 72
    text = f"(float[N, 4] {'x' * 72}) => (float[N, 20] {'y' * 72})"
    body = f"{{ {'y' * 72} = Gather <axis = 1> ({'x' * 72}, {name}) }}"
    checked_source(parsed(f"{text} {body}", **{name: np.arange(20) % 4}), "jax", tmp_path)


FUNCTIONS = """(float[N, 4] x) => (float[N, 4] y) {
    a = my.Block <slope = 0.5> (x, w) b = my.Block <slope = 0.5> (a, w2)
    y = my.Block <slope = 0.25> (b, w)
}
<domain: "my", opset_import: ["": 21, "my": 1]> Block <slope> (x, w) => (y) {
    t = MatMul (x, w) g = my.Gate (t) y = LeakyRelu <alpha: float = @slope> (g) }
<domain: "my", opset_import: ["": 21]> Gate (x) => (y) { t = Tanh (x) y = Mul (x, t) }"""


@pytest.mark.parametrize("target", TARGETS)
def test_local_functions_stay_functions(target, tmp_path):
    model = parsed(FUNCTIONS, w=(4, 4), w2=(4, 4))
    model.opset_import.add(domain="my", version=1)
    source = checked_source(model, target, tmp_path)
    assert [source.count(f"{name}(") for name in ("gate", "block", "block_2", "tanh")] == [
        3,
        3,
        2,
        1,
    ]


def test_no_parameter_is_folded_away(tmp_path):
    model = parsed(
        """(float[N, 2, 5] x) => (float[N, 1, 5] y) {
            a = Conv (x, w) b = BatchNormalization (a, scale, shift, mean, variance)
            c = Mul (b, gain) y = Conv (c, last, single) }""",
        w=(3, 2, 1),
        **dict.fromkeys(["scale", "variance"], np.ones(3, np.float32)),
        **dict.fromkeys(["shift", "mean"], np.zeros(3, np.float32)),
        gain=np.ones((3, 1), np.float32),
        last=(1, 3, 1),
        single=(1,),
    )
    module = imported(generate(model, "torch", tmp_path)).load()
    assert sorted(name for name, _ in module.named_parameters()) == [
        "batch_norm.bias",
        "batch_norm.weight",
        "conv.weight",
        "conv_2.bias",
        "conv_2.weight",
        "gain",
    ]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    "keys",
    [
        ("a.b", "a.b.c", "a.0"),
        ("0.weight", "2.weight", "7.0.w"),
        ("list.0", "list.2", "list.3.w"),
        ("class.if", "a-b.forward", "training.__init__"),
        ("a.b c", "a.b_c", 'x."); raise SystemExit #'),
        ("0.w", "name.w", "a.99999999999.w"),
    ],
)
def test_any_keys_give_a_tree(keys, target, tmp_path):
    model = parsed(
        "(float[N, 4] x) => (float[N, 4] y) { a = Mul (x, p) b = Sub (a, qq) y = Mul (b, rrr) }",
        **dict.fromkeys(["p", "qq", "rrr"], (4,)),
    )
    for node, tensor, key in zip(model.graph.node, model.graph.initializer, keys, strict=True):
        node.input[1] = tensor.name = key
    checked_source(model, target, tmp_path)


ATTENTION = """(float[N, 4, S, 2] q, float[N, 2, T, 2] k, float[N, 2, T, 2] v, float[N, 1, S, U] m)
        => (float[N, 4, S, 2] y) <int64[1] two = {2}, int64[5] wide = {1, 1, 2, 1, 1},
        int64[4] heads = {0, 4, -1, 2}, float half = {0.5}, float zero = {0}> {
    k1 = Unsqueeze (k, two) k2 = Expand (k1, wide) k3 = Reshape (k2, heads)
    v1 = Unsqueeze (v, two) v2 = Expand (v1, wide) v3 = Reshape (v2, heads)
    keys = Transpose <perm = [0, 1, 3, 2]> (k3)
    dots = MatMul (q, keys) scaled = Mul (dots, half) scores = Add (scaled, m)
    weights = Softmax (scores) ENDING
}"""


@pytest.mark.parametrize("target", TARGETS)
def test_layers_stay_alike_though_all_take_their_length_from_one_cache(target, tmp_path):
    layers = (
        f"""k{i} = Concat <axis = 2> (past{i}, x{i}) u{i} = Unsqueeze (k{i}, two)
        e{i} = Expand (u{i}, wide) r{i} = Reshape (e{i}, joined)
        p{i} = MatMul (r{i}, "layers.{i}.weight") s{i} = Slice (p{i}, zero, two, one)
        x{i + 1} = ReduceMean (s{i}, two)"""
        for i in range(3)
    )
    caches = ", ".join(f"float[1, 2, P, 4] past{i}" for i in range(3))
    model = parsed(
        f"""(float[1, 2, 1, 4] x0, {caches}, float[T] mask) => (float[] x3)
        {{
        t = Shape (mask) wide = Concat <axis = 0> (one, two, two, t, four)
        joined = Concat <axis = 0> (one, four, t, four) {" ".join(layers)} }}""",
        **{f"layers.{i}.weight": (4, 4) for i in range(3)},
        **dict(zip(("zero", "one", "two", "four"), np.int64([[0], [1], [2], [4]]), strict=True)),
    )
    for place, node in enumerate(model.graph.node[3:]):
        node.name = f"/layers.{place // 7}/{node.output[0]}"
    script, rng = generate(model, target, tmp_path), np.random.default_rng(0)
    assert script.read_text().count(".repeat") == 1
    for lengths in (2, 2, 2), (2, 0, 2):
        shapes = [(1, 2, 1, 4), *((1, 2, length, 4) for length in lengths), (3,)]
        arrays = [rng.standard_normal(shape, np.float32) for shape in shapes]
        feed = {port.name: array for port, array in zip(model.graph.input, arrays, strict=True)}
        outputs = call(imported(script).load(), target, arrays)
        assert_matches(outputs, run_ort(model, feed), 1e-4, 1e-4)


@pytest.mark.parametrize(
    "ending",
    [
        "y = MatMul (weights, v3)",
        "n = IsNaN (weights) w = Where (n, zero, weights) y = MatMul (w, v3)",
    ],
)
def test_spelled_out_attention_keeps_its_nans_in_the_fused_kernel(ending, tmp_path):
    model, rng = parsed(ATTENTION.replace("ENDING", ending)), np.random.default_rng(0)
    script = generate(model, "torch", tmp_path)
    assert "enable_gqa=True" in script.read_text()
    for columns in 5, 1:
        shapes = {"q": (2, 4, 3, 2), "k": (2, 2, 5, 2), "v": (2, 2, 5, 2), "m": (2, 1, 3, columns)}
        feed = {name: rng.standard_normal(shape, np.float32) for name, shape in shapes.items()}
        feed["m"][0, 0, 1], feed["q"][1, 2, 0, 0] = -np.inf, np.nan
        outputs = call(imported(script).load(), "torch", feed.values())
        assert_matches(outputs, run_ort(model, feed), 1e-5, 1e-6)


@pytest.mark.parametrize(
    ("body", "spoilers"),
    [
        (
            """t = Transpose <perm = [0, 1, 3, 2]> (k) s = MatMul (q, t)
            w = Softmax (s) y = MatMul (w, k)""",
            [np.nan, -np.inf],
        ),
        ("y = Attention (q, k, k)", [np.nan]),
    ],
)
def test_attention_without_a_finite_score_is_nan(body, spoilers, tmp_path):
    ports = "(float[1, 2, 3, 2] q, float[1, 2, 4, 2] k) => (float[1, 2, 3, 2] y)"
    model = parsed(f"{ports} {{ {body} }}", opset=23)
    module = imported(generate(model, "torch", tmp_path)).load()
    for spoiler in spoilers:
        q, k = np.ones((1, 2, 3, 2), np.float32), np.ones((1, 2, 4, 2), np.float32)
        q[0, 0, 1, 0], k[0, 1, :, 0] = spoiler, spoiler
        (y,) = call(module, "torch", [q, k])
        np.testing.assert_array_equal(y[0, :, :, 1], [[1, np.nan, 1], [np.nan] * 3])
