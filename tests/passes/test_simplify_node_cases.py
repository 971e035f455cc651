"""The standard's node cases, whose expanded function bodies are full of shape arithmetic."""

import os

import numpy as np
import pytest

import zonnx
from tests.support.node_cases import node_cases
from zonnx import numpy_helper
from zonnx._workbench.comparison import difference
from zonnx.reference import ReferenceEvaluator

STRIDE = max(10 // int(os.environ.get("ZONNX_TEST_EFFORT", "1")), 1)
RANDOM = "bernoulli", "training_dropout"


def with_constant_inputs(model, feeds):
    """All inputs but the first become initializers."""
    for info in model.graph.input[1:]:
        if isinstance(feeds[info.name], np.ndarray) and info.type.HasField("tensor_type"):
            model.graph.initializer.append(numpy_helper.from_array(feeds.pop(info.name), info.name))
            model.graph.input.remove(info)
    model.ir_version = max(model.ir_version, 4)


@pytest.mark.parametrize("constant_inputs", [False, True])
def test_results_stay_the_same(constant_inputs):
    faults = {}
    for case in node_cases()[constant_inputs::STRIDE]:
        if any(word in case.name for word in RANDOM):
            continue
        model = case.model
        feeds = dict(zip((info.name for info in model.graph.input), case.inputs, strict=True))
        if constant_inputs:
            with_constant_inputs(model, feeds)
        simplified = zonnx.simplify(model)
        zonnx.checker.check_model(simplified)
        results = (ReferenceEvaluator(m).run(None, feeds) for m in (simplified, model))
        if found := difference(*results):
            faults[case.name] = found
    assert faults == {}
