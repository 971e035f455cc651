"""Checks values against their declared types while a model runs."""

from collections.abc import Mapping
from contextvars import ContextVar
from typing import Any

import numpy as np

from zonnx._dims import Expr
from zonnx._graph.graph import Graph
from zonnx._graph.node import Node
from zonnx._graph.types import TensorType, Type
from zonnx._runtime.errors import EvaluationError
from zonnx._runtime.feeds import normalized
from zonnx._runtime.steps import Step
from zonnx._runtime.values import describe

__all__ = ["ShapeAnnotationError"]

_sizes: ContextVar[dict[str, int]] = ContextVar("sizes")
"""What each named size has been in this run. Subgraphs and functions share the names."""


class ShapeAnnotationError(EvaluationError):
    """A value is not of its declared element type, rank or size."""


def _start(graph: Graph, feeds: Mapping[str, Any]) -> None:
    _sizes.set({})
    for value in graph.inputs:
        _check(value.name, value.type, normalized(feeds.get(value.name), value.type))


def _check(name: str, declared: Type, value: Any) -> None:
    if not isinstance(declared, TensorType) or not isinstance(value, np.ndarray):
        return
    problem = f"{name!r} is declared as {declared}, but is {describe(value)}"
    element, sizes = declared.element, _sizes.get()
    if (element and element.dtype != value.dtype) or declared.rank not in (None, value.ndim):
        raise ShapeAnnotationError(problem)
    for dim, size in zip(declared.shape or (), value.shape, strict=False):
        if not isinstance(dim, Expr):
            if dim != size:
                raise ShapeAnnotationError(problem)
        elif dim.name and sizes.setdefault(dim.name, size) != size:
            raise ShapeAnnotationError(f"{problem}, and {dim.name} was {sizes[dim.name]}")


def _checking(node: Node, step: Step) -> Step:
    def checked(inputs: list[Any]) -> list[Any]:
        for value, given in zip(node.inputs, inputs, strict=False):
            if value.is_input:
                _check(value.name, value.type, given)
        results = step(inputs)
        for value, result in zip(node.outputs, results, strict=False):
            _check(value.name, value.type, result)
        return results

    return checked
