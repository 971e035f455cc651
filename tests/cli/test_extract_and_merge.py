import numpy as np
import pytest

import zonnx
from tests.support.runtime import run_ort
from tests.support.text_models import model_of

X = np.float32([1, -2])


@pytest.fixture(autouse=True)
def whole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = """g (float[2] x, float[2] bias) => (float[2] y) {
        "a,b=c" = Neg(x)  rectified = Relu("a,b=c")  y = Add(rectified, bias)
    }"""
    zonnx.save(model_of(text), "whole.onnx")


def test_halves_merge_into_the_whole(cli):
    assert cli("extract", "whole.onnx", "-o", "head.onnx", "--outputs", "a,b=c").status == 0
    assert [info.name for info in zonnx.load("head.onnx").graph.input] == ["x"]
    inputs = "--inputs", "a,b=c", "--inputs", "bias"
    assert cli("extract", "whole.onnx", "-o", "tail.onnx", *inputs).status == 0
    for options in (), ("--connect", "a,b=c=a,b=c"):
        assert cli("merge", "head.onnx", "tail.onnx", "-o", "out.onnx", *options).status == 0
        assert run_ort("out.onnx", {"x": X, "bias": X})[0].tolist() == [1, 0]


def test_names_joined_by_commas(cli):
    cli("extract", "whole.onnx", "-o", "out.onnx", "--inputs", "rectified, bias")
    assert run_ort("out.onnx", {"rectified": X, "bias": X})[0].tolist() == [2, -4]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("extract", "say where to cut"),
        ("extract --inputs rectified", "whole.onnx: the outputs also need 'bias'"),
        ("extract --outputs Rectified", "did you mean 'rectified'"),
        ("merge whole.onnx", "gives 'y', and the second takes 'x', 'bias'"),
        ("merge whole.onnx --connect y", "as in logits=x"),
        ("merge whole.onnx --connect y=x", "give one of them a prefix"),
    ],
)
def test_a_refusal_leaves_the_output_as_it_was(cli, tmp_path, arguments, message):
    (tmp_path / "out.onnx").write_text("old")
    status, _, error = cli(*arguments.split(), "whole.onnx", "-o", "out.onnx")
    assert status == 2 and message in error
    assert (tmp_path / "out.onnx").read_text() == "old"
