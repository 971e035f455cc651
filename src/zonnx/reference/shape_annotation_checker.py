"""Checks values against their declared types while a model runs."""

from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from zonnx._dims import Expr
from zonnx._graph.graph import Graph
from zonnx._graph.node import Node
from zonnx._graph.types import UNKNOWN, TensorType, Type, from_type_proto
from zonnx._messages import TensorShapeProto, TypeProto
from zonnx._runtime.errors import EvaluationError
from zonnx._runtime.feeds import normalized
from zonnx._runtime.steps import Step
from zonnx._runtime.values import describe

__all__ = ["ShapeAnnotationError", "SymbolBindings", "check_shape", "check_value_against_type"]


class ShapeAnnotationError(EvaluationError):
    """A value is not of its declared element type, rank or size."""


class SymbolBindings:
    """What each named size has been so far in one run."""

    def __init__(self) -> None:
        self._sizes: dict[str, int] = {}

    def check_and_bind(self, dim: TensorShapeProto.Dimension, actual: int, *, context: str) -> None:
        """Holds `actual` to a number, or to a name's first size. `context` starts the error."""
        if kind := dim.WhichOneof("value"):
            self._require(getattr(dim, kind), actual, f"{context} is {actual}")

    def _require(self, declared: int | str, actual: int, problem: str) -> None:
        if isinstance(declared, int):
            if declared != actual:
                raise ShapeAnnotationError(f"{problem}, and not {declared}")
        elif (first := self._sizes.setdefault(declared, actual)) != actual:
            raise ShapeAnnotationError(f"{problem}, and {declared} was {first}")


_bindings: ContextVar[SymbolBindings] = ContextVar("bindings")
"""Those of this run. Subgraphs and functions share the names."""


def check_shape(
    shape_proto: TensorShapeProto | None,
    actual_shape: Sequence[int],
    bindings: SymbolBindings,
    name: str,
) -> None:
    """Holds the shape of the value `name` to a declared one, if there is one."""
    if shape_proto is None:
        return
    if (rank := len(shape_proto.dim)) != len(actual_shape):
        raise ShapeAnnotationError(f"{name!r} has the shape {list(actual_shape)}, not rank {rank}")
    for axis, size in enumerate(actual_shape):
        bindings.check_and_bind(shape_proto.dim[axis], size, context=f"axis {axis} of {name!r}")


def check_value_against_type(
    type_proto: TypeProto | None, value: Any, bindings: SymbolBindings, name: str
) -> None:
    """Holds an array to a declared tensor type. Other values and types pass."""
    if type_proto is not None:
        _check(name, from_type_proto(type_proto), normalized(value, UNKNOWN), bindings)


def _start(graph: Graph, feeds: Mapping[str, Any]) -> None:
    _bindings.set(bindings := SymbolBindings())
    for value in graph.inputs:
        _check(value.name, value.type, normalized(feeds.get(value.name), value.type), bindings)


def _check(name: str, declared: Type, value: Any, bindings: SymbolBindings) -> None:
    if not isinstance(declared, TensorType) or not isinstance(value, np.ndarray):
        return
    problem = f"{name!r} is declared as {declared}, but is {describe(value)}"
    element = declared.element
    if (element and element.dtype != value.dtype) or declared.rank not in (None, value.ndim):
        raise ShapeAnnotationError(problem)
    for dim, size in zip(declared.shape or (), value.shape, strict=False):
        if not isinstance(dim, Expr):
            if dim != size:
                raise ShapeAnnotationError(problem)
        elif dim.name:
            bindings._require(dim.name, size, problem)


def _checking(node: Node, step: Step) -> Step:
    def checked(inputs: list[Any]) -> list[Any]:
        for value, given in zip(node.inputs, inputs, strict=False):
            if value.is_input:
                _check(value.name, value.type, given, _bindings.get())
        results = step(inputs)
        for value, result in zip(node.outputs, results, strict=False):
            _check(value.name, value.type, result, _bindings.get())
        return results

    return checked
