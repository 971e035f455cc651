"""Runs two models in step with each other, so that few of their values are held at once."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from zonnx._core import ValidationError
from zonnx._graph.graph import Model
from zonnx._graph.types import OptionalType
from zonnx._graph.value import Value
from zonnx._graph.weights import Array
from zonnx._messages import ModelProto
from zonnx._runtime.comparison import Rounding, difference, has_evidence, relative_error
from zonnx._runtime.compiler import required_inputs
from zonnx._runtime.errors import RUN_ERRORS, InputError
from zonnx._runtime.fidelity import Fidelity, fidelity_of
from zonnx._runtime.random_inputs import Shapes
from zonnx._runtime.saved_feeds import in_type_of
from zonnx._runtime.stepper import Runtime
from zonnx._runtime.values import describe
from zonnx._storage.element_types import of_dtype
from zonnx.analysis._diff.matching import Matching, pair_ports, runtime_inputs
from zonnx.analysis._loading import sorted_ir
from zonnx.analysis._verify.expectations import expectations_of
from zonnx.analysis._verify.seams import parts_of
from zonnx.ops._binding import parameters_of
from zonnx.ops._registry import Trait, has_trait, operator_of


@dataclass
class Outcome:
    """What one run of both models showed."""

    feeds: Mapping[str, Any]
    outputs: dict[str, str | None] = field(default_factory=dict)
    differences: dict[Value, str | None] = field(default_factory=dict)
    """For each value of the old model that was compared, in the order of the run."""
    consequential: set[Value] = field(default_factory=set)
    """The outputs that differ, and the values that lead to them through none that agrees."""
    vacuous: dict[str, str] = field(default_factory=dict)
    """The outputs whose agreeing shows nothing, with what they hold."""
    fidelities: dict[Value, Fidelity] = field(default_factory=dict)
    failure: str | None = None


class SideBySide:
    """Two models whose inputs, outputs and inner values are paired."""

    def __init__(
        self,
        old: ModelProto,
        new: ModelProto,
        rounding: Rounding,
        *,
        measures_layers: bool,
        same_types: bool,
    ) -> None:
        self.old, self.new = sorted_ir(old), sorted_ir(new)
        if not self.old.graph.outputs:
            raise ValueError("the model has no outputs to compare")
        self._rounding = rounding
        self._same_types = same_types
        self.measures_layers = measures_layers
        self._expected = expectations_of(old)
        graphs = self.old.graph, self.new.graph
        self.inputs = pair_ports(*map(runtime_inputs, graphs))
        outputs = pair_ports(*(graph.outputs for graph in graphs))
        matching = Matching()
        matching.match(*graphs, self.inputs, outputs)
        self._outputs = dict(outputs)
        self.partners = dict(_shared_results(matching, self.old)) | self._outputs
        _seed_alike(self.old, self.new)

    def sizes_fixed_in_new(self) -> Shapes:
        """For each input, the numbers that the new model has where the old one has none."""
        fixed: dict[str, list[int | None]] = {}
        for old, new in self.inputs:
            if old.weight is None and new.shape and old.rank in (None, new.rank):
                sizes = zip(old.shape or [None] * len(new.shape), new.shape, strict=True)
                fixed[old.name] = [
                    now if isinstance(now, int) and not isinstance(was, int) else None
                    for was, now in sizes
                ]
        return fixed

    def smooth_outputs(self) -> set[Value]:
        """Those that rounding alone may move, if the caller has stated no tolerance."""
        if (self._rounding.rtol, self._rounding.atol) != (None, None):
            return set()
        return {value for value in self.old.graph.outputs if value.name not in self._expected.rough}

    def run(
        self,
        feeds: Mapping[str, Any],
        old_runtime: Runtime,
        new_runtime: Runtime,
        noise: Mapping[Value, Array] = {},
    ) -> Outcome:
        """Raises if the old model fails. If only the new one does, that is the outcome.

        `noise` has, for each element of some outputs, a difference that does not count.
        """
        outcome, outputs = Outcome(feeds), set(self.old.graph.outputs)
        computed: list[Value] = []
        retyped: set[Value] = set()
        new_run = self._run_new(new_runtime, feeds, outcome)
        new_results = _OnDemand(new_run, self.partners.values())
        for value, wanted in old_runtime(self.old, feeds):
            computed.append(value)
            partner = self.partners.get(value)
            if partner is None or not new_results.reach(partner):
                continue
            got = new_results.take(partner)
            judged = _without_noise(got, wanted, noise[value]) if value in noise else got
            found = outcome.differences[value] = self.compare(value, judged, wanted)
            if (self.measures_layers or value in outputs) and has_evidence(wanted):
                outcome.fidelities[value] = fidelity_of(got, wanted)
            if found and describe(got) != describe(wanted) and not _are_numbers(got, wanted):
                retyped.add(value)
            if value in outputs and not has_evidence(wanted):
                outcome.vacuous[value.name] = _contents(wanted)
        differing = {value for value, found in outcome.differences.items() if found}
        # Such as a Shape that now gives only the sizes that are read: that is another value.
        for value in retyped - outputs - _causes(differing, computed, outcome.differences):
            del outcome.differences[value]
        wrong = differing & outputs
        outcome.consequential = wrong | _causes(wrong, computed, outcome.differences)
        for value in self.old.graph.outputs:
            lacking = "the new model fails" if value in self._outputs else "the new model lacks it"
            outcome.outputs[value.name] = outcome.differences.get(value, lacking)
        if len(outcome.vacuous) < len(outputs):
            for name in self._expected.always_empty:
                outcome.vacuous.pop(name, None)
        return outcome

    def compare(self, value: Value, got: Any, wanted: Any) -> str | None:
        """How a result of the new model differs from that of the old one's `value`."""
        error = self._expected.inner_errors.get(value.name, 0)
        must_match = self._same_types and value.is_output
        if _are_numbers(got, wanted) and got.dtype != wanted.dtype and not must_match:
            elements = [of_dtype(side.dtype) for side in (got, wanted)]
            error = max(error, *map(relative_error, elements))
            common = np.float64 if any(each.kind == "float" for each in elements) else np.int64
            got, wanted = got.astype(common), wanted.astype(common)
        rounding = replace(self._rounding, inner_error=error)
        if (found := difference(got, wanted, rounding)) or not _are_numbers(got, wanted):
            return found
        for part in parts_of(wanted.shape, self._expected.seams.get(value.name, {})):
            if found := difference(got[part], wanted[part], rounding):
                return f"in [{':, ' * (len(part) - 1)}{part[-1].start}:{part[-1].stop}], {found}"
        return None

    def feeds_of_new(self, feeds: Mapping[str, Any]) -> dict[str, Any]:
        given = {new: feeds[old.name] for old, new in self.inputs if old.name in feeds}
        return {v.name: fed if self._same_types else in_type_of(v, fed) for v, fed in given.items()}

    def _run_new(
        self, runtime: Runtime, feeds: Mapping[str, Any], outcome: Outcome
    ) -> Iterator[tuple[Value, Any]]:
        paired = {new for _, new in self.inputs}
        try:
            # The evaluator does without one that nothing reads, but other runtimes do not.
            for value in required_inputs(self.new.graph):
                if value not in paired and not isinstance(value.type, OptionalType):
                    raise InputError(f"no value was given for input {value.name!r} ({value.type})")
            yield from runtime(self.new, self.feeds_of_new(feeds))
        except MemoryError:
            raise
        except (*RUN_ERRORS, ValidationError) as error:
            outcome.failure = str(error)


