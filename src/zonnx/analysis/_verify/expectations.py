"""What the types inside a model say about how closely its results can be reproduced."""

import math
from contextlib import suppress
from typing import NamedTuple

from zonnx._core import ValidationError
from zonnx._graph.calls import nodes_run_by
from zonnx._graph.graph import Model
from zonnx._graph.importer import read_only
from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx._inference.engine import infer
from zonnx._inference.policy import BY_NAME
from zonnx._messages import ModelProto
from zonnx._runtime.comparison import relative_error
from zonnx._storage.element_types import BY_TYPE_STRING
from zonnx.analysis._verify.seams import Seams, seams_of_outputs
from zonnx.ops._registry import Trait, has_trait
from zonnx.ops._shapes import InferenceError


class Expectations(NamedTuple):
    inner_errors: dict[str, float]
    """By value, the relative error that the roundings on the way to it may add up to."""
    always_empty: set[str]
    """The outputs that have no elements whatever the inputs are."""
    seams: dict[str, Seams]
    """Of the outputs that are joined from parts."""
    rough: set[str]
    """The values that are random, or jump when a float input tips a step or rounds to 16 bits."""


class _Chain(NamedTuple):
    """The most nodes in a row that round to the least precise type on the way to a value."""

    error: float
    length: int

    def accumulated_error(self) -> float:
        """Roundings add up like a random walk. Types of 32 bits and more have room for that."""
        if self.error <= relative_error(BY_TYPE_STRING["float"]):
            return self.error
        return self.error * min(max(math.sqrt(self.length / _SHORT_CHAIN), 1), _MOST_GROWTH)


_EXACT = _Chain(0, 0)
_SHORT_CHAIN, _MOST_GROWTH = 16, 4


def expectations_of(proto: ModelProto) -> Expectations:
    model = read_only(proto)
    with suppress(InferenceError, ValidationError):  # The run says better what is wrong.
        infer(model, BY_NAME)
    chains: dict[str, _Chain] = {}
    for node in model.graph.in_order():
        chain = max((chains.get(value.name, _EXACT) for value in node.reads()), default=_EXACT)
        for error in map(_own_error, nodes_run_by(node, model)):
            chain = max(chain, _Chain(error, 1 + chain.length * (error == chain.error)))
        chains |= {value.name: chain for value in node.outputs if _inherits_errors(value, node)}
    errors = {name: chain.accumulated_error() for name, chain in chains.items()}
    always_empty = {value.name for value in model.graph.outputs if 0 in (value.shape or ())}
    return Expectations(errors, always_empty, seams_of_outputs(model.graph), _rough(model))


def _rough(model: Model) -> set[str]:
    floats = {v for v in model.graph.inputs if v.element is None or v.element.kind == "float"}
    rough: set[Value] = set()
    for node in model.graph.in_order():
        reads = node.reads()
        if not floats.isdisjoint(reads):
            floats.update(value for value in node.outputs if _inherits_errors(value, node))
            if any(map(_jumps, nodes_run_by(node, model))):
                rough.update(node.outputs)
        is_random = any(has_trait(inner, Trait.RANDOM) for inner in nodes_run_by(node, model))
        if is_random or not rough.isdisjoint(reads):
            rough.update(node.outputs)
    return {value.name for value in rough}


def _jumps(node: Node) -> bool:
    if _own_error(node) > relative_error(BY_TYPE_STRING["float"]):
        return True
    reads_floats = any(v.name and (not v.element or v.element.kind == "float") for v in node.inputs)
    is_widening = node.op_type in ("Cast", "CastLike") and relative_error(node.output.element) > 0
    is_step = has_trait(node, Trait.STEP) and not has_trait(node, Trait.POLE)
    return reads_floats and is_step and not is_widening


def _inherits_errors(value: Value, maker: Node) -> bool:
    """A size or a flag is right or wrong, and excuses no error in what is computed from it."""
    is_flag = value.element is not None and value.element.kind == "bool"
    return not is_flag and (bool(maker.domain) or maker.op_type not in ("Shape", "Size"))


def _own_error(node: Node) -> float:
    """Storing or moving float16 weights rounds nothing."""
    if not node.inputs or has_trait(node, Trait.MOVES):
        return 0
    return max((relative_error(value.element) for value in node.outputs), default=0)
