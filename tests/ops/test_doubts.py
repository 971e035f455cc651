"""Wherever onnxruntime gives another result than zonnx, the node must be in doubt."""

import os

import numpy as np
import pytest

from tests.ops.edge_cases import DRAWERS, Draw
from tests.support.runtime import run_ort
from zonnx import _dims, helper, ops, parser
from zonnx._graph.importer import from_proto
from zonnx._inference.engine import infer
from zonnx._runtime.errors import RUN_ERRORS
from zonnx._runtime.plan import run
from zonnx._workbench.cases import model_of
from zonnx._workbench.comparison import difference
from zonnx.ops._doubts import doubt_about
from zonnx.version_converter import ConvertError, convert_version

SEEDS = range(250 * int(os.environ.get("ZONNX_TEST_EFFORT", "1")))


def last_node(proto):
    model = from_proto(proto)
    infer(model)
    return list(model.graph)[-1]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("kind", DRAWERS)
def test_every_departure_is_doubted(kind):
    certain = 0
    for seed in SEEDS:
        operator, sample = DRAWERS[kind](Draw(seed))
        model = model_of(operator, sample)
        try:
            wanted = run_ort(model, {})
        except Exception:  # its errors have no base class of their own
            continue
        try:
            got = run(from_proto(model).graph, [])
        except RUN_ERRORS:
            continue  # Nothing is folded that fails.
        if (doubt := doubt_about(last_node(model))) is None:
            certain += 1
            assert difference(got, wanted) is None, (operator, sample)
            continue
        for index, (ours, theirs) in enumerate(zip(got, wanted, strict=True)):
            assert index >= doubt.first_output or not difference(ours, theirs), (operator, sample)
            shape = doubt.certain_part(ops.TensorType(None, ours.shape), index).shape
            pairs = () if shape is None else zip(shape, theirs.shape, strict=True)
            assert not any(isinstance(a, int) and a != b for a, b in pairs), (operator, sample)
    assert certain > len(SEEDS) // 5, "too few nodes are both runnable and certain to tell anything"


def graph(inputs, nodes, opset=21):
    imports = f'"": {opset}, "ai.onnx.ml": 2, "com.microsoft": 1'
    model = parser.parse_model(
        f"<ir_version: 10, opset_import: [{imports}]> g ({inputs}) => (float y) {{{nodes}}}"
    )
    model.graph.output[0].CopyFrom(helper.make_empty_tensor_value_info("y"))
    return model


def zeros(*shape, dtype=np.float32):
    return np.zeros(shape, dtype)


def test_a_pool_may_be_longer_than_a_symbolic_axis():
    model = graph("float[n, 1, h] x", "y = MaxPool<kernel_shape = [2], strides = [2]>(x)")
    assert run_ort(model, {"x": zeros(1, 1, 1)})[0].shape == (1, 1, 1)  # By the standard, 1 // 2.
    assert doubt_about(last_node(model)).axes == [2]


def test_a_scale_may_meet_a_size_that_float32_rounds():
    scales = "s = Constant<value_floats = [1.0, 2.0]>()"
    model = graph("uint8[n, w] x", f"{scales} y = Resize(x, , s)")
    assert run_ort(model, {"x": zeros(0, 2**24 + 1, dtype=np.uint8)})[0].shape == (0, 2**25)
    assert doubt_about(last_node(model)).axes == [1]


def test_an_empty_input_of_concat_need_not_fit():
    model = graph("float[0, m] past, float[n, 3] x", "y = Concat<axis = 0>(past, x)")
    assert run_ort(model, {"past": zeros(0, 5), "x": zeros(2, 3)})[0].shape == (2, 3)
    assert doubt_about(last_node(model)).of_sizes


def test_computed_axes_may_repeat():
    model = graph("float[2, 3, 4] x, int64[2] axes", "y = ReduceSum<keepdims = 0>(x, axes)")
    assert run_ort(model, {"x": zeros(2, 3, 4), "axes": np.array([1, -2])})[0].shape == (2, 4)
    assert last_node(model).output.rank is None


def test_the_batch_of_gather_nd_may_broadcast():
    model = graph("float[n, 3] x, int64[m, 1] at", "y = GatherND<batch_dims = 1>(x, at)")
    assert run_ort(model, {"x": zeros(1, 3), "at": zeros(2, 1, dtype=np.int64)})[0].shape == (2,)
    assert doubt_about(last_node(model)).axes == [0]


def test_a_loop_that_never_runs_keeps_its_states_but_not_the_sizes_of_its_scan_outputs():
    body = """b (int64 i, bool c, float[n] s) => (bool c, float[n] t, float[n] u) {
        t = Neg(s) u = Abs(s) }"""
    nodes = f"go = Constant<value = bool {{1}}>() state, y = Loop<body = {body}>(trips, go, x)"
    model = graph("int64 trips, float[n] x", nodes)
    assert run_ort(model, {"trips": np.array(0), "x": zeros(3)})[0].shape == (0, 0)
    doubt, vector = doubt_about(last_node(model)), ops.TensorType(None, (_dims.symbol("n"),))
    assert [doubt.certain_part(vector, index).rank for index in (0, 1)] == [1, None]


