import numpy as np
import pytest

from tests.support.built import built
from tests.support.operators import family_tests
from tests.support.single_node import assert_converts, case_of
from zonnx.ops import InferenceError, NotExpressible
from zonnx.ops._sample import ints

TestArithmetic = family_tests(
    "Add", "Sub", "Mul", "Div", "Pow", "Mod", "Sum", "Mean", "Min", "Max", "Clip"
)


def test_integer_division_truncates_even_at_the_ends_of_int64():
    a, b = ints(-11, 11, -(2**63), 2**63 - 1), ints(3, -3, 3, -2)
    assert case_of("Div", a, b).run()[0].tolist() == [-3, -3, -(2**63 // 3), 1 - 2**62]


def test_integer_powers_are_exact_and_truncate():
    base, exponent = ints(3, 2, -1, -1, 1, -5), ints(39, -1, -3, -2, -9, 0)
    assert case_of("Pow", base, exponent).run()[0].tolist() == [3**39, 0, -1, 1, 1, 1]


def test_old_broadcasting_lines_up_at_the_axis():
    case = case_of("Add", np.zeros((2, 2)), np.array([1.0, 2]), broadcast=1, axis=0, opset=6)
    assert case.run()[0].tolist() == [[1, 1], [2, 2]]
    assert_converts(case, 14)


@pytest.mark.parametrize(
    ("case", "opset"),
    [
        (case_of("Max", ints(2**62 + 1, 0), ints(2**62)), 9),
        (case_of("Clip", ints(-5, 5), np.int64(0)), 9),
        (case_of("Clip", np.array([-5.0, 5]), np.float64(0)), 7),
        (case_of("Mod", ints(-7, 7), ints(3, -3)), 9),
        (case_of("Pow", np.float32([2, 3]), ints(2, -1)), 7),
        (case_of("Mul", np.ones(3), np.ones((2, 3))), 6),
    ],
)
def test_goes_down(case, opset):
    assert_converts(case, opset)


def test_two_sided_broadcasting_has_no_older_form():
    with pytest.raises(NotExpressible, match="not a contiguous part"):
        assert_converts(case_of("Sub", np.ones((2, 1)), np.ones(3)), 6)


@pytest.mark.parametrize(
    ("build", "opset", "problem"),
    [
        (lambda op, x: op.Add(x, [1.0, 2.0]), 14, "sizes 2 and 3 do not broadcast"),
        (lambda op, x: op.Add(x, [1.0] * 3), 6, "ranks differ"),
        (lambda op, x: op.Add(x, [1.0] * 3, broadcast=1, axis=0), 6, "sizes differ: 2 and 3"),
        (lambda op, x: op.Mod(x, x, fmod=2), 13, "fmod must be 0 or 1"),
        (lambda op, x: op.Clip(x, x), 13, "min must be a scalar"),
    ],
)
def test_refusals(build, opset, problem):
    with pytest.raises(InferenceError, match=problem):
        built(build, ("float", (2, 3)), opset=opset)
