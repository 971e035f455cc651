"""Finds the nodes that would overflow, underflow or cancel in a 16-bit float."""

from collections.abc import Iterator, Mapping
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np

from zonnx._graph.graph import Graph, Model
from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx._graph.weights import Weight
from zonnx._storage.element_types import ElementType
from zonnx.ops._arrays import Array
from zonnx.ops._registry import Trait
from zonnx.passes._facts import is_a, is_float, made_by, single_number
from zonnx.passes._quantize.job import Job
from zonnx.passes._quantize.kernels import pieces_as_stored

# A constant within this factor of the largest float is a mask, or leaves no room for its operand.
_CONSTANT_HEADROOM = 64
# A result that is this many times smaller than its terms has lost half of a float16's digits.
_CANCELLATION = 32
# Both 16-bit floats hold every integer up to here.
_EXACT_INTEGERS = 256
_CARRYING = Trait.ELEMENTWISE, Trait.MOVES, Trait.REDUCTION
_BOUNDED = "Atan", "Cos", "Erf", "HardSigmoid", "Sigmoid", "Sign", "Sin", "Softsign", "Tanh"


class Range(NamedTuple):
    """The least and the greatest of the finite numbers that a value held."""

    low: float = np.inf
    high: float = -np.inf

    @property
    def peak(self) -> float:
        return max(-self.low, self.high, 0)

    def including(self, array: Array) -> "Range":
        low, high = float(array.min(initial=np.inf)), float(array.max(initial=-np.inf))
        if array.size and not np.isfinite([low, high]).all():
            return self.including(array[np.isfinite(array)])
        return Range(min(self.low, low), max(self.high, high))


def measured_ranges(job: Job) -> dict[Value, Range]:
    ranges: dict[Value, Range] = {}

    def note(value: Value, contents: Any) -> None:
        if isinstance(contents, np.ndarray) and contents.dtype == np.float32:
            ranges[value] = ranges.get(value, Range()).including(contents)

    for value, contents in job.observed("Measuring ranges", inner=note):
        note(value, contents)
    return ranges


