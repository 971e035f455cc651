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
    """Random floats, and zeros and ones elsewhere, since those are valid as indices and masks."""
    random = np.random.default_rng(0)
    weights = {tensor.name for tensor in graph.initializer}
    feed = {}
    for value in graph.input:
        if value.name not in weights and value.type.HasField("tensor_type"):
            tensor = value.type.tensor_type
            shape = [dim.dim_value if dim.dim_value > 0 else free_size for dim in tensor.shape.dim]
            dtype = zonnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            values = random.random(shape) if dtype.kind == "f" else random.integers(0, 2, shape)
            feed[value.name] = np.asarray(values, str if dtype.kind == "O" else dtype)
    return feed
