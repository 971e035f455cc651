"""Models with an exporter's harmless fault, and the tools that accept them."""

import copy
import warnings

import numpy as np
import pytest

import zonnx
from tests.support.inspection import op_types
from tests.support.mutations import mutated
from tests.support.runtime import run_ort
from zonnx import checker, helper, numpy_helper
from zonnx.compose import merge_models
from zonnx.inliner import inline_local_functions
from zonnx.parser import parse_model
from zonnx.passes._mend import mended
from zonnx.utils import Extractor
from zonnx.version_converter import convert_version

X = np.float32([[1, -2]])
PORTS = "g (float[1,2] x) => (float[1,2] y)"
WEIGHT = "<float[2] w = {1, 2}>"
FUNCTION = '<domain: "local", opset_import: ["": 13]> F (a) => (b)'


def parsed(text, imports='"": 13, "local": 1', ir_version=8):
    return parse_model(f"<ir_version: {ir_version}, opset_import: [{imports}]> {PORTS} {text}")


def edited(text, edit):
    model = parsed(text)
    edit(model)
    return model


def in_a_branch(nodes):
    return f"""<bool c = {{1}}> {{ y = If(c) <then_branch = a () => (float[1,2] p) {{ {nodes} }},
        else_branch = b () => (float[1,2] q) {{ q = Identity(x) }}> }}"""


def declare_twice(model):
    for element in zonnx.TensorProto.INT64, zonnx.TensorProto.FLOAT:
        model.graph.value_info.append(helper.make_tensor_value_info("t", element, [1, 2]))


def add_narrow_sparse_weight(model):
    values, indices = numpy_helper.from_array(np.float32([5]), "w"), np.int32([1])
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(indices), [2])
    model.graph.sparse_initializer.append(sparse)


def add_unsorted_sparse_constant(model):
    values, indices = (numpy_helper.from_array(a) for a in (np.float32([5, 7]), np.int32([1, 0])))
    sparse = helper.make_sparse_tensor(values, indices, [2])
    model.graph.node.insert(0, helper.make_node("Constant", [], ["w"], sparse_value=sparse))


OTHER_WEIGHT = numpy_helper.from_array(np.float32([10, 20]), "w")
ADD = f"{WEIGHT} {{ y = Add(x, w) }}"
SOFTMAX = np.exp(X) / np.exp(X).sum()

