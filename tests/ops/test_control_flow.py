import numpy as np
import pytest

from tests.support.node_cases import assert_matches, node_cases_of
from tests.support.operators import family_tests
from tests.support.runtime import run_ort
from tests.support.snippets import at_opset, result_of, type_of_y, typed
from zonnx._graph.importer import from_proto
from zonnx.ops import InferenceError

TestControlFlow = family_tests(
    "If",
    "Loop",
    "Scan",
    faulty_node_cases={"test_loop16_seq_none": "it declares vectors as scalars"},
)


def names(type_):
    """The sizes, with None for each fresh symbol."""
    return [size if isinstance(size, int) else size.name for size in type_.shape]


def branches(then_node, else_node):
    return f"""
        then_branch = t () => (a) {{ a = {then_node} }},
        else_branch = e () => (b) {{ b = {else_node} }}
    """


def test_if_keeps_what_its_branches_agree_on():
    nodes = f"y = If<{branches('Neg(x)', 'Concat<axis = 1>(x, x)')}>(c)"
    assert names(type_of_y("bool c, float[n, 2] x", nodes)) == ["n", None]


def test_if_follows_a_known_condition():
    either = branches("Neg(x)", "Flatten<axis = 0>(x)")
    nodes = f"c = Constant<value = bool {{0}}>() y = If<{either}>(c)"
    assert names(type_of_y("float[n] x", nodes)) == [1, "n"]


def test_if_refuses_branches_of_different_types():
    with pytest.raises(InferenceError, match="branches differ in type"):
        typed("bool c, float[2] x", f"y = If<{branches('Neg(x)', 'Shape(x)')}>(c)")


def test_a_state_keeps_only_the_sizes_that_its_body_preserves():
    body = "b (i, c, s) => (d, t) { d = Identity(c) t = Concat<axis = 1>(s, x) }"
    found = type_of_y("int64 m, float[n, 2] x", f"y = Loop<body = {body}>(m, , x)")
    assert names(found) == ["n", None]


@pytest.mark.parametrize("count", [2, 8])
def test_growth_that_takes_several_iterations_to_reach_a_state_is_seen(count):
    states, nexts = ([f"{letter}{k}" for k in range(count)] for letter in "st")
    shifts = " ".join(f"{t} = Identity({s})" for t, s in zip(nexts, states[1:], strict=False))
    body = f"""b (i, c, {", ".join(states)}) => (d, {", ".join(nexts)}) {{
        d = Identity(c) {shifts} {nexts[-1]} = Concat<axis = 0>({states[-1]}, x)
    }}"""
    finals = ", ".join(["y", *(f"f{k}" for k in range(1, count))])
    found = type_of_y("int64 m, float[2] x", f"{finals} = Loop<body = {body}>(m, {', x' * count})")
    assert found.shape is None or names(found) == [None]


def test_a_counted_loop_stacks_as_many_results():
    body = "b (i, c, s) => (d, t, r) { d = Identity(c) t = Neg(s) r = Abs(s) }"
    nodes = f"m = Size(z) last, y = Loop<body = {body}>(m, , x)"
    assert names(type_of_y("float[k] z, float[n] x", nodes)) == ["k", "n"]


def test_deeply_nested_loops_are_not_inferred_exponentially_often():
    def nested(depth):
        grown = f"g{depth} = Concat<axis = 0>(s{depth}, x)"
        inner = f"Loop<body = {nested(depth - 1)}>(m, , x)" if depth else "Neg(x)"
        return f"""b (i{depth}, c{depth}, s{depth}) => (d{depth}, t{depth}) {{
            d{depth} = Identity(c{depth}) {grown} u{depth} = {inner}
            t{depth} = Concat<axis = 0>(g{depth}, u{depth})
        }}"""

    found = type_of_y("int64 m, float[2] x", f"y = Loop<body = {nested(28)}>(m, , x)")
    assert names(found) == [None]


def test_a_loop_with_only_a_limit_ignores_the_condition_of_its_body():
    body = "b (i, c, s) => (d, t) { d = Not(c) t = Add(s, s) }"
    model = typed("int64 m, float x", f"y = Loop<body = {body}>(m, , x)")
    assert result_of(model, np.array(3), np.array(1, np.float32)) == 8


def test_a_state_may_start_as_an_optional():
    (case,) = (case for case in node_cases_of("Loop") if case.name == "test_loop16_seq_none")
    assert_matches(result_of(from_proto(case.model), *case.inputs), case.outputs[0], 0, 0)


def test_a_scan_of_no_steps_has_the_right_shape():
    body = "b (r) => (t) { t = Concat<axis = 0>(r, r) }"
    nodes = f"y = Scan<body = {body}, num_scan_inputs = 1, scan_output_axes = [1]>(x)"
    model = typed("float[n, k] x", nodes)
    assert result_of(model, np.zeros((0, 3), np.float32)).shape == (6, 0)


@pytest.mark.parametrize(("source", "target"), [(8, 16), (16, 8)])
def test_scan_converts_across_its_batch_axis(source, target):
    body = "b (float[] r) => (float[] t) { t = Neg(r) }"
    inputs = '"", x' if source == 8 else "x"
    nodes = f"y = Scan<body = {body}, num_scan_inputs = 1>({inputs})"
    x = np.arange(12, dtype=np.float32).reshape(2, 3, 2)
    converted = at_opset(typed("float[2, 3, 2] x", nodes, source), target)
    np.testing.assert_array_equal(run_ort(converted, {"x": x})[0], -x)
