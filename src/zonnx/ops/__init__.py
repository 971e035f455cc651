"""What operators mean, and how to define one. See docs/operators.md."""

from zonnx._graph.types import NotKnown, TensorType
from zonnx.ops._registry import (
    became_input,
    downgrade,
    function_body,
    kernel,
    same_meaning,
    samples,
    shape_rule,
    upgrade,
    value_rule,
)
from zonnx.ops._rewrite import NotExpressible, Rewriter
from zonnx.ops._sample import Sample
from zonnx.ops._shapes import InferenceError, same_as_input

__all__ = [
    "InferenceError",
    "NotExpressible",
    "NotKnown",
    "Rewriter",
    "Sample",
    "TensorType",
    "became_input",
    "downgrade",
    "function_body",
    "kernel",
    "same_as_input",
    "same_meaning",
    "samples",
    "shape_rule",
    "upgrade",
    "value_rule",
]
