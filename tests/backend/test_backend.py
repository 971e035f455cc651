import re
import unittest

import numpy as np
import pytest

from tests.support.runtime import ort_session
from zonnx import checker, helper
from zonnx.backend.base import Backend, BackendRep, Device, DeviceType
from zonnx.backend.reference import ReferenceBackend
from zonnx.backend.test import BackendTest
from zonnx.backend.test.loader import load_model_tests


class OnnxRuntime(Backend):
    @classmethod
    def supports_device(cls, device):
        return Device(device).type == DeviceType.CPU

    @classmethod
    def prepare(cls, model, device="CPU"):
        return Session(ort_session(model))


class Session(BackendRep):
    def __init__(self, session):
        self.session = session

    def run(self, inputs):
        names = [info.name for info in self.session.get_inputs()]
        return self.session.run(None, dict(zip(names, inputs, strict=True)))


def outcome_of(kit):
    """The numbers of tests that passed, that failed, and that failed as expected."""
    result = kit.test_suite.run(unittest.TestResult())
    failed, expected = [*result.failures, *result.errors], result.expectedFailures
    passed = result.testsRun - len(result.skipped) - len(failed) - len(expected)
    return passed, [(test.id(), trace[-300:]) for test, trace in failed], len(expected)


def test_generated_data_reads_back_and_passes(cli, tmp_path):
    assert cli("backend-test-tools", "generate-data", "-o", tmp_path).status == 0
    cases = load_model_tests(tmp_path, "node")
    assert [case.name for case in cases] == sorted(c.name for c in load_model_tests(kind="node"))
    assert outcome_of(BackendTest(ReferenceBackend, cases=cases)) == (len(cases), [], 0)
    assert len(cases) > 1000


def test_data_for_one_operator(cli, tmp_path):
    assert cli("backend-test-tools", "generate-data", "-o", tmp_path, "--op_type", "topk")[0] == 0
    folders = list((tmp_path / "node").iterdir())
    assert all(folder.name.startswith("test_topk_") for folder in folders)
    assert (folders[0] / "test_data_set_0" / "output_1.pb").exists()
    checker.check_model(folders[0] / "model.onnx")
    refused = cli("backend-test-tools", "generate-data", "-o", tmp_path, "--op_type", "Cnov")
    assert (refused.status, "did you mean Conv" in refused.err) == (2, True)


def test_onnxruntime_as_a_backend():
    kit = BackendTest(OnnxRuntime).include("test_(conv|softmax|zipmap)_")
    passed, failed, _ = outcome_of(kit.exclude("float16|half|double|float64"))
    assert (passed > 10, failed) == (True, [])


def test_a_wrong_backend_fails_unless_that_is_expected():
    class Mistaken(ReferenceBackend):
        @classmethod
        def prepare(cls, model, device="CPU"):
            model.graph.node[0].op_type = "Neg"
            return super().prepare(model, device)

    kit = BackendTest(Mistaken).include("test_exp_").exclude("empty")
    passed, failed, _ = outcome_of(kit)
    assert passed == 0
    assert re.search(r"test_exp_\w+_cpu", failed[0][0])
    assert outcome_of(kit.xfail("exp")) == (0, [], len(failed))


@pytest.mark.parametrize("got", [np.float64([1]), np.float32([[1]]), np.float32([1.1]), None, [1]])
def test_types_shapes_and_values_all_count(got):
    with pytest.raises(AssertionError):
        BackendTest.assert_similar_outputs([np.float32([1])], [got], 1e-3, 1e-7)


def test_one_node():
    node, x = helper.make_node("Softmax", ["x"], ["a.b"], axis=1), np.zeros((1, 2, 2), np.float32)
    assert ReferenceBackend.run_node(node, [x])["a.b"].max() == 0.5
    assert ReferenceBackend.run_node(node, [x], opset_version=11)[0].max() == 0.25
    with pytest.raises(checker.ValidationError):
        Backend.run_node(helper.make_node("Gelu", ["x"], ["y"]), [x], opset_version=11)


def test_the_report_counts_each_operator(monkeypatch, capsys):
    class WithoutAbs(ReferenceBackend):
        @classmethod
        def prepare(cls, model, device="CPU"):
            op_type = model.graph.node[0].op_type
            if op_type != "Not":
                raise unittest.SkipTest if op_type == "Neg" else RuntimeError
            return ReferenceBackend.prepare(model, device)

    at_exit = []
    monkeypatch.setattr("atexit.register", at_exit.append)
    kit = BackendTest(WithoutAbs).include("test_(abs|neg|not)_").enable_report()
    passed, failed, _ = outcome_of(kit)
    at_exit[-1]()
    assert capsys.readouterr().out.splitlines() == [
        "1 of 2 operators pass every test",
        f"  Abs  0 of {len(failed)}",
        f"  Not  {passed} of {passed}",
    ]
