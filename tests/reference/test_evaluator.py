import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import zonnx
from tests.support.runtime import run_ort
from zonnx import helper, numpy_helper, ops, parser
from zonnx._workbench.comparison import difference
from zonnx.reference import ReferenceEvaluator
from zonnx.reference.op_run import OpRun, OpRunExpand
from zonnx.reference.ops import load_op
from zonnx.reference.shape_annotation_checker import ShapeAnnotationError

X = np.float32([1, -2, 3])


def model_of(text):
    return parser.parse_model(f'<ir_version: 10, opset_import: ["": 21, "my": 1]> {text}')


def evaluator_of(text, **options):
    return ReferenceEvaluator(model_of(text), **options)


AFFINE = """g (float[N] x) => (float[N] y) <float[1] w = {2}> { p = Mul(x, w)  y = Neg(p) }"""
SCALE = """<domain: "my", opset_import: ["": 21]>
    Scale <by: float = 3.0> (x, shift) => (y) {
        k = Constant <value_float: float = @by> ()  p = Mul(x, k)  y = Clip(p, shift) }"""


def test_every_kind_of_source(tmp_path):
    model = model_of(AFFINE)
    zonnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, size_threshold=0)
    for source in model, model.SerializeToString(), tmp_path / "m.onnx", str(tmp_path / "m.onnx"):
        assert ReferenceEvaluator(source).run(None, {"x": X})[0].tolist() == [-2, 4, -6]
    assert ReferenceEvaluator(model.graph, {"": 21}).run(["p"], {"x": X})[0].tolist() == [2, -4, 6]
    node = helper.make_node("Clip", ["x", "", "top"], ["y"])
    assert ReferenceEvaluator(node).run(None, {"x": X, "top": X[0]})[0].tolist() == [1, -2, 1]
    with pytest.raises(TypeError, match="TensorProto"):
        ReferenceEvaluator(zonnx.TensorProto())


def test_a_function_with_attributes_and_an_omitted_input():
    function = parser.parse_function(SCALE)
    alone = ReferenceEvaluator(function)
    assert alone.run(None, {"x": X})[0].tolist() == [3, -6, 9]
    assert alone.run(None, {"x": X, "shift": X[0]}, {"by": 2.0})[0].tolist() == [2, 1, 6]
    caller = "g (float[3] x) => (float[3] y) { a = my.Scale(x)  y = my.Scale <by = 0.5> (a) }"
    for evaluator in evaluator_of(caller + SCALE), evaluator_of(caller, functions=[alone]):
        assert evaluator.run(None, {"x": X})[0].tolist() == [1.5, -3, 4.5]


def test_intermediate_results_and_the_trace(capsys):
    results = evaluator_of(AFFINE, verbose=2).run(None, {"x": X}, intermediate=True)
    assert results.keys() == {"", "x", "w", "p", "y"}
    assert results["p"].tolist() == [2, -4, 6]
    assert capsys.readouterr().out == "Mul(x, w) -> p\nNeg(p) -> y\n"


def test_only_what_is_asked_for_is_computed():
    evaluator = evaluator_of("""g (float[3] x, int64[1] s) => (float[3] a, float[?] b) {
        b = Reshape(x, s)  a = Abs(x) }""")
    assert evaluator.run(["a"], {"x": X})[0].tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match=r"'b' \(Reshape-21\).*'x' is float\[3\], 's' is int64"):
        evaluator.run(None, {"x": X, "s": np.array([2])})


def test_results_share_nothing_with_inputs_or_weights():
    model = model_of("""g (float[3] x) => (float[3] a, float[1] b, float[1] c) <float[1] w = {2}> {
        a = Identity(x)  b = Identity(w)  c = Neg(w) }""")
    before, evaluator, x = model.SerializeToString(), ReferenceEvaluator(model), X.copy()
    for _ in range(2):
        results = evaluator.run(None, {"x": x})
        assert [r.tolist() for r in results] == [[1, -2, 3], [2], [-2]]
        for result in results:
            result += 1
    assert x.flags.writeable
    assert model.SerializeToString() == before


