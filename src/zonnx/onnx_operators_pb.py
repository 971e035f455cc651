"""The operator set messages: another name for onnx_operators_ml_pb2."""

from zonnx.onnx_operators_ml_pb2 import *  # noqa: F403
from zonnx.onnx_operators_ml_pb2 import __all__ as __all__
