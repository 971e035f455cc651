"""Runs models with NumPy. See docs/evaluator.md."""

from zonnx.reference.reference_evaluator import ReferenceEvaluator

__all__ = ["ReferenceEvaluator"]
