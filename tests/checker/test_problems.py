"""What a problem says: its place, its cause and the name that was meant."""

import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.small_models import branch, function_of, model_of
from zonnx import checker
from zonnx.helper import make_node


def only_problem(model):
    (problem,) = checker.find_problems(model)
    return problem


def test_all_problems_come_in_the_order_of_the_model():
    inner = branch(make_node("Neg", ["x"], ["p"]), make_node("Elu", ["p"], ["q"], "elu", alhpa=1.0))
    model = model_of(
        make_node("Rleu", ["x"], ["hidden"], "first"),
        make_node("If", ["c"], ["b"], "choice", then_branch=inner),
        make_node("Add", ["b", "hiden"], ["y"]),
    )
    problems = checker.find_problems(model)
    assert [(p.code, p.node_name, p.node_index, p.suggestion) for p in problems] == [
        ("operator-not-registered", "first", 0, "Relu"),
        ("node-schema-mismatch", "elu", 1, "alpha"),
        ("node-schema-mismatch", "choice", 1, ""),
        ("input-not-defined", "", 2, "hidden"),
    ]
    assert problems[1].place == (
        "node 'choice' (If)",
        "attribute 'then_branch'",
        "node 'elu' (Elu)",
    )
    assert str(problems[0]) == (
        "node 'first' (Rleu): No Op registered for Rleu in opset 21; did you mean 'Relu'?"
    )


@pytest.mark.parametrize(
    ("op_type", "opset", "meant"),
    [
        ("RELU", 21, "Relu"),
        ("Sofmax", 21, "Softmax"),
        ("Gelo", 20, "Gelu"),
        ("Gelo", 19, ""),
        ("Upsampel", 9, "Upsample"),
        ("Upsampel", 10, ""),
        ("Frobnicate", 21, ""),
    ],
)
def test_only_an_operator_of_the_opset_is_suggested(op_type, opset, meant):
    assert only_problem(model_of(make_node(op_type, ["x"], ["y"]), opset=opset)).suggestion == meant


@pytest.mark.parametrize(
    ("op_type", "hint"), [("Gelu", "first appears in opset 20"), ("Scaler", "'ai.onnx.ml'")]
)
def test_an_operator_from_elsewhere_is_traced(op_type, hint):
    assert hint in only_problem(model_of(make_node(op_type, ["x"], ["y"]), opset=17)).cause


@given(st.text("abcd/._", min_size=4, max_size=40), st.data())
def test_one_slip_in_a_value_name_is_undone(name, data):
    at = data.draw(st.integers(0, len(name) - 2))
    head, first, second, tail = name[:at], name[at], name[at + 1], name[at + 2 :]
    middle = data.draw(st.sampled_from([second, f"z{second}", f"{first}z{second}", second + first]))
    wrong = head + middle + tail
    model = model_of(make_node("Neg", ["x"], [name]), make_node("Neg", [wrong], ["y"]))
    assert [p.suggestion for p in checker.find_problems(model)] == [name] * (wrong != name)


def test_an_unsorted_node_names_the_later_producer():
    model = model_of(make_node("Neg", ["t"], ["y"]), make_node("Abs", ["x"], ["t"], "late"))
    with pytest.raises(checker.ValidationError, match=r"node 'late' \(Abs\).*topologically sorted"):
        checker.check_model(model)


def test_a_second_definition_names_the_first():
    model = model_of(make_node("Neg", ["x"], ["y"], "early"), make_node("Abs", ["x"], ["y"]))
    assert "already defined by node 'early' (Neg)" in only_problem(model).cause


def test_a_problem_in_a_function_names_it():
    function = function_of("f", make_node("Neg", ["x"], ["o"]))
    model = model_of(make_node("f", ["x"], ["y"], domain="local"), functions=[function])
    assert only_problem(model).place == ("function 'f'", "node #0 (Neg)")


def test_names_stay_text():
    model = model_of(make_node("Neg\x1b[2J", ["x"], ["y"], "AB\nline"))
    encoded = model.SerializeToString().replace(b"AB", b"\xff\xfe")
    assert only_problem(encoded).place == (r"node '\xff\xfe\x0aline' (Neg\x1b[2J)",)


def test_the_error_lists_the_first_problems_and_has_a_code():
    model = model_of(make_node("Sum", [f"missing{i}" for i in range(50)], ["y"]))
    with pytest.raises(checker.ValidationError) as raised:
        checker.check_model(model)
    error = pickle.loads(pickle.dumps(raised.value))
    heading, *listed, rest = str(error).split("\n  ")
    assert (heading, len(listed), rest) == ("50 problems:", 20, "and 30 more")
    assert (error.code, checker.ValidationError().code) == ("input-not-defined", None)
