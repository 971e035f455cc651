import numpy as np
import onnx
import pytest

import zonnx
from tests.support.shapes import sampled_node_cases, shape_of
from tests.support.text_models import model_of
from zonnx import checker, defs, helper, numpy_helper
from zonnx._inference import engine, full_check
from zonnx.shape_inference import (
    InferenceError,
    infer_function_output_types,
    infer_node_outputs,
    infer_shapes,
    infer_shapes_path,
)

FLOAT, INT64 = zonnx.TensorProto.FLOAT, zonnx.TensorProto.INT64
RESHAPE_LIKE = """g (float[B, S, 4, 5] x) => () <int64[1] rest = {-1}> {
    lead = Shape<end = 2>(x)  to = Concat<axis = 0>(lead, rest)  y = Reshape(x, to) }"""


def strictly(text, **options):
    return infer_shapes(model_of(text), strict_mode=True, **options)


def test_values_flow_only_with_data_prop():
    assert shape_of(strictly(RESHAPE_LIKE), "y") == ["unk__0", "unk__1", "unk__2"]
    assert shape_of(strictly(RESHAPE_LIKE, data_prop=True), "y") == ["B", "S", 20]


def test_declared_names_and_denotations_stay_and_new_names_are_free():
    model = model_of("""g (float[unk__0, 2] x) => (float[M, ?] y) {
        t = Concat<axis = 0>(x, x)  y = Relu(t)  z = Relu(y) }""")
    model.graph.output[0].type.tensor_type.shape.dim[1].denotation = "DATA_FEATURE"
    before = model.SerializeToString()
    inferred = infer_shapes(model)
    assert [shape_of(inferred, name) for name in "tyz"] == [["unk__1", 2], ["M", 2], ["M", 2]]
    assert inferred.graph.output[0].type.tensor_type.shape.dim[1].denotation == "DATA_FEATURE"
    assert model.SerializeToString() == before
    assert infer_shapes(inferred) == inferred == infer_shapes(before)


def test_a_conflict_names_the_node_and_both_shapes():
    text = "g (float[N, 3] x, float[4, 5] w) => () { [mm] y = MatMul(x, w)  z = Relu(x) }"
    with pytest.raises(InferenceError, match=r"node 'mm' \(MatMul-13\).*\[N, 3\].*\[4, 5\]"):
        strictly(text)
    assert [info.name for info in infer_shapes(model_of(text)).graph.value_info] == ["z"]
    with pytest.raises(InferenceError, match=r"declared as float\[3\], but is float\[2\]"):
        strictly("g (float[2] x) => (float[3] y) { y = Relu(x) }")


def test_types_are_checked_only_on_request():
    model = model_of("g (float x, int64 i) => () { y = Add(x, i) }")
    infer_shapes(model, strict_mode=True)
    with pytest.raises(InferenceError, match=r"tensor\(float\) and tensor\(int64\)"):
        infer_shapes(model, check_type=True)


def test_the_full_check_lists_each_problem_once():
    model = model_of("""g (float[2] x, float[3] z, int64 i) => () {
        a = Add(x, z)  b = Relu(a)  c = Sin(i) }""")
    assert [problem.split("'")[1] for problem in full_check.problems(model)] == ["a", "c"]


def test_unknown_operators_keep_their_declared_types():
    inferred = strictly("g (float x) => () <float[K] t> { t, u = custom.Op(x)  y = Relu(t) }")
    assert [info.name for info in inferred.graph.value_info] == ["t", "y"]
    assert shape_of(inferred, "y") == ["K"]


def test_subgraphs_are_annotated():
    inferred = strictly("""g (bool c, float[N] x) => () { y = If(c) <
        then_branch = a () => (p) { t = Abs(x)  p = Neg(t) },
        else_branch = b () => (q) { q = Neg(x) }> }""")
    branch = inferred.graph.node[0].attribute[0].g
    assert branch.value_info[0].type == branch.output[0].type == inferred.graph.input[1].type