class Hazards:
    """`nodes` must stay in float32, by the model's structure or by the ranges that were seen."""

    def __init__(
        self, model: Model, narrow: ElementType, ranges: Mapping[Value, Range], headroom: float
    ) -> None:
        limits = narrow.float_info()
        self._largest, self._least = float(limits.max), float(limits.smallest_normal)
        self._peak_of = cache(_peak_of_constant)
        self._loses_integers = cache(partial(_loses_integers, narrow=narrow))
        self._integers: set[Value] = set()
        self._activations: set[Value] = set()
        self._huge: set[Value] = set()
        self._statistics: set[Value] = set()
        self._raw = {value for value in model.graph.inputs if is_float(value)}
        self._decoded: set[Value] = set()
        self.nodes: set[Node] = set()
        self._read_structure(model.graph)
        for value in self._out_of_range(ranges, headroom):
            self.nodes.update(value.consumers, filter(None, [value.producer]))

    def can_store(self, constant: Value) -> bool:
        """Whether the narrow type holds the constant's largest element with all its digits."""
        peak = self._peak_of(constant)
        is_in_range = peak == 0 or self._least <= peak <= self._largest
        return is_in_range and not (peak > _EXACT_INTEGERS and self._loses_integers(constant))

    def bounds_result(self, node: Node) -> bool:
        """Whether its result is of about size 1, however large its input is."""
        normalizes = is_a(node, "Mul", "Div") and len(self._statistics & {*node.inputs}) == 1
        return normalizes or is_a(node, *_BOUNDED)

    def _read_structure(self, graph: Graph) -> None:
        self._activations.update(v for v in graph.inputs if not v.element or is_float(v))
        for node in graph:
            for subgraph in node.subgraphs:
                if not self._huge.isdisjoint(node.inputs):
                    self._huge.update(subgraph.inputs)
                if not self._integers.isdisjoint(node.inputs):
                    self._integers.update(filter(is_float, subgraph.inputs))
                self._read_structure(subgraph)
                if not self._huge.isdisjoint(subgraph.outputs):
                    self._huge.update(node.outputs)
                if not self._integers.isdisjoint(subgraph.outputs):
                    self._integers.update(filter(is_float, node.outputs))
            self._follow_activations(node)
            self._follow_huge_constants(node)
            self._follow_integers(node)
            self._follow_statistics(node)
            self._follow_raw_inputs(node)

    def _follow_activations(self, node: Node) -> None:
        """Floats that come from sizes and positions must be exact, and cost little."""
        is_opaque = node.subgraphs or node.schema is None
        if is_opaque or any(v in self._activations or _is_matrix(v) for v in node.inputs):
            self._activations.update(v for v in node.outputs if not v.element or is_float(v))
        elif not _gives_small_numbers(node):
            self.nodes.add(node)

    def _follow_huge_constants(self, node: Node) -> None:
        """A mask stays one until it has been through a Softmax or the like."""
        threshold = self._largest / _CONSTANT_HEADROOM
        constants = [value for value in node.inputs if value.is_constant and is_float(value)]
        peaks = [self._peak_of(value) for value in constants if not _is_matrix(value)]
        if is_a(node, "ConstantOfShape") and is_float(node.output) and node.attribute("value"):
            peaks = [_peak(Weight.of(node.attribute("value")))]
        if is_a(node, "Div") and node.inputs[1] in constants:
            peaks = [1 / (self._peak_of(node.inputs[1]) or 1)]
        is_bound = is_a(node, "Clip", "Min", "Max")
        brings_one = max(peaks, default=0) > threshold and not is_bound
        if not all(map(self.can_store, constants)):
            self.nodes.add(node)
        if brings_one or not self._huge.isdisjoint(node.inputs):
            self.nodes.add(node)
            if is_a(node, *_CARRYING, "ConstantOfShape") and not self.bounds_result(node):
                self._huge.update(filter(is_float, node.outputs))

    def _follow_integers(self, node: Node) -> None:
        """An identifier or an index that travels as a float is wrong unless it is exact."""
        floats = [value for value in node.inputs if is_float(value)]
        tables = (v for v in floats if v.is_constant and self._peak_of(v) > _EXACT_INTEGERS)
        is_cast = is_a(node, "Cast", "CastLike") and not is_float(node.inputs[0])
        if is_cast and not _gives_small_numbers(node):
            self._integers.update(filter(is_float, node.outputs))
        elif not self._integers.isdisjoint(floats) or any(map(self._loses_integers, tables)):
            others = (v for v in floats if v not in self._integers and not v.is_constant)
            is_whole = all(v.producer and _gives_small_numbers(v.producer) for v in others)
            keeps_them = is_whole and is_a(node, *_CARRYING, "CumSum", "TopK")
            if keeps_them or is_a(node, Trait.MOVES, "Where"):
                self._integers.update(filter(is_float, node.outputs))
                self.nodes.add(node)
            elif is_a(node, Trait.STEP) and not is_a(node, Trait.POLE):
                self.nodes.add(node)

    def _follow_statistics(self, node: Node) -> None:
        """A sum that may be of any size, or what an epsilon guards, until it scales a tensor."""
        floats = [value for value in node.inputs if is_float(value)]
        varying = {value for value in floats if not value.is_constant}
        has_epsilon = any(0 < self._peak_of(v) < self._least for v in floats if v.is_constant)
        sources = _sources_of_wide_range(node)
        begins = is_a(node, "ReduceSumSquare", "ReduceL2") or _grows_with_sizes(node)
        begins |= bool(sources) and is_a(node, Trait.REDUCTION)
        # onnxruntime lets the exponentials of a 16-bit ReduceLogSumExp overflow.
        self.nodes.update(sources, [node] if sources or is_a(node, "ReduceLogSumExp") else [])
        if _scatters_with_reduction(node):  # onnxruntime has no 16-bit kernel for that.
            self.nodes.add(node)
        if begins or has_epsilon or not varying.isdisjoint(self._statistics):
            self.nodes.add(node)
            if begins or (is_a(node, *_CARRYING) and (has_epsilon or varying <= self._statistics)):
                self._statistics.update(filter(is_float, node.outputs))

    def _follow_raw_inputs(self, node: Node) -> None:
        """An input that is a time, a place or a code needs all its digits where it is decoded."""
        varying = {value for value in node.inputs if value in self._activations}
        is_moved = is_a(node, Trait.MOVES) and not varying.isdisjoint(self._raw)
        if is_moved or (varying and varying <= self._raw and is_a(node, *_CARRYING)):
            self._raw.update(node.outputs)
        if is_a(node, Trait.STEP, Trait.PERIODIC) and not is_a(node, Trait.POLE):
            pending = varying & self._raw
            while pending:
                self._decoded.add(value := pending.pop())
                self.nodes.update(n for n in value.consumers if n is node or is_a(n, *_CARRYING))
                if value.producer:
                    pending |= self._raw.intersection(value.producer.inputs) - self._decoded

    def _out_of_range(self, ranges: Mapping[Value, Range], headroom: float) -> Iterator[Value]:
        for value, seen in ranges.items():
            is_offset = 0 < (seen.high - seen.low) * _CANCELLATION < seen.peak
            if is_offset or seen.peak * headroom > self._largest or 0 < seen.peak < 4 * self._least:
                yield value
            if value.producer and is_a(value.producer, "Add", "Sub", "Sum") and seen.peak:
                terms = (term for term in value.producer.inputs if term in ranges)
                yield from (v for v in terms if ranges[v].peak > seen.peak * _CANCELLATION)


