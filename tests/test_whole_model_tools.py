"""What every tool that takes a whole model must cope with, whatever its job."""

import contextlib
import cProfile
import pstats

import pytest

import zonnx
from tests.support.inspection import op_types
from tests.support.runtime import run_ort
from tests.support.text_models import model_of
from tests.support.wire import delimited
from zonnx import checker, inliner, shape_inference, utils, version_converter

REWRITERS = {
    "infer": lambda model: shape_inference.infer_shapes(model, strict_mode=True),
    "extract": lambda model: utils.Extractor(model).extract_model(["x"], ["y"]),
    "inline": inliner.inline_local_functions,
    "convert": lambda model: version_converter.convert_version(model, 18),
    "simplify": zonnx.simplify,
}
TOOLS = {"check": lambda model: checker.check_model(model, full_check=True), **REWRITERS}
REFUSALS = (
    checker.ValidationError,
    shape_inference.InferenceError,
    version_converter.ConvertError,
    ValueError,
)
MAIN = "g (float[2] x) => (float[2] y)"


def chain(length):
    """Each link has a call to inline, and an attribute that conversion turns into a node."""
    names = ["x", *(f"v{index}" for index in range(1, length)), "y"]
    links = (
        f"{names[i]}s = local.Wave({names[i]})  {names[i + 1]} = Clip<min = 0.5>({names[i]}s)"
        for i in range(length)
    )
    return model_of(f"{MAIN} {{ {' '.join(links)} }} def Wave (a) => (b) {{ b = Sin(a) }}", 10)


def calls_made(tool, model):
    with cProfile.Profile() as profile:
        result = tool(model)
    return pstats.Stats(profile).total_calls, result


@pytest.mark.parametrize("name", TOOLS)
def test_work_grows_with_a_chain_and_the_stack_does_not(name):
    TOOLS[name](chain(1))  # for what is imported and cached on first use
    short, _ = calls_made(TOOLS[name], chain(150))
    long, result = calls_made(TOOLS[name], chain(1500))
    assert long < 11 * short
    if name in REWRITERS:
        assert op_types(result.graph).count("Clip") == 1500


@pytest.mark.parametrize("name", TOOLS)
def test_a_long_chain_of_calls_is_followed_or_refused_for_its_depth(name):
    links = (f"def F{i} (a) => (b) {{ b = local.F{i + 1}(a) }}" for i in range(1500))
    last = "def F1500 (a) => (b) { b = Neg(a) }"
    model = model_of(f"{MAIN} {{ y = local.F0(x) }} {' '.join(links)} {last}", 17)
    try:
        result = TOOLS[name](model)
    except REFUSALS as error:
        assert "deep" in str(error) or "depth" in str(error)
    else:
        assert checker.find_problems(result or model) == []


LOOPS = {
    "a node reads itself": "{ y = Mul(x, y) }",
    "two nodes read each other": "{ t = Mul(x, y)  y = Neg(t) }",
    "a function calls itself": "{ y = local.F(x) } def F (a) => (b) { b = local.F(a) }",
    "two functions call each other": """{ y = local.F(x) }
        def F (a) => (b) { b = local.G(a) }  def G (a) => (b) { b = local.F(a) }""",
    "a branch calls its function": """{ y = local.F(x) }
        def F (a) => (b) { c = Cast<to = 9>(a)  b = If(c) <
            then_branch = t () => (p) { p = local.F(a) },
            else_branch = e () => (q) { q = Neg(a) }> }""",
}


@pytest.mark.timeout(60)
@pytest.mark.parametrize("name", REWRITERS)
@pytest.mark.parametrize("loop", LOOPS)
def test_a_loop_is_refused_or_left_for_the_checker(loop, name):
    model = model_of(f"{MAIN} {LOOPS[loop]}", 17)
    with contextlib.suppress(*REFUSALS):
        model = REWRITERS[name](model)
    with pytest.raises(checker.ValidationError, match=r"(?i)cycle"):
        checker.check_model(model)


@pytest.mark.parametrize("name", REWRITERS)
def test_a_zero_that_a_proto3_writer_left_out_is_not_the_default(name):
    model = model_of("g (float[2, 2] x) => (float[?, ?] y) { y = Flatten<axis = 0>(x) }", 17)
    model.graph.node[0].attribute[0].ClearField("i")
    (y,) = run_ort(REWRITERS[name](model), {"x": [[1.0, 2.0], [3.0, 4.0]]})
    assert y.shape == (1, 4)


@pytest.mark.parametrize("name", REWRITERS)
def test_a_description_that_is_not_utf8_is_kept(name):
    model = model_of(f"{MAIN} {{ y = Neg(x) }}", 17)
    model.graph.node[0].MergeFromString(delimited(6, b"gr\xf6\xdfe"))
    model.MergeFromString(delimited(6, b"gr\xfcn"))
    result = REWRITERS[name](model)
    assert (result.doc_string, result.graph.node[0].doc_string) == (b"gr\xfcn", b"gr\xf6\xdfe")
