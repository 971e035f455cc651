"""Runs a pair of models in the back ends that were asked for."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from zonnx._graph.graph import Graph
from zonnx._graph.node import Node
from zonnx._runtime.stepper import Backend, runtime_of, watch
from zonnx.analysis._verify.conditioning import rounding_noise
from zonnx.analysis._verify.side_by_side import Outcome, SideBySide
from zonnx.ops._registry import Trait, has_trait


class Trial:
    """In onnxruntime, ordinary sessions decide whether the outputs agree, as they will for users.

    A second run without its optimizations looks at the inner values: if an output differs, or if
    the back ends themselves are what is compared.
    """

    def __init__(self, pair: SideBySide, old: Backend, new: Backend) -> None:
        self.pair = pair
        self.backends = old, new
        self.ordinary = runtime_of(old), runtime_of(new)
        self.showing = runtime_of(old, inner=True), runtime_of(new, inner=True)
        self.branches = {
            branch: f"{name} of {node}"
            for node in pair.old.graph.walk()
            if node.op_type == "If"
            for name, branch in node.attributes.items()
            if isinstance(branch, Graph) and len(branch)
        }
        self._taken: set[Graph | None] = set()
        if old == "evaluator" and self.branches:
            listening = partial(watch, inner=lambda value, _: self._taken.add(value.graph))
            self.ordinary = listening, self.ordinary[1]

    def untaken(self) -> tuple[str, ...]:
        """onnxruntime does not tell."""
        branches = self.branches.items() if self.backends[0] == "evaluator" else ()
        return tuple(name for branch, name in branches if branch not in self._taken)

    def run(self, feeds: Mapping[str, Any], *, allows_noise: bool = False) -> Outcome:
        outcome = self.pair.run(feeds, *self.ordinary)
        suspects = outcome.consequential & self.pair.smooth_outputs() if allows_noise else ()
        if suspects and (noise := rounding_noise(self.pair.old, feeds, suspects, self.ordinary[0])):
            outcome = self.pair.run(feeds, *self.ordinary, noise)
        is_mixed = len(set(self.backends)) > 1
        if "onnxruntime" not in self.backends or outcome.failure:
            return outcome
        if is_mixed or outcome.consequential or self.pair.measures_layers:
            try:
                inner = self.pair.run(feeds, *self.showing)
            except NotImplementedError:  # It may lack kernels for nodes that it would have folded.
                return outcome
            _add_inner_values(outcome, inner)
        for value, found in outcome.differences.items():
            if is_mixed and found and value.producer and (cause := _known_cause(value.producer)):
                outcome.differences[value] = f"{found}; {cause}"
        return outcome


def _known_cause(node: Node) -> str | None:
    """Why two back ends may differ at this node, with neither at fault."""
    if has_trait(node, Trait.RANDOM):
        return "each back end draws its own numbers"
    if node.op_type == "MatMulNBits" and node.attribute("accuracy_level") == 4:
        return "its accuracy_level of 4 lets onnxruntime round the activations to int8"
    return None


def _add_inner_values(outcome: Outcome, inner: Outcome) -> None:
    for value, found in outcome.differences.items():
        if found and inner.differences.get(value, found) is None:
            found += "; it agrees with onnxruntime's graph optimizations off"
        inner.differences[value] = found
    outcome.differences = inner.differences
    outcome.fidelities = inner.fidelities | outcome.fidelities
    outcome.consequential |= inner.consequential
