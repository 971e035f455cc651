"""The sequence, map and optional messages: another name for onnx_data_pb2."""

from zonnx.onnx_data_pb2 import *  # noqa: F403
from zonnx.onnx_data_pb2 import __all__ as __all__