@pytest.mark.parametrize(
    ("node", "problem"),
    [
        ("y = MatMul(x)", "input B is missing"),
        ("y = Cast(x)", "to"),
        ('y = Flatten<axis = "first">(x)', "axis must be of type INT"),
        ("y = Flatten<axis = 0>(huge)", "overflows"),
        ("y = nowhere.Op(x)", "no opset"),
        ("y = Add(x, y)", "cycle"),
    ],
)
def test_malformed_nodes(node, problem):
    model = model_of(f"g (float[2, 2] x, float[{2**40}, {2**40}] huge) => () {{ {node} }}")
    infer_shapes(model)
    with pytest.raises(InferenceError, match=problem):
        infer_shapes(model, strict_mode=True)


def test_small_external_tensors_are_read(tmp_path):
    model = model_of("g (float[6] x) => () { y = Reshape(x, to) }")
    model.graph.initializer.append(numpy_helper.from_array(np.array([2, 3]), "to"))
    path = tmp_path / "m.onnx"
    zonnx.save(model, path, save_as_external_data=True, size_threshold=0)
    unloaded = zonnx.load(path, load_external_data=False)
    assert shape_of(infer_shapes(unloaded, strict_mode=True), "y") == ["unk__0", "unk__1"]
    infer_shapes_path(path)
    assert shape_of(zonnx.load(path), "y") == [2, 3]


def test_weights_may_be_left_out_but_not_cut_short():
    model = model_of("g (float[N, 2] x) => () { y = MatMul(x, w) }")
    model.graph.initializer.add(name="w", data_type=FLOAT, dims=[2, 3])
    assert shape_of(infer_shapes(model, strict_mode=True), "y") == ["N", 3]
    model.graph.initializer.add(name="cut", data_type=INT64, dims=[5000], raw_data=bytes(8))
    with pytest.raises(InferenceError, match=r"'cut'.*40000 bytes"):
        infer_shapes(model, strict_mode=True)


def test_functions_take_arguments_defaults_and_overloads():
    model = model_of("""g (float[2, 3, 4] x) => () {
            a = local.F(x)  b = local.F<cut = 1>(x)  c = local.F:other(x) }
        def F <cut: int = 2> (p) => (q) { q = Flatten<axis: int = @cut>(p) }
        def F (p) => (q) { q = Transpose(p) }""")
    model.functions[1].overload = "other"
    inferred = infer_shapes(model, strict_mode=True)
    assert [shape_of(inferred, name) for name in "abc"] == [[6, 4], [2, 12], [4, 3, 2]]
    given = [helper.make_tensor_type_proto(FLOAT, ["N", 3, 4])]
    assert infer_function_output_types(
        model.functions[0], given, [helper.make_attribute("cut", 1)]
    ) == [helper.make_tensor_type_proto(FLOAT, ["N", 12])]


def call_tree(depth, leaf="Relu(p)"):
    levels = (
        f"def F{i} (p) => (q) {{ t = local.F{i + 1}(p)  q = local.F{i + 1}(t) }}"
        for i in range(depth)
    )
    last = f"def F{depth} (p) => (q) {{ q = {leaf} }}"
    return " ".join(["g (float[N] x) => () { y = local.F0(x) }", *levels, last])


def test_calls_are_bounded(monkeypatch):
    assert shape_of(strictly(call_tree(99)), "y") == ["N"]
    with pytest.raises(checker.ValidationError, match="depth"):
        strictly(call_tree(100))
    with pytest.raises(checker.ValidationError, match="recursive"):
        strictly(call_tree(2, "local.F0(p)"))
    monkeypatch.setattr(engine, "MAX_CALLED_NODES", 1000)
    with pytest.raises(InferenceError, match="more than 1000 nodes"):
        infer_shapes(model_of(call_tree(50, "Unique(p)")))


def test_one_node():
    node = helper.make_node("Reshape", ["x", "to"], ["y"])
    types = {
        "x": helper.make_tensor_type_proto(FLOAT, [6]),
        "to": helper.make_tensor_type_proto(INT64, [2]),
    }
    data = {"to": numpy_helper.from_array(np.array([-1, 2]))}
    assert infer_node_outputs(defs.get_schema("Reshape"), node, types, data) == {
        "y": helper.make_tensor_type_proto(FLOAT, [3, 2])
    }
    with pytest.raises(checker.ValidationError, match="unsupported type"):
        infer_node_outputs(defs.get_schema("Reshape"), node, types | {"to": types["x"]})