def _sources_of_wide_range(node: Node) -> list[Node]:
    """The square or exponential that a sum or a pole reads, with what moves it on the way."""
    has_pole = is_a(node, "Div", "Log", "Reciprocal")
    if not (has_pole or is_a(node, Trait.REDUCTION)):
        return []
    between, value = list[Node](), node.inputs[1 if is_a(node, "Div") else 0]
    while mover := made_by(value, Trait.REARRANGES):
        between, value = [*between, mover], mover.inputs[0]
    maker = made_by(value, "Exp", "Mul", "Pow", *("Sigmoid", "Softmax", "Softplus") * has_pole)
    if maker is None or (is_a(maker, "Mul") and maker.inputs[0] is not maker.inputs[1]):
        return []
    is_root = is_a(maker, "Pow") and 0 <= (single_number(maker.inputs[1], ()) or 2) <= 1
    return [] if is_root else [maker, *between]


def _grows_with_sizes(node: Node) -> bool:
    """A count as a float, or a sum over an axis that may be far longer than any that was seen."""
    if is_a(node, "Cast"):
        is_count = node.output.shape in ((), (1,)) and not is_float(node.inputs[0])
        return is_count and is_float(node.output) and not _gives_small_numbers(node)
    if not (is_a(node, "CumSum", "ReduceL1", "ReduceSum") and is_float(node.output)):
        return False
    before, after = (
        sum(not isinstance(size, int) for size in value.shape or ())
        for value in (node.inputs[0], node.output)
    )
    return before > after or is_a(node, "CumSum") or node.inputs[0].shape is None


def _gives_small_numbers(node: Node) -> bool:
    source = node.inputs[0].element if is_a(node, "Cast", "CastLike") else None
    return is_a(node, "ConstantOfShape") or (source is not None and source.bits <= 8)


def _is_matrix(value: Value) -> bool:
    long_axes = sum(size != 1 for size in value.shape or ())
    return long_axes > 1 and is_float(value) and value.is_constant


def _scatters_with_reduction(node: Node) -> bool:
    is_scatter = is_a(node, "ScatterElements", "ScatterND")
    return is_scatter and node.attribute("reduction") not in (None, "none")


def _loses_integers(constant: Value, narrow: ElementType) -> bool:
    """Whether it holds only whole numbers, and the narrow type would round a positive one."""
    assert constant.constant is not None
    loses = False
    for piece in pieces_as_stored(constant.constant):
        if np.any(piece != np.round(piece)):
            return False
        with np.errstate(over="ignore"):
            loses |= bool(np.any((piece > 0) & (piece.astype(narrow.dtype) != piece)))
    return loses


def _peak_of_constant(value: Value) -> float:
    weight = value.constant
    assert weight is not None
    return _peak(weight)


def _peak(weight: Weight) -> float:
    seen = Range()
    for piece in pieces_as_stored(weight):
        seen = seen.including(piece)
    return seen.peak
