"""Models that are deep, long, circular or wrong throughout."""

from itertools import pairwise

import pytest

import zonnx
from tests.support.small_models import branch, function_of, model_of
from zonnx import AttributeProto, checker
from zonnx.helper import make_node


def codes(model):
    return [problem.code for problem in checker.find_problems(model)]


def call(name, source="i", result="o"):
    return make_node(name, [source], [result], domain="local")


def nested(depth):
    model = model_of(call("f", "x", "y"))
    node = model.graph.node[0]
    for _ in range(depth):
        graph = node.attribute.add(name="body", type=AttributeProto.GRAPH).g
        graph.name = "level"
        node = graph.node.add(op_type="f", domain="local", input=["x"])
    return model


def test_subgraphs_nest_as_deep_as_a_file_can_hold():
    assert codes(nested(84).SerializeToString()) == []


@pytest.mark.parametrize("depth", [86, 20_000])
def test_deeper_subgraphs_are_refused(depth):
    (problem,) = checker.find_problems(nested(depth))
    assert problem.code == "nested-too-deeply"
    assert (len(problem.place), problem.place[4]) == (17, "...")


def test_a_very_deep_type_is_refused():
    model = model_of(make_node("Neg", ["x"], ["y"]))
    level = model.graph.input[0].type
    for _ in range(20_000):
        level = level.sequence_type.elem_type
        level.SetInParent()
    assert codes(model) == ["nested-too-deeply"]


def test_a_cycle_of_nodes():
    model = model_of(make_node("Add", ["x", "y"], ["t"]), make_node("Neg", ["t"], ["y"]))
    assert codes(model) == ["input-not-defined"]


def test_recursion_through_a_subgraph():
    again = branch(call("f", result="r"))
    choice = make_node("If", ["i"], ["o"], then_branch=again, else_branch=again)
    functions = [function_of("f", call("g")), function_of("g", choice)]
    (problem,) = checker.find_problems(model_of(call("f", "x", "y"), functions=functions))
    assert problem.cause.endswith("'f' -> 'g' -> 'f'")


@pytest.mark.parametrize(("last", "wanted"), [("end", []), ("f0", ["function-recursive"])])
def test_a_long_chain_in_which_each_function_calls_the_next_twice(last, wanted):
    names = [*(f"f{i}" for i in range(12_000)), last]
    functions = [
        function_of(name, call(callee, result="t"), call(callee, "t"))
        for name, callee in pairwise(names)
    ]
    assert codes(model_of(call("f0", "x", "y"), functions=functions)) == wanted


def test_suggestions_stop_when_everything_is_wrong():
    nodes = [make_node("Neg", [f"valeu{i}"], [f"value{i + 1}"]) for i in range(5000)]
    problems = checker.find_problems(model_of(*nodes, make_node("Neg", ["x"], ["y"])))
    assert len(problems) == 5000
    assert (problems[7].suggestion, problems[-1].suggestion) == ("value7", "")


@pytest.mark.parametrize("dims", [[3], [-1], [2**40], [2**62 + 1], [2**63 - 1] * 2, [-1, -2], [0]])
def test_dims_that_disagree_with_the_payload(dims):
    with pytest.raises(checker.ValidationError, match="tensor 'w'"):
        checker.check_tensor(zonnx.TensorProto(name="w", data_type=1, dims=dims, raw_data=bytes(8)))
