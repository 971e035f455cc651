"""Turns a node into the arguments of a kernel, a rule, a body or an adapter."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from zonnx._graph.node import Node
from zonnx.ops._registry import AnyFunction, Move, Operator


@dataclass(frozen=True)
class Parameters:
    positional: int
    """How many inputs the function names."""
    keywords: dict[str, Any]
    """Its keyword-only parameters, with their defaults."""
    takes_all_attributes: bool


@cache
def parameters_of(function: AnyFunction) -> Parameters:
    declared = inspect.signature(function).parameters.values()
    return Parameters(
        sum(p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD) for p in declared),
        {
            p.name: None if p.default is p.empty else p.default
            for p in declared
            if p.kind is p.KEYWORD_ONLY
        },
        any(p.kind is p.VAR_KEYWORD for p in declared),
    )


def bind_keywords(
    function: AnyFunction, node: Node, operator: Operator, convert: Callable[[Any], Any]
) -> dict[str, Any]:
    """`convert` gives tensor, type and graph attributes the form that the engine works in."""
    parameters = parameters_of(function)
    bound = dict(parameters.keywords)
    names: Iterable[str] = parameters.keywords
    if parameters.takes_all_attributes:
        names = {*names, *node.attributes, *(operator.schema.attributes if operator.schema else ())}
    for name in names:
        if name == "outputs":
            bound[name] = tuple([bool(value.name) for value in node.outputs])
        elif name == "version":
            bound[name] = operator.version
        elif (value := node.attribute(name)) is not None:
            bound[name] = convert(value)
    return bound


def bind_inputs(
    inputs: list[Any],
    count: int,
    node: Node,
    moves: Iterable[Move],
    convert: Callable[[NDArray[Any]], Any],
) -> list[Any]:
    """Pads `inputs` to `count`, and puts in the attributes that later became inputs."""
    inputs += [None] * (count - len(inputs))
    for move in moves:
        if (array := moved_array(node, move)) is not None:
            inputs += [None] * (move.index + 1 - len(inputs))
            inputs[move.index] = convert(array)
    return inputs


def moved_array(node: Node, move: Move) -> NDArray[Any] | None:
    value = node.attribute(move.attribute)
    if value is None:
        return None
    first = value[0] if isinstance(value, tuple) and value else value
    return np.array(value, np.float32 if isinstance(first, float) else np.int64, ndmin=move.as_list)


def as_results(returned: Any) -> tuple[Any, ...]:
    """Only a plain tuple means several results: a list is a sequence, and a TensorType is one."""
    return returned if type(returned) is tuple else (returned,)
