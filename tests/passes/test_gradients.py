"""A Gradient node names values in its attributes, and every tool has to follow them."""

import numpy as np
import pytest

from zonnx import compose
from zonnx.inliner import inline_local_functions
from zonnx.parser import parse_model
from zonnx.reference import ReferenceEvaluator
from zonnx.utils import Extractor
from zonnx.version_converter import convert_version

IMPORTS = 'opset_import: ["": 18, "ai.onnx.preview.training": 1, "local": 1]'
BODY = """{
    square = Mul(a, a)
    y = Mul(square, b)
    slope = ai.onnx.preview.training.Gradient<xs = ["a"], zs = ["b"], y = "y">(a, b)
}"""
A, B = np.float32([1, -2]), np.float32([3, 5])


def parsed(text):
    return parse_model(f"<ir_version: 10, {IMPORTS}> {text}")


MODEL = parsed(f"g (float[2] a, float[2] b) => (float[2] y, float[2] slope) {BODY}")


def assert_slope(model, wanted):
    feed = {info.name: B if info.name.endswith("b") else A for info in model.graph.input}
    np.testing.assert_allclose(ReferenceEvaluator(model).run(None, feed)[-1], wanted, rtol=1e-5)


def test_renaming():
    assert_slope(compose.add_prefix(MODEL, "p/"), 2 * A * B)
    assert_slope(compose.expand_out_dim(MODEL, 0), [2 * A * B])
    assert_slope(convert_version(MODEL, 9), 2 * A * B)


def test_extracting():
    assert_slope(Extractor(MODEL).extract_model(["a", "b"], ["slope"]), 2 * A * B)
    with pytest.raises(ValueError, match=r"'square' is inside what .*Gradient.* differentiates"):
        Extractor(MODEL).extract_model(["a", "b", "square"], ["slope"])


@pytest.mark.parametrize("outputs", [None, ["slope"]])
def test_merging(outputs):
    first = parsed("f (float[2] x) => (float[2] negated) { negated = Neg(x) }")
    merged = compose.merge_models(first, MODEL, [("negated", "a")], outputs=outputs)
    assert_slope(merged, -2 * A * B)


def test_inlining():
    function = f'<domain: "local", {IMPORTS}> F (a, b) => (slope) {BODY}'
    model = parsed(f"g (float[2] x) => (float[2] z) {{ z = local.F(x, x) }} {function}")
    assert_slope(inline_local_functions(model), 2 * A * A)
