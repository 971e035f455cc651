"""Sizes and weights past the limits of 32 and 64 bits."""

import pytest

import zonnx
from tests.support.shapes import shape_of
from tests.support.text_models import model_of
from tests.support.weighted import external_tensor
from zonnx.shape_inference import InferenceError, infer_shapes


@pytest.mark.parametrize("symbolic", [False, True])
def test_a_size_past_int64_is_refused_and_does_not_wrap(symbolic):
    def flattened(side):
        model = model_of(f"g (float[1, {side}, {side}] x) => () {{ y = Flatten(x) }}")
        return shape_of(infer_shapes(model, strict_mode=True, symbolic=symbolic), "y")

    assert flattened(2**31) == [1, 2**62]
    with pytest.raises(InferenceError, match="Flatten"):
        flattened(2**32 + 1)


def test_a_model_with_over_2_gib_of_loaded_weights(tmp_path):
    with open(tmp_path / "holes", "wb") as file:
        file.truncate(3 << 30)
    model = model_of("g (float[N, 768] x) => () { y = MatMul(x, w) }")
    model.graph.initializer.add().ParseFromString(
        external_tensor("w", [768, 2**20], location="holes")
    )
    zonnx.save(model, tmp_path / "m.onnx")
    inferred = infer_shapes(zonnx.load(tmp_path / "m.onnx", mmap=True), strict_mode=True)
    assert shape_of(inferred, "y") == ["N", 2**20]
    assert inferred.ByteSize() > 3 << 30
