"""Counts the symbolic shapes of real models that are exact: python -m benchmarks.exactness."""

import sys

import numpy as np
from onnxruntime.capi.onnxruntime_pybind11_state import Fail, InvalidArgument, RuntimeException

import zonnx
from benchmarks import models
from tests.support.shapes import Judge, shape_of, stripped
from zonnx.shape_inference import infer_shapes

_MODELS = ["minilm", "distilgpt2_kv_legacy", "distilgpt2_kv_dynamo", "whisper_encoder_dynamo"]
# The batch, the new tokens and the cached ones.
_SIZES = [(2, 5, 3), (1, 1, 0), (1, 1, 1), (0, 2, 1), (2, 0, 2)]


def _feeds(name: str, model: zonnx.ModelProto) -> list[dict[str, np.ndarray]]:
    samples, feeds = models.feed(name), {}
    for batch, new, past in _SIZES:
        sizes = {"batch": batch, "seq": new, "past": past, "total": past + new}
        sizes |= {"batch_size": batch, "sequence_length": new}
        shapes = {key: tuple(sizes.get(d, d) for d in shape_of(model, key)) for key in samples}
        feeds[str(shapes)] = {key: np.ones(shapes[key], samples[key].dtype) for key in samples}
    return list(feeds.values())


def main() -> int:
    all_right = True
    for name in _MODELS:
        model = stripped(zonnx.load(models.path(name), mmap=True))
        inferred, judge, verdicts = infer_shapes(model, symbolic=True), Judge(model), []
        for feed in _feeds(name, model):
            try:
                verdicts.append(judge.verdict(inferred, feed))
            except (Fail, InvalidArgument, RuntimeException):
                continue
        exact = set.intersection(*(set(verdict.exact) for verdict in verdicts))
        wrong = {value for verdict in verdicts for value, *_ in verdict.wrong}
        counts = f"{len(judge.names)} values, {len(exact)} exact, {len(wrong)} wrong"
        print(f"{name}: {counts}, at {len(verdicts)} sizes")
        all_right &= not wrong
    return 0 if all_right else 1


if __name__ == "__main__":
    sys.exit(main())
