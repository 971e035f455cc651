# Generated from spec/messages.json by `make generate`. Do not edit.
"""The definitions of onnx/onnx-data.proto."""

from zonnx._messages import MapProto, OptionalProto, SequenceProto
from zonnx._messages.descriptors import FILES as _FILES

DESCRIPTOR = _FILES["onnx/onnx-data.proto"]

__all__ = ["DESCRIPTOR", "MapProto", "OptionalProto", "SequenceProto"]
