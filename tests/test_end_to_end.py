"""The main job on published models, with onnxruntime and onnx as judges."""

import numpy as np
import onnx
import pytest

import zonnx
from tests.support.runtime import run_ort


@pytest.fixture(params=["minilm_path", "minilm_quantized_path"])
def published(request):
    return request.getfixturevalue(request.param)


def test_an_unedited_model_is_saved_byte_for_byte(published, tmp_path):
    zonnx.save(zonnx.load(published), tmp_path / "copy.onnx")
    same = (tmp_path / "copy.onnx").read_bytes() == published.read_bytes()
    assert same


@pytest.mark.parametrize(
    ("mmap", "layout"),
    [
        (False, {}),
        (True, {"save_as_external_data": True}),
        (False, {"save_as_external_data": True, "max_shard_bytes": 5_000_000}),
    ],
    ids=["one file", "mapped to external data", "shards"],
)
def test_an_edited_model_computes_what_the_edit_says(
    published, minilm_feed, tmp_path, mmap, layout
):
    model = zonnx.load(published, mmap=mmap)
    graph = model.graph
    assert [value.name for value in graph.input] == list(minilm_feed)

    gains = np.linspace(1, 2, 384, dtype=np.float32)
    graph.initializer.append(zonnx.numpy_helper.from_array(gains, "gains"))
    graph.node.append(zonnx.helper.make_node("Mul", [graph.output[0].name, "gains"], ["scaled"]))
    graph.output.add(name="scaled", type=graph.output[0].type)
    edited = tmp_path / "edited.onnx"
    zonnx.save(model, edited, **layout)

    onnx.checker.check_model(edited)
    (expected,) = run_ort(published, minilm_feed)
    hidden, scaled = run_ort(edited, minilm_feed)
    np.testing.assert_array_equal(hidden, expected)
    np.testing.assert_array_equal(scaled, expected * gains)
