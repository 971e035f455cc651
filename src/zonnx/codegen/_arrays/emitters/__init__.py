"""Importing this fills the common table."""

from zonnx.codegen._arrays.emitters import (
    attention,
    control_flow,
    elementwise,
    generators,
    indexing,
    layout,
    linear,
    quantization,
    recurrent,
    reduction,
    sequences,
    signal,
    windows,
)

__all__ = [
    "attention",
    "control_flow",
    "elementwise",
    "generators",
    "indexing",
    "layout",
    "linear",
    "quantization",
    "recurrent",
    "reduction",
    "sequences",
    "signal",
    "windows",
]
