"""onnx is the judge: zonnx finds a problem when it does, and one with the same code."""

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from tests.support.mutations import mutated
from tests.support.node_cases import node_cases
from zonnx import checker

_TEXT = """
<ir_version: 14, opset_import: ["": 21, "local": 1]>
main (float[2] x, bool c, seq(float[2]) s, map(int64, float[]) m, optional(int8[1]) o)
    => (float[2] y) <float[2] w = {1, 2}, string[1] t = {"a"}, float[2] a> {
    a = LeakyRelu <alpha = 1.0> (x)
    b = If (c) <then_branch = yes () => (float[2] p) <float[2] v = {3, 4}> { p = Sum (a, w, v) },
                else_branch = no () => (float[2] q) { q = local.inner (a) }>
    y = local.outer <slope = 2.0> (b, c)
}
<domain: "local", opset_import: ["": 21, "local": 1]>
outer <slope, fill: tensor = float[1] {1}> (i, flag) => (r) {
    k = Constant <value: tensor = @fill> ()
    j = local.inner (i)
    r = If (flag) <then_branch = yes () => (p) { p = Elu <alpha: float = @slope> (j) },
                   else_branch = no () => (q) { q = Add (j, k) }>
}
<domain: "local", opset_import: ["": 20]>
inner <axis: int = 0> (i) => (r) { r = Softmax <axis: int = @axis> (i) }
"""


def model_with_everything():
    model = onnx.parser.parse_model(_TEXT)
    helper.set_model_props(model, {"key": "value", "other": "value"})
    for name, indices in ("linear", np.array([1, 4])), ("rows", np.array([[0, 1], [1, 1]])):
        values = helper.make_tensor(name, TensorProto.FLOAT, [2], [1, 2])
        indices = helper.make_tensor("", TensorProto.INT64, indices.shape, indices)
        model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, indices, [2, 3]))
    for name in "INT4", "INT2", "FLOAT6E2M3", "COMPLEX64", "UINT32", "BFLOAT16":
        data_type = getattr(TensorProto, name)
        array = np.ones(3, helper.tensor_dtype_to_np_dtype(data_type))
        model.graph.initializer.append(helper.make_tensor(name, data_type, [3], array))
        model.graph.initializer.append(onnx.numpy_helper.from_array(array, f"raw {name}"))
    return model.SerializeToString()


def verdicts(encoded):
    """Whether onnx accepts the model, and how zonnx disagrees, if it does."""
    problems = checker.find_problems(encoded)
    try:
        onnx.checker.check_model(encoded)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        code = getattr(error, "code", None)
        agrees = code in [problem.code for problem in problems] if code else problems
        return False, None if agrees else f"onnx: {code}: {error}; zonnx: {problems}"
    return True, f"only zonnx: {problems[0]}" if problems else None


def assert_same_verdicts(mutants):
    results = [(edit, *verdicts(encoded)) for encoded, edit in mutants]
    assert [(edit, dispute) for edit, _, dispute in results if dispute] == []
    assert 0.2 < sum(valid for _, valid, _ in results) / len(results) < 0.8


def test_node_cases():
    assert [
        (case.name, dispute) for case in node_cases() if (dispute := verdicts(case.encoded)[1])
    ] == []


def test_mutated_node_cases():
    cases = [case for case in node_cases() if len(case.encoded) < 2000]
    assert_same_verdicts(mutated(case.encoded, seed) for seed, case in enumerate(cases))


def test_mutations_of_a_model_with_everything():
    encoded = model_with_everything()
    assert verdicts(encoded) == (True, None)
    assert_same_verdicts(mutated(encoded, seed) for seed in range(1000))


@pytest.mark.parametrize("data_type", TensorProto.DataType.values())
def test_element_types_at_each_ir_version(data_type):
    graph = helper.make_graph([], "g", [helper.make_tensor_value_info("x", data_type, [])], [])
    for ir_version in range(3, onnx.IR_VERSION + 1):
        model = helper.make_model(graph, ir_version=ir_version)
        assert verdicts(model.SerializeToString())[1] is None
