"""onnxruntime as the judge of what a model computes."""

import os

import onnxruntime


def ort_session(model):
    """A quiet, single-threaded session that runs a message, bytes or a path exactly as written."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if not isinstance(model, bytes | str | os.PathLike):
        model = model.SerializeToString()
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def run_ort(model, feed, outputs=None):
    """The list of the model's outputs, or of the named ones."""
    return ort_session(model).run(outputs, dict(feed))
