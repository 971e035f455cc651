"""The model messages: another name for onnx_ml_pb2."""

from zonnx.onnx_ml_pb2 import *  # noqa: F403
from zonnx.onnx_ml_pb2 import __all__ as __all__