def test_a_default_can_be_overridden_after_it_was_used():
    evaluator = evaluator_of("g (float[1] w) => (float[1] y) <float[1] w = {2}> { y = Neg(w) }")
    feeds = {}, {"w": X[:1]}, {}
    assert [evaluator.run(None, feed)[0].item() for feed in feeds] == [-2, -1, -2]


def test_constant_work_is_done_once_and_random_work_each_time(temporary_operators):
    calls = []
    ops.kernel("my.Counted")(lambda x: calls.append(1) or x + 1)
    evaluator = evaluator_of("""g () => (float[1] y, float[9] r) <float[1] w = {2}> {
        y = my.Counted(w)  r = RandomUniform <shape = [9]> () }""")
    first, second = evaluator.run(None, {}), evaluator.run(None, {})
    assert (len(calls), second[0].item()) == (1, 3)
    assert first[1].tolist() != second[1].tolist()


def test_values_are_freed_after_their_last_use():
    chain = " ".join(f"v{i + 1} = Neg(v{i})" for i in range(40))
    evaluator = evaluator_of(f"g (float[N] v0) => (float[N] v40) {{ {chain} }}")
    x = np.ones(1 << 18, np.float32)
    tracemalloc.start()
    evaluator.run(None, {"v0": x})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert 2 * x.nbytes <= peak < 2.5 * x.nbytes


def test_threads_do_not_see_each_others_captures():
    evaluator = evaluator_of("""g (float[N] x, int64 n) => (float[N] y) {
        y = Loop(n, , x) <body = b (int64 i, bool c, float[N] s) => (bool d, float[N] t) {
            d = Identity(c)  t = Add(s, x) }> }""")

    def run(k):
        return evaluator.run(None, {"x": np.full(5000, k, np.float32), "n": 199})[0][0]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(run, range(16))) == [200 * k for k in range(16)]


@given(st.data())
def test_random_graphs_in_any_order_match_onnxruntime(data):
    names, lines = ["x", "w"], []
    for index in range(data.draw(st.integers(1, 10))):
        a, b = (data.draw(st.sampled_from(names)) for _ in "ab")
        branches = (
            f"then_branch = t () => (float[3] t{index}) {{ t{index} = Neg({a}) }}, "
            f"else_branch = e () => (float[3] e{index}) {{ e{index} = Max({a}, {b}) }}"
        )
        choices = [f"Add({a}, {b})", f"Sub({a}, {b})", f"Identity({a})", f"If(c) <{branches}>"]
        lines.append(f"v{index} = {data.draw(st.sampled_from(choices))}")
        names.append(f"v{index}")
    outputs = data.draw(st.lists(st.sampled_from(names[2:]), min_size=1, unique=True))
    declared = ", ".join(f"float[3] {name}" for name in outputs)
    head = f"g (float[3] x, bool c) => ({declared}) <float[3] w = {{4, 5, -6}}>"
    feeds = {"x": X, "c": np.array(data.draw(st.booleans()))}
    shuffled = evaluator_of(f"{head} {{ {' '.join(data.draw(st.permutations(lines)))} }}")
    wanted = run_ort(model_of(f"{head} {{ {' '.join(lines)} }}"), feeds)
    np.testing.assert_equal(shuffled.run(None, feeds), wanted)


@pytest.mark.parametrize(
    ("outputs", "feeds", "message"),
    [
        (None, {}, r"no value was given for input 'x' \(float\[N\]\)"),
        (None, {"xx": X}, "no input 'xx': did you mean 'x'"),
        (None, {"x": X.astype(float)}, r"'x' must be float\[N\], but is double\[3\]"),
        (None, {"x": X[None]}, r"'x' must be float\[N\], but is float\[1, 3\]"),
        (["z"], {"x": X}, "no output 'z'; the outputs are 'y'"),
    ],
)
def test_bad_feeds_are_named(outputs, feeds, message):
    with pytest.raises(RuntimeError, match=message):
        evaluator_of(AFFINE).run(outputs, feeds)