# Each gives the model, and what it computes.
FAULTS = {
    "unsorted": (parsed("{ y = Abs(t)  t = Neg(x) }"), abs(X)),
    "unread stub": (
        edited(ADD, lambda m: m.graph.initializer.add(name="e", data_type=1, dims=[3])),
        X + np.float32([1, 2]),
    ),
    "narrow sparse indices": (
        edited("{ y = Add(x, w) }", add_narrow_sparse_weight),
        X + np.float32([0, 5]),
    ),
    "unsorted sparse constant": (
        edited("{ y = Add(x, w) }", add_unsorted_sparse_constant),
        X + np.float32([7, 5]),
    ),
    "unsorted branch": (parsed(in_a_branch("p = Abs(t)  t = Neg(x)")), abs(X)),
    "unsorted function": (
        parsed(f"{{ y = local.F(x) }} {FUNCTION} {{ b = Abs(t)  t = Neg(a) }}"),
        abs(X),
    ),
    "branch returns an outer value": (parsed(in_a_branch("").replace("] p)", "] x)")), X),
    "long domain": (parsed("{ y = ai.onnx.Neg(x) }"), -X),
    "long domain in a branch": (parsed(in_a_branch("p = ai.onnx.Neg(x)")), -X),
    "long domain in a function's imports": (
        edited(
            f"{{ y = local.F(x) }} {FUNCTION} {{ b = Neg(a) }}",
            lambda m: setattr(m.functions[0].opset_import[0], "domain", "ai.onnx"),
        ),
        -X,
    ),
    "no import": (parsed("{ y = ai.onnx.ml.Binarizer(x) }"), X > 0),
    "no import of a function": (
        parsed(f"{{ y = local.F(x) }} {FUNCTION} {{ b = Neg(a) }}", '"": 13'),
        -X,
    ),
    "no import in a function": (
        parsed(f"{{ y = local.F(x) }} {FUNCTION} {{ b = ai.onnx.ml.Binarizer(a) }}"),
        X > 0,
    ),
    "two imports": (parsed("{ y = Softmax<axis = 0>(x) }", '"": 13, "ai.onnx": 11'), SOFTMAX),
    "two attributes": (parsed("{ y = Softmax<axis = 0, axis = 1>(x) }"), SOFTMAX),
    "two initializers": (edited(ADD, lambda m: m.graph.initializer.append(OTHER_WEIGHT)), [11, 18]),
    "initializer and constant": (
        parsed(f"{WEIGHT} {{ w = Constant<value = float[2] {{10, 20}}>()  y = Add(x, w) }}"),
        [11, 18],
    ),
    "two payloads": (
        edited(ADD, lambda m: setattr(m.graph.initializer[0], "raw_data", OTHER_WEIGHT.raw_data)),
        [11, 18],
    ),
    "a payload of another type": (
        edited(ADD, lambda m: m.graph.initializer[0].int64_data.append(1)),
        [2, 0],
    ),
    "a constant for an input": (
        edited(
            "{ w = Constant<value = float[2] {1, 2}>()  y = Add(x, w) }",
            lambda m: m.graph.input.add(name="w"),
        ),
        [2, 0],
    ),
    "two equal functions": (
        parsed(f"{{ y = local.F(x) }} {FUNCTION} {{ b = Neg(a) }} {FUNCTION} {{ b = Neg(a) }}"),
        -X,
    ),
    "two equal inputs": (edited(ADD, lambda m: m.graph.input.append(m.graph.input[0])), [2, 0]),
    "two declarations": (edited("{ t = Neg(x)  y = Abs(t) }", declare_twice), abs(X)),
    "two node names": (parsed(in_a_branch("[n] t = Neg(x)  [n] p = Abs(t)")), abs(X)),
    "two metadata": (
        edited(ADD, lambda m: [m.metadata_props.add(key="k", value=v) for v in "ab"]),
        [2, 0],
    ),
    "nameless graph": (edited(ADD, lambda m: m.graph.ClearField("name")), [2, 0]),
    "untyped default": (edited(ADD, lambda m: m.graph.input.add(name="w")), [2, 0]),
    "unlisted initializer": (parsed(ADD, ir_version=3), [2, 0]),
    "type newer than the IR": (
        parsed("<float8e4m3fn[1,2] w = {56, 64}> { y = Cast<to = 1>(w) }", '"": 19', 7),
        [1, 2],
    ),
    "undeclared attribute": (
        parsed(f"{{ y = local.F<k = 0.5>(x) }} {FUNCTION} {{ b = Elu<alpha: float = @k>(a) }}"),
        [1, np.expm1(-2) / 2],
    ),
    "newer form of a constant": (
        parsed("{ w = Constant<value_floats = [1.0, 2.0]>()  y = Add(x, w) }", '"": 11'),
        [2, 0],
    ),
}


def test_outputs_whose_type_is_undefined_or_only_an_inputs():
    model = parsed(ADD)
    model.graph.output[0].type.tensor_type.elem_type = zonnx.TensorProto.UNDEFINED
    model.graph.output.add(name="x")
    for result in zonnx.simplify(model), convert_version(model, 17):
        checker.check_model(result)
        np.testing.assert_array_equal(run_ort(result, {"x": X}), [[[2, 0]], X])


def merged_with_an_identity(model):
    ending = parse_model("h (float[1,2] u) => (float[1,2] v) { v = Identity(u) }")
    ending.ir_version = model.ir_version
    ending.opset_import.append(mended(model).opset_import[0])
    return merge_models(model, ending, [("y", "u")])


TOOLS = {
    "mend": mended,
    "simplify": zonnx.simplify,
    "convert": lambda model: convert_version(model, 20),
    "extract": lambda model: Extractor(model).extract_model(["x"], ["y"]),
    "merge": merged_with_an_identity,
    "inline": inline_local_functions,
}


