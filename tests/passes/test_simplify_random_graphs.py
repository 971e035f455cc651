import os

import numpy as np
import pytest

import zonnx
from tests.support.random_graphs import random_feeds, random_model
from tests.support.runtime import ort_session

SEEDS = range(200 * int(os.environ.get("ZONNX_TEST_EFFORT", "1")))


def work(model):
    return sum(node.op_type != "Constant" for node in model.graph.node)


@pytest.mark.parametrize("seed", SEEDS)
def test_results_and_interface_stay_the_same(seed):
    model = random_model(seed)
    before = model.SerializeToString()
    simplified = zonnx.simplify(model)
    assert model.SerializeToString() == before
    zonnx.checker.check_model(simplified, full_check=True)
    assert simplified.graph.input == model.graph.input
    assert simplified.graph.output == model.graph.output
    assert work(zonnx.simplify(simplified)) == work(simplified)
    sessions = ort_session(model), ort_session(simplified)
    for feeds in random_feeds(1, 1), random_feeds(3, 4):
        for wanted, got in zip(*(session.run(None, feeds) for session in sessions), strict=True):
            np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-4, strict=True)