def test_inputs_need_not_be_checked_or_native():
    assert evaluator_of(AFFINE, check_inputs=False).run(None, {"x": X[None], "z": 0})[0].ndim == 2
    assert evaluator_of(AFFINE).run(None, {"x": X.astype(">f4")})[0].tolist() == [-2, 4, -6]


def test_unknown_operators_are_all_listed():
    with pytest.raises(NotImplementedError, match=r"Bar \(opset 21\), my.Foo \(opset 1\)"):
        evaluator_of("""g (bool c) => (float y) { a = my.Foo(c)  y = If(c) <
            then_branch = t () => (float p) { p = Bar(a) },
            else_branch = e () => (float a) {}> }""")


def test_shape_annotations():
    evaluator = evaluator_of("g (float[N] x) => (float[N] y) { y = Concat <axis = 0> (x, x) }")
    assert evaluator.run(None, {"x": X})[0].shape == (6,)
    with pytest.raises(ShapeAnnotationError, match="N was 3"):
        evaluator.run(None, {"x": X}, check_shape_annotations=True)


def test_new_ops_get_their_callers_attributes():
    class Shift(OpRun):
        op_domain = "my"

        def _run(self, x, by=None):
            return (x + by,)

    evaluator = evaluator_of(
        """g (float[3] x) => (float[3] y) { y = my.Outer <amount = 0.5> (x) }
        <domain: "my", opset_import: ["my": 1]>
        Outer <amount> (x) => (y) { y = my.Shift <by: float = @amount> (x) }""",
        new_ops=[Shift],
    )
    assert evaluator.run(None, {"x": X})[0].tolist() == [1.5, -1.5, 3.5]
    assert Shift.eval(X, by=1.0).tolist() == [2, -1, 4]


def test_a_new_op_with_a_subgraph():
    class Twice(OpRun):
        op_domain = "my"

        def need_context(self):
            return True

        def _run(self, x, body, context, attributes):
            for _ in range(2):
                (x,) = body.run(None, {"s": x, **context})
            return (x,)

    text = """g (float[3] x) => (float[3] y) {
        y = my.Twice(x) <body = b (float[3] s) => (float[3] t) { t = Add(s, x) }> }"""
    assert evaluator_of(text, new_ops=[Twice]).run(None, {"x": X})[0].tolist() == [3, -6, 9]


def test_an_operator_runs_by_its_body(capsys, temporary_operators):
    class Relu(OpRunExpand):
        pass

    ops.function_body("my.Cube")(lambda op, x: op.Mul(x, op.Mul(x, x)))
    text = "g (float[N] x) => (float[N] y) { c = my.Cube(x)  y = Relu(c) }"
    evaluator = evaluator_of(text, new_ops=[Relu], verbose=2)
    assert evaluator.run(None, {"x": X})[0].tolist() == [1, 0, 27]
    assert evaluator.run(None, {"x": X[:1]})[0].tolist() == [1]
    assert "Max(" in capsys.readouterr().out


def test_load_op():
    x = np.zeros((1, 2, 2), np.float32)
    assert load_op("", "Softmax").eval(x, axis=1).max() == 0.5
    assert load_op("", "Softmax", 12).eval(x, axis=1).max() == 0.25
    assert load_op("", "Softmax", expand=True).eval(x).max() == 0.5
    assert load_op("", "Clip").eval(X, None, X[0]).tolist() == [1, -2, 1]
    assert load_op("", "ConstantOfShape").eval(np.array([1]), value=np.int8([7])).tolist() == [7]
    values, indices = load_op("", "TopK").eval(X, np.array([1]))
    assert (values.item(), indices.item()) == (3, 2)
    with pytest.raises(NotImplementedError, match="Gelu has no implementation at opset 19"):
        load_op("", "Gelu", 19)


