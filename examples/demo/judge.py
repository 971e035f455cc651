"""Runs models in onnxruntime, which shares no code with zonnx."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

import zonnx


def run(path: Path, feed: dict[str, Any]) -> list[Any]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1  # Sums then round alike in every run.
    onnxruntime.set_seed(0)
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"]).run(None, feed)


def guess_inputs(graph: zonnx.GraphProto, free_size: int) -> dict[str, Any]:
    """Random floats; zeros and ones, which suit indices and masks; words that the model knows."""
    random = np.random.default_rng(0)
    weights = {tensor.name for tensor in graph.initializer}
    vocabularies = (a.strings for node in graph.node for a in node.attribute if a.strings)
    words = [word.decode(errors="replace") for word in next(vocabularies, [b"word"])]
    feed = {}
    for value in graph.input:
        if value.name in weights or not value.type.HasField("tensor_type"):
            continue
        shape = [_guess_size(dim, free_size) for dim in value.type.tensor_type.shape.dim]
        dtype = zonnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
        choices = {"f": random.random(1000), "O": words}.get(dtype.kind, [0, 1])
        feed[value.name] = np.asarray(random.choice(choices, shape)).astype(dtype)
    return feed


def _guess_size(dim: zonnx.TensorShapeProto.Dimension, free_size: int) -> int:
    if dim.dim_value > 0:
        return dim.dim_value
    # A decoder's mask covers its cache and its new tokens, so sizes agree if the cache is empty.
    return 0 if dim.dim_param.startswith("past") and dim.dim_param.isidentifier() else free_size
