"""What a model holds and computes, as plain lists to compare."""

import onnx

from tests.support.runtime import run_ort


def names(entries):
    return [entry.name for entry in entries]


def op_types(graph):
    return [node.op_type for node in graph.node]


def result(model, **feed):
    """The outputs by onnxruntime, once onnx's full check has passed."""
    onnx.checker.check_model(model.SerializeToString(), full_check=True)
    return [array.tolist() for array in run_ort(model, feed)]