class _OnDemand:
    """Advances a run only as far as it must, and keeps a result only until its last taker."""

    def __init__(self, run: Iterator[tuple[Value, Any]], takes: Iterable[Value]) -> None:
        self._run = run
        self._takes = Counter(takes)
        self._held: dict[Value, Any] = {}

    def reach(self, value: Value) -> bool:
        """Runs until `value` is there. False if the run ends without it."""
        while value not in self._held and (computed := next(self._run, None)):
            if self._takes[computed[0]]:
                self._held[computed[0]] = computed[1]
        return value in self._held

    def take(self, value: Value) -> Any:
        self._takes[value] -= 1
        return self._held[value] if self._takes[value] else self._held.pop(value)


def _are_numbers(*results: Any) -> bool:
    """Whether they are tensors of real numbers, of one shape."""
    arrays = [each for each in results if isinstance(each, np.ndarray)]
    is_real = all(of_dtype(array.dtype).kind not in ("string", "complex") for array in arrays)
    return is_real and len(arrays) == len(results) and len({array.shape for array in arrays}) == 1


def _without_noise(got: Any, wanted: Array, noise: Array) -> Any:
    if describe(got) != describe(wanted):
        return got
    with np.errstate(all="ignore"):
        return np.where(np.abs(got - wanted) <= noise, wanted, got)


def _shared_results(matching: Matching, model: Model) -> Iterator[tuple[Value, Value]]:
    """Paired results that a paired node reads at the same place.

    That leaves out the result of a Conv that took in the Add after it, which is another value.
    """
    for reader in model.graph:
        if partner := matching.nodes.get(reader):
            for old, new in zip(reader.inputs, partner.inputs, strict=False):
                if old.producer and new.producer and matching.values.get(old) is new:
                    yield old, new


def _causes(
    effects: set[Value], in_order: list[Value], differences: Mapping[Value, str | None]
) -> set[Value]:
    """The values that lead to one of `effects` without passing a value that agrees."""
    found: set[Value] = set()
    for value in reversed(in_order):
        passes_it_on = value in effects or (value in found and differences.get(value, True))
        if passes_it_on and value.producer:
            found.update(value.producer.reads())
    return found


def _seed_alike(*models: Model) -> None:
    """A random node shares its seed with the one of the other model that gives the same name."""
    sides = [
        [node for node in model.walk() if node.outputs and has_trait(node, Trait.RANDOM)]
        for model in models
    ]
    shared = set.intersection(*({node.output.name for node in side} for side in sides))
    seeds = {name: seed for seed, name in enumerate(sorted(shared, key=str), 1)}
    for side in sides:
        for node in side:
            # By the kernel, which takes a seed even in the opsets whose Dropout has none.
            kernel = operator_of(node).kernel
            if kernel and "seed" in parameters_of(kernel.function).keywords:
                node.attributes.setdefault("seed", seeds.get(node.output.name, 0))


def _contents(result: Any) -> str:
    if isinstance(result, np.ndarray) and result.size:
        return "nothing but NaN and infinities"
    return "no finite element" if isinstance(result, list | dict) and result else "no elements"
