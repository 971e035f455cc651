# Generated from spec/messages.json by `make generate`. Do not edit.
"""The definitions of onnx/onnx-operators-ml.proto."""

from zonnx._messages import OperatorProto, OperatorSetProto
from zonnx._messages.descriptors import FILES as _FILES

DESCRIPTOR = _FILES["onnx/onnx-operators-ml.proto"]

__all__ = ["DESCRIPTOR", "OperatorProto", "OperatorSetProto"]
