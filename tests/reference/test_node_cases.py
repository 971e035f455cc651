"""Every operator has all its parts, and the standard's node cases pass."""

import re

import pytest

from tests.support.node_cases import assert_matches, node_cases
from zonnx import defs
from zonnx._workbench import completeness
from zonnx.ops._registry import join_name
from zonnx.reference import ReferenceEvaluator

# docs/evaluator.md gives the reasons. Each pattern maps to the tolerance that its cases do meet.
RANDOM = "test_bernoulli"
IMPRECISE = {
    r"test_logsoftmax_small_log_probability_float16_.*_expanded": 1e-4,
    r"test_logsoftmax_small_log_probability_float32_.*_expanded": 1e-7,
    r"test_logsoftmax_small_log_probability_float64_.*_expanded": 1e-16,
    "test_attention_4d_causal_fp16_expanded": 1e-4,
}
FAULTY = "test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True"


def test_no_operator_lacks_a_part():
    operators = {join_name(s.domain, s.name) for s in defs.get_all_schemas_with_history()}
    assert len(operators) > 220
    assert {op: parts for op in operators if (parts := list(completeness.missing_parts(op)))} == {}


def _problem(case):
    evaluator = ReferenceEvaluator(case.encoded)
    got = evaluator.run(None, dict(zip(evaluator.input_names, case.inputs, strict=True)))
    looser = (atol for pattern, atol in IMPRECISE.items() if re.match(pattern, case.name))
    atol = 1 if case.name.startswith(RANDOM) else next(looser, case.atol)
    try:
        assert_matches(got, case.outputs, case.rtol, atol)
    except AssertionError as error:
        return str(error) or "differs"
    return None


@pytest.mark.timeout(900)
def test_node_cases():
    failures = {case.name: problem for case in node_cases() if (problem := _problem(case))}
    assert list(failures) == [FAULTY], failures