def test_gradients_of_the_first_and_second_order():
    model = model_of("""g (float[3] x, float[3] z, float[3] at) => (float[3] dx, float[3] ddx) {
        e = Exp(x)  narrow = Cast <to = 1> (e)  p = Mul(narrow, z)  y = ReduceSum(p)
        dx = ai.onnx.preview.training.Gradient <xs = ["x"], zs = ["z"], y = "y"> (x, z)
        ddx = ai.onnx.preview.training.Gradient <xs = ["x"], zs = ["z"], y = "dx"> (at, z) }""")
    model.opset_import.add(domain="ai.onnx.preview.training", version=1)
    dx, ddx = ReferenceEvaluator(model).run(None, {"x": X, "z": 2 * X, "at": -X})
    assert dx.dtype == ddx.dtype == np.float32
    np.testing.assert_allclose(dx, np.exp(X) * 2 * X, 1e-6)
    np.testing.assert_allclose(ddx, np.exp(-X) * 2 * X, 1e-4)
    with pytest.raises(ValueError, match="names values in its attributes"):
        zonnx.simplify(model)


def test_weights_are_read_in_place():
    model = model_of("g (int64[1] i) => (float[1] y) { y = Gather(w, i) }")
    model.graph.initializer.append(numpy_helper.from_array(np.ones(1 << 20, np.float32), "w"))
    results = ReferenceEvaluator(model).run(None, {"i": np.array([5])}, intermediate=True)
    assert np.shares_memory(results["w"], numpy_helper.to_array(model.graph.initializer[0]))
    assert not results["w"].flags.writeable


def test_minilm_matches_onnxruntime(minilm_path, minilm_feed):
    got = ReferenceEvaluator(minilm_path).run(None, minilm_feed)
    np.testing.assert_allclose(got[0], run_ort(minilm_path, minilm_feed)[0], atol=1e-4)


def test_each_node_of_quantized_minilm_matches_onnxruntime(minilm_quantized_path, minilm_feed):
    """End to end, one value that rounds to the next code changes all that follows."""
    model = zonnx.load(minilm_quantized_path)
    names = [name for node in model.graph.node for name in node.output]
    del model.graph.output[:]
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    known = dict(zip(names, run_ort(model, minilm_feed), strict=True)) | minilm_feed
    known |= {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    for node in model.graph.node:
        evaluator = ReferenceEvaluator(node, {"": model.opset_import[0].version})
        got = evaluator.run(None, {name: known[name] for name in node.input})
        assert difference(got, [known[name] for name in node.output]) is None, node.name


def test_a_malformed_node_is_called_that():
    with pytest.raises(TypeError, match=r"Add-14\): .*input"):
        evaluator_of("g (float[3] x) => (float[3] y) { y = Add(x) }").run(None, {"x": X})


def test_outputs_do_not_share_memory():
    text = "g (float[N] x) => (a, b, c) { a = Neg(x)  b = Identity(a)  c = Flatten(a) }"
    a, b, c = evaluator_of(text).run(None, {"x": X})
    a += 1
    b += 2
    assert (a.tolist(), b.tolist(), c.ravel().tolist()) == ([0, 3, -2], [1, 4, -1], [-1, 2, -3])


def test_the_evaluator_and_its_operators_have_no_member_that_onnx_lacks():
    import onnx.reference

    def members(reference, model):
        made = reference.ReferenceEvaluator(model), reference.ops.load_op("", "Elu").create()
        return [{name for name in dir(each) if not name.startswith("_")} for each in made]

    encoded = model_of(AFFINE).SerializeToString()
    ours, theirs = members(zonnx.reference, encoded), members(onnx.reference, encoded)
    assert list(map(set.difference, ours, theirs)) == [set(), set()]
