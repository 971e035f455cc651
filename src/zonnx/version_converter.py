"""Converts a model to another opset. See docs/converting.md."""

from zonnx._graph.collector import collector_paused
from zonnx._graph.exporter import to_proto
from zonnx._graph.importer import canonical_domain, from_proto
from zonnx._messages import ModelProto
from zonnx._messages.foreign import accepts_onnx
from zonnx.passes._convert import ConvertError, convert_model

__all__ = ["ConvertError", "convert_version"]


@accepts_onnx
def convert_version(model: ModelProto, target_version: int, *, domain: str = "") -> ModelProto:
    """A model with the same results in opset `target_version` of `domain`. It shares the weights.

    Raises:
        ConvertError: Some nodes cannot be expressed there. It lists each with the reason, and
            names the nearest opset that works.
    """
    if not isinstance(model, ModelProto):
        raise TypeError(f"model must be a ModelProto, not {type(model).__name__}")
    if not isinstance(target_version, int):
        raise TypeError(f"target_version must be an int, not {type(target_version).__name__}")
    with collector_paused():
        converted = from_proto(model)
        convert_model(converted, {canonical_domain(domain): target_version})
        return to_proto(converted)
