"""Hostile models give the same results in onnxruntime after simplify, and after conversion."""

import os
import random

import numpy as np
import pytest
from onnxruntime.capi.onnxruntime_pybind11_state import NotImplemented as NoKernel

import zonnx
from tests.support.equivalence import assert_same_results, assert_well_formed
from tests.support.hostile_graphs import OPSETS, Case
from tests.support.random_graphs import random_model
from zonnx.version_converter import ConvertError, convert_version

FIRST = int(os.environ.get("ZONNX_FIRST_SEED", "0"))
SEEDS = range(FIRST, FIRST + 430 * int(os.environ.get("ZONNX_TEST_EFFORT", "1")))


def work(model):
    return sum(node.op_type != "Constant" for node in model.graph.node)


@pytest.mark.parametrize("seed", SEEDS)
def test_simplify(seed):
    case = Case(seed)
    before = case.model.SerializeToString()
    simplified = zonnx.simplify(case.model)
    assert case.model.SerializeToString() == before
    assert simplified.graph.input == case.model.graph.input
    assert simplified.graph.output == case.model.graph.output
    assert_well_formed(simplified)
    assert_same_results(case, simplified, check_declarations=True)


@pytest.mark.parametrize("seed", SEEDS[::5])
def test_one_run_leaves_nothing_for_a_second(seed):
    simplified = zonnx.simplify(random_model(seed))
    assert work(zonnx.simplify(simplified)) == work(simplified)


def test_the_models_give_every_pass_some_work():
    idle = {pass_.__name__ for pass_ in zonnx.passes.pipeline()}
    for seed in 917, *range(1000):  # the first is one of the few with a Swish
        zonnx.simplify(Case(seed).model, trace=lambda change: idle.discard(change.pass_name))
        if not idle:
            break
    assert not idle


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_convert(seed):
    case = Case(seed, with_step=False)  # an operator's versions may round differently
    opset = random.Random(-seed).choice([opset for opset in OPSETS if opset != case.opset])
    try:
        converted = convert_version(case.model, opset)
    except ConvertError:
        assert opset < case.opset
        return
    try:
        assert_same_results(case, converted)
    except NoKernel:  # onnxruntime has some operators for doubles in only a few opsets
        assert case.dtype == np.float64