@pytest.mark.parametrize("tool", TOOLS)
@pytest.mark.parametrize("fault", FAULTS)
def test_a_tool_gives_a_valid_model(fault, tool):
    model, wanted = FAULTS[fault]
    before = copy.deepcopy(model)
    result = TOOLS[tool](model)
    assert model == before
    checker.check_model(result, full_check=True)
    np.testing.assert_allclose(run_ort(result, {"x": X})[0].ravel(), np.ravel(wanted), rtol=1e-6)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("fault", FAULTS)
def test_mending_a_damaged_model_twice_changes_nothing_more(fault):
    for seed in range(40):
        encoded, change = mutated(FAULTS[fault][0].SerializeToString(), seed)
        once = mended(zonnx.load_from_string(encoded), check=False)
        assert mended(once, check=False) == once, change


def test_a_sound_model_is_not_copied():
    model = parsed(ADD)
    assert mended(model) is model


def test_weights_are_shared_and_need_not_be_loaded(tmp_path):
    model = parsed("{ y = Abs(t)  t = Neg(x) }")
    model.graph.initializer.append(numpy_helper.from_array(np.ones(4096, np.float32), "w"))
    arrays = (numpy_helper.to_array(m.graph.initializer[0]) for m in (model, mended(model)))
    assert np.shares_memory(*arrays)
    zonnx.save(model, path := tmp_path / "m.onnx", save_as_external_data=True)
    assert op_types(mended(path).graph) == ["Neg", "Abs"]
    assert mended(zonnx.load(path, load_external_data=False)).graph.initializer[0].external_data


@pytest.mark.parametrize("tool", ["simplify", "convert"])
def test_an_output_without_a_type_gets_one(tool):
    model = edited("{ t = Neg(x)  y = Abs(t) }", lambda m: m.graph.output.add(name="t"))
    checker.check_model(TOOLS[tool](model), full_check=True)


@pytest.mark.parametrize("tool", ["simplify", "convert"])
def test_an_unknown_operator_stays_with_a_warning(tool):
    with pytest.warns(UserWarning, match="left as they are: 'Best_TRT'") as caught:
        assert op_types(TOOLS[tool](parsed("{ y = Best_TRT(x) }")).graph) == ["Best_TRT"]
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ("y = Abs(t)", "'t' is not an input"),
        ("y = Abs(t)  t = Neg(y)", "with no cycle"),
        ("y = Abs(t)  t = Neg(x)  t = Exp(x)", "already defined"),
        ("y = Abs(t)  t = Neg<axis = 1>(x)", "^node #0 .Neg.: Unrecognized attribute"),
    ],
)
def test_a_real_fault_is_refused_only_if_asked(nodes, message):
    model = parsed(f"{{ {nodes} }}")
    with pytest.raises(checker.ValidationError, match=message):
        mended(model)
    assert sorted(op_types(mended(model, check=False).graph)) == sorted(op_types(model.graph))


@pytest.mark.parametrize("tool", ["extract", "merge"])
def test_leaving_out_training_info_is_said(tool):
    model = edited(ADD, lambda m: m.training_info.add())
    with pytest.warns(UserWarning, match="training_info is dropped"):
        assert not TOOLS[tool](model).training_info


@pytest.mark.parametrize("tool", ["simplify", "extract", "inline"])
def test_leaving_out_a_function_is_said_if_nothing_called_it(tool):
    with pytest.warns(UserWarning, match="nothing calls are left out: 'F'"):
        assert not TOOLS[tool](parsed(f"{ADD} {FUNCTION} {{ b = Neg(a) }}")).functions
    called = parsed(f"{{ y = Abs(x)  dead = local.F(x) }} {FUNCTION} {{ b = Neg(a) }}")
    with warnings.catch_warnings(action="error"):
        assert not TOOLS[tool](called).functions


@pytest.mark.parametrize("tool", [zonnx.simplify, lambda model: convert_version(model, 22)])
def test_a_fault_in_a_function_that_nothing_calls_costs_only_that_function(tool):
    model = parsed(f"{{ y = Neg(x) }} {FUNCTION} {{ b = Relu<odd = 1>(a) }}")
    with pytest.warns(UserWarning, match="nothing calls are left out: 'F'"):
        assert not tool(model).functions
    assert model.functions