def test_a_schemas_own_function():
    def repeat(context):
        result = context.get_input_type(0)
        result.tensor_type.shape.dim.add(dim_value=context.get_attribute("times").i)
        context.set_output_type(0, result)

    formal = [defs.OpSchema.FormalParameter("x", "tensor(float)")]
    schema = defs.OpSchema("Repeat", "custom", 1, inputs=formal, outputs=formal)
    schema.set_type_and_shape_inference_function(repeat)
    defs.register_schema(schema)
    try:
        inferred = strictly("g (float[N, ?] x) => () { y = custom.Repeat<times = 3>(x) }")
    finally:
        defs.deregister_schema("Repeat", 1, "custom")
    assert shape_of(inferred, "y") == ["N", "unk__0", 3]


def facts(model):
    """Each element type, rank and numeric size that the main graph declares."""
    found = {}
    for info in (*model.graph.value_info, *model.graph.output):
        tensor = info.type.tensor_type
        if tensor.elem_type:
            found[info.name, "element"] = tensor.elem_type
        if tensor.HasField("shape"):
            found[info.name, "rank"] = len(tensor.shape.dim)
        found |= {
            (info.name, i): d.dim_value for i, d in enumerate(tensor.shape.dim) if d.dim_value > 0
        }
    return found


@pytest.mark.parametrize("data_prop", [False, True])
def test_no_node_case_gives_less_than_with_onnx(data_prop):
    missed = []
    for case in sampled_node_cases():
        model = case.model
        for output in model.graph.output:
            output.ClearField("type")
        theirs = onnx.shape_inference.infer_shapes(model.SerializeToString(), data_prop=data_prop)
        ours = infer_shapes(model, data_prop=data_prop)
        if lacking := facts(theirs).keys() - facts(ours).keys():
            missed.append((case.name, min(map(str, lacking))))
    assert missed == []


def test_an_output_in_another_folder_has_its_data(tmp_path):
    model = model_of("g (float[N, 32] x) => () { y = MatMul(x, w) }")
    weights = np.arange(1024, dtype=np.float32).reshape(32, 32)
    model.graph.initializer.append(numpy_helper.from_array(weights, "w"))
    source, output = tmp_path / "m.onnx", tmp_path / "other" / "out.onnx"
    output.parent.mkdir()
    zonnx.save(model, source, save_as_external_data=True, location="weights")
    infer_shapes_path(source, output)
    (tmp_path / "weights").unlink()
    assert np.array_equal(numpy_helper.to_array(zonnx.load(output).graph.initializer[0]), weights)
    with pytest.warns(UserWarning, match="no external data.*weights"):
        infer_shapes_path(source, output := output.with_name("bare.onnx"))
    assert shape_of(zonnx.load(output, load_external_data=False), "y") == ["N", 32]


def test_attention_takes_a_size_from_whichever_input_states_it():
    text = """g (float[2, 3, 4, 8] q, float[2, 3, 6, 8] k, float[2, 3, 12, 8] old_k,
        float[B, H, P, 8] old_v, float[2, 5, W] query, float[2, 5, 4] key) => () {
        y, new_k, new_v = Attention(q, k, k, , old_k, old_v)
        z, state = LinearAttention<q_num_heads = 2, kv_num_heads = 2, update_rule = "linear">(
            query, key, key) }"""
    inferred = infer_shapes(model_of(text, opset=27), strict_mode=True)
    assert shape_of(inferred, "new_v") == [2, 3, 18, 8]
    assert shape_of(inferred, "state") == [2, 2, 2, 2]


def test_a_conflict_is_found_after_declarations_that_agree():
    text = """g (float[N] x) => () <float[N] a, float[N] b, float[N, 1] c> {
        a = Relu(x)  b = Relu(a)  c = Relu(b) }"""
    with pytest.raises(InferenceError, match=r"'c' is declared as float\[N, 1\]"):
        strictly(text)