@pytest.mark.parametrize(
    ("nodes", "opset"),
    [
        ("x = Constant<value_floats = [1000.0, 1.0]>() y = ReduceLogSumExp(x)", 28),
        (
            "x = Constant<value_floats = [nan]>()"
            "y = ai.onnx.ml.LabelEncoder<keys_floats = [nan], values_int64s = [5]>(x)",
            21,
        ),
        (
            "x = Constant<value_floats = [3.0]>() label, y = ai.onnx.ml.LinearClassifier"
            "<coefficients = [2.0], intercepts = [0.0], classlabels_ints = [0, 1]>(x)",
            21,
        ),
        *(
            (f"x = Constant<value = {x}>() {nodes}", 21)
            for x, nodes in [
                (
                    "int64[1] {1}",
                    "y = ai.onnx.ml.LabelEncoder<keys_int64s = [1, 1], values_int64s = [4, 5]>(x)",
                ),
                (
                    "float[1, 1] {1}",
                    "y = ai.onnx.ml.LinearRegressor<coefficients = [0.5],"
                    'post_transform = "LOGISTIC">(x)',
                ),
                (
                    "float[1, 1] {-1}",
                    """y, scores = ai.onnx.ml.TreeEnsembleClassifier<classlabels_int64s = [3, 5],
                    class_treeids = [0], class_nodeids = [0], class_ids = [0],
                    class_weights = [0.2], nodes_treeids = [0], nodes_nodeids = [0],
                    nodes_featureids = [0], nodes_values = [0.0], nodes_modes = ["LEAF"],
                    nodes_truenodeids = [0], nodes_falsenodeids = [0],
                    post_transform = "LOGISTIC">(x)""",
                ),
                (
                    "float[1, 1, 1] {0.5}",
                    'y = RNN<hidden_size = 1, activations = ["ThresholdedRelu"]>(x, x, x)',
                ),
                (
                    "float[1, 2, 2] {1, 2, 3, 4}",
                    "n = Constant<value_int = 8>() y = DFT<inverse = 1, onesided = 1>(x, n)",
                ),
                (
                    "float[2, 1] {1, 2}",
                    "one = Constant<value_int = 1>() y = SplitToSequence<keepdims = 0>(x, one)",
                ),
                (
                    "float[1, 1, 1, 2] {1, 2}",
                    "to = Constant<value_ints = [2, 2]>() y = Resize<axes = [-2, -1],"
                    'keep_aspect_ratio_policy = "not_smaller">(x, , , to)',
                ),
            ]
        ),
    ],
)
def test_constants_that_would_fold_to_other_results(nodes, opset):
    model = graph("", nodes, opset)
    assert difference(run(from_proto(model).graph, []), run_ort(model, {}))
    assert doubt_about(last_node(model))


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ("y = Relu<cap = 1.0>(x)", "its attribute cap is not known"),
        ("y = Relu(x, x)", "its input 1 is not known"),
        ("y = SimplifiedLayerNormalization<center = 1>(x, x)", "its attribute center is not known"),
        ("y = com.microsoft.FastGelu(x, x, x)", "its input 2 is not known"),
        ("y = com.microsoft.QuickGelu<beta = 2.0>(x)", "its attribute beta is not known"),
    ],
)
def test_what_a_rule_does_not_know(nodes, reason):
    assert doubt_about(last_node(graph("float[n] x", nodes))).reason == reason


@pytest.mark.parametrize(
    "nodes",
    [
        "y = MaxPool<kernel_shape = [3], strides = [2], pads = [1, 1]>(x)",
        'y = AveragePool<kernel_shape = [3], strides = [2], auto_pad = "SAME_UPPER">(x)',
        "y = Cast<to = 7>(x)",
        "y = ReduceMax(x)",
        "y = Relu<__origin = 1>(x)",
        "y = com.microsoft.QuickGelu<alpha = 2.0>(x)",
        "y = my.Unknown<anything = 1>(x)",
    ],
)
def test_ordinary_nodes_are_certain(nodes):
    assert doubt_about(last_node(graph("float[n, c, h] x", nodes))) is None


@pytest.mark.parametrize(
    ("nodes", "source", "target"),
    [
        ("rest, y = Dropout(x)", 10, 13),
        ("k = Constant<value_ints = [0]>() y, at = TopK(x, k)", 21, 9),
        (
            f"back = Constant<value_ints = [-1]>() end = Constant<value_ints = [{2**63 - 1}]>()"
            "y = Slice(x, back, end, back, back)",
            21,
            9,
        ),
    ],
)
def test_a_conversion_that_would_pick_one_reading_is_refused(nodes, source, target):
    model = graph("float[3] x", nodes, source)
    run_ort(model, {"x": zeros(3)})
    with pytest.raises(ConvertError):
        convert_version(model, target)


def test_bounds_that_cross_convert_to_a_clip_that_runs():
    bounds = "low = Constant<value_float = 2.0>() high = Constant<value_float = 1.0>()"
    older = convert_version(graph("float[2] x", f"{bounds} y = Clip(x, low, high)"), 9)
    assert run_ort(older, {"x": np.float32([0, 3])})[0].tolist() == [1, 1]
