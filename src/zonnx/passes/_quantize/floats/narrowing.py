"""float16 and bfloat16: every node that safely can, with as few casts as that allows."""

import math
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np

from zonnx._graph.nesting import graphs_of
from zonnx._graph.node import Node
from zonnx._graph.types import TensorType
from zonnx._graph.value import Value
from zonnx._graph.weights import Weight
from zonnx._inference.signature_checks import takes
from zonnx._storage.element_types import BY_TYPE_STRING
from zonnx.ops._registry import Trait, operator_of
from zonnx.passes._facts import is_a, is_plain, is_quantized
from zonnx.passes._quantize.floats.front_end import FrontEnd
from zonnx.passes._quantize.floats.hazards import Hazards, measured_ranges
from zonnx.passes._quantize.floats.min_cut import first_side
from zonnx.passes._quantize.floats.retyping import Casts, converted, retype
from zonnx.passes._quantize.job import Candidate, Job
from zonnx.passes._quantize.mode import LayerCosts, Mode

FLOAT = BY_TYPE_STRING["float"]

# How many times larger than any that was seen a value may get. Invented inputs show less.
_HEADROOM, _INVENTED_HEADROOM = 3, 8
# From this size on, a weight is stored in 16 bits even if it must be cast for its reader.
_LARGE_ELEMENTS = 1024
# First layers stay in float32 if they are at most these shares of the products and their weights.
_STEM_SHARE, _STEM_WEIGHTS = 0.1, 0.005
_WIDE, _NARROW = "wide", "narrow"


class _Ports(NamedTuple):
    """The places of a node's inputs and outputs that change their type with it."""

    inputs: list[int]
    outputs: list[int]


class Float16(Mode):
    precisions = ("float16",)
    opset = 9
    default_limit = 1e-3

    def __init__(self, job: Job) -> None:
        self._job = job
        self._narrow = BY_TYPE_STRING[self.precisions[0]]
        self._hazards = Hazards(
            job.model,
            self._narrow,
            measured_ranges(job),
            _HEADROOM if job.has_real_samples else _INVENTED_HEADROOM,
        )
        wide = job.kept | self._hazards.nodes
        self._exact_weights: set[Value] = set()
        if not job.has_real_samples and self._narrow.type_string == "float16":
            front_end = FrontEnd(job.model.graph, self._hazards.bounds_result)
            wide |= front_end.scaling()
            wide |= set() if job.convert_io else front_end.before_any_product()
            # Their tiny weights would lose digits, but the model must still shrink.
            scalers = {node.inputs[1] for node in front_end.folded_scalers()}
            if 2 * _element_count(scalers) <= _element_count(_float_weights(job)):
                self._exact_weights = scalers
        allowed = (node for node in job.model.walk() if node not in wide)
        self._ports = {node: ports for node in allowed if (ports := self._ports_of(node))}
        # Narrowing these is the point. The other nodes go wherever that takes fewer casts.
        computing = {node for node in self._ports if not is_a(node, Trait.MOVES)}
        self._heavy = {node for node in self._ports if _is_heavy(node)} or computing
        self.layers = [n for n in job.model.walk() if n not in job.kept and self._rounds(n)]
        self._narrowed = cache(lambda value: converted(value.constant, self._narrow))

    def apply(self, candidate: Candidate, given_back: Mapping[Node, int]) -> None:
        exact = {node for node, steps in given_back.items() if steps} | self._job.kept
        narrowed = self._narrowed_nodes(exact)
        model, twins, casts = candidate.model, candidate.values, Casts()
        was_float = {g: [v.element is FLOAT for v in g.outputs] for g in graphs_of(model)}
        self._store_weights(candidate, narrowed, exact)
        for value in self._job.model.graph.inputs:
            if self._is_narrow_input(value):
                retype(twins[value], self._narrow)
        for node, ports in narrowed.items():
            self._narrow_results(candidate.nodes[node], ports)
        for node, twin in candidate.nodes.items():
            for index, value in enumerate(() if _reads_any_type(node) else node.inputs):
                if value.element is FLOAT:
                    is_narrow = node in narrowed and index in narrowed[node].inputs
                    casts.feed(twin, index, self._narrow if is_narrow else FLOAT)
        for graph, flags in was_float.items():
            element = self._narrow if self._job.convert_io and graph is model.graph else FLOAT
            casts.return_as(graph, [element if flag else None for flag in flags])

    def first_given_back(self, costs: LayerCosts) -> Mapping[Node, int]:
        """The small first layer of a deep model, which takes no more casts in float32.

        Its filters cancel the offset of raw inputs only while they have all their digits.
        """
        products = {
            node: _element_count(node.inputs) for node in self._heavy if operator_of(node).cost
        }
        inputs = {v for v in self._job.model.graph.inputs if v.element is FLOAT and not v.weight}
        stems = [node for node in products if node.inputs[0] in inputs]
        are_few = len(stems) <= _STEM_SHARE * len(products)
        are_small = sum(map(products.__getitem__, stems)) <= _STEM_WEIGHTS * sum(products.values())
        return dict.fromkeys(stems, 1) if are_few and are_small and not self._job.convert_io else {}

    def _rounds(self, node: Node) -> bool:
        if node in self._heavy or any(map(self._is_stored_narrow, node.inputs)):
            return True
        return node in self._ports and not is_a(node, Trait.MOVES)

    def _ports_of(self, node: Node) -> _Ports | None:
        """None if the node has no floats, or its signature does not let them be narrow."""
        schema, values = node.schema, [v for v in (*node.inputs, *node.outputs) if v.name]
        if schema is None or node.subgraphs or not is_plain(node) or is_quantized(node):
            return None
        if is_a(node, Trait.QUANTIZER, Trait.RANDOM, "BitCast", "Constant"):
            return None
        if not all(isinstance(value.type, TensorType) and value.element for value in values):
            return None
        inputs, outputs = (
            {
                index: formals[min(index, len(formals) - 1)].type_str
                for index, value in enumerate(actuals)
                if value.element is FLOAT
            }
            for actuals, formals in ((node.inputs, schema.inputs), (node.outputs, schema.outputs))
        )
        name = f"tensor({self._narrow.type_string})"
        free = {p for p in (*inputs.values(), *outputs.values()) if takes(schema, p, name)}
        if _reads_any_type(node):
            inputs = {}
        # Otherwise an attribute, or a rule of the operator's own, decides the result's type.
        bound = free if is_a(node, "Cast", "ConstantOfShape") else free & set(inputs.values())
        if not bound or not bound >= set(outputs.values()):
            return None
        ports = _Ports([index for index, p in inputs.items() if p in free], list(outputs))
        return ports if ports.inputs or ports.outputs else None

    def _narrowed_nodes(self, exact: set[Node]) -> dict[Node, _Ports]:
        ports = {node: found for node, found in self._ports.items() if node not in exact}

        def side(node: Node, index: int, is_input: bool) -> Node | str:
            if node not in ports or index not in ports[node][not is_input]:
                return _WIDE
            return _NARROW if node in self._heavy else node

        sides: dict[Value, set[Node | str]] = {}
        for graph in graphs_of(self._job.model):
            is_narrow = self._job.convert_io and graph is self._job.model.graph
            for value in (*graph.inputs, *graph.outputs):
                sides.setdefault(value, set()).add(_NARROW if is_narrow else _WIDE)
            for node in graph:
                for index, value in enumerate(() if _reads_any_type(node) else node.inputs):
                    sides.setdefault(value, set()).add(side(node, index, True))
                for index, value in enumerate(node.outputs):
                    sides.setdefault(value, set()).add(side(node, index, False))
        crossing = (s for v, s in sides.items() if v.element is FLOAT and not v.is_constant)
        wide = first_side(crossing, _WIDE, _NARROW)
        return {node: found for node, found in ports.items() if node not in wide}

    def _store_weights(
        self, candidate: Candidate, narrowed: Mapping[Node, _Ports], exact: set[Node]
    ) -> None:
        for value in _float_weights(self._job):
            twin, readers = candidate.values.get(value), value.consumers
            if twin is None or twin.graph is None:
                continue
            uses = [
                (node, index)
                for node in readers
                for index in (narrowed[node].inputs if node in narrowed else ())
                if node.inputs[index] is value
            ]
            if self._is_stored_narrow(value):
                if exact.isdisjoint(readers):
                    twin.graph.add_initializer(twin, self._narrowed(value))
            elif len(uses) == value.use_count:
                twin.graph.add_initializer(twin, self._narrowed(value))
            elif uses and not _is_large(value):
                name = f"{twin.name}_{self._narrow.type_string}"
                copy = twin.graph.add_initializer(name, self._narrowed(value))
                for node, index in uses:
                    candidate.nodes[node].set_input(index, copy)

    def _is_stored_narrow(self, value: Value) -> bool:
        """A large weight is, even for a reader in float32, if that only multiplies or moves it."""
        if value.element is not FLOAT or not _is_large(value) or value.is_output:
            return False
        only_weighs = all(
            operator_of(node).cost or is_a(node, Trait.MOVES) or node in self._ports
            for node in value.consumers
        )
        return only_weighs and value not in self._exact_weights and self._hazards.can_store(value)

    def _is_narrow_input(self, value: Value) -> bool:
        return self._job.convert_io and value.element is FLOAT and value.weight is None

    def _narrow_results(self, node: Node, ports: _Ports) -> None:
        for index in ports.outputs:
            retype(node.outputs[index], self._narrow)
        if is_a(node, "Cast"):
            node.attributes["to"] = self._narrow.code
        elif is_a(node, "ConstantOfShape"):
            fill = Weight.of(node.attribute("value") or np.zeros(1, np.float32))
            node.attributes["value"] = converted(fill, self._narrow).tensor()


class Bfloat16(Float16):
    precisions = ("bfloat16",)
    opset = 22
    default_limit = 1e-2

    def _ports_of(self, node: Node) -> _Ports | None:
        """onnxruntime has next to no arithmetic in bfloat16, so there only weights are narrow."""
        return None if self._job.target else super()._ports_of(node)


def _float_weights(job: Job) -> Iterator[Value]:
    for graph in graphs_of(job.model):
        yield from (v for v in graph.initializers if v.element is FLOAT and v.is_constant)


def _element_count(values: Iterable[Value]) -> int:
    return sum(math.prod(value.weight.shape) for value in values if value.weight is not None)


def _is_large(value: Value) -> bool:
    weight = value.weight if value.is_constant else None
    return weight is not None and math.prod(weight.shape) >= _LARGE_ELEMENTS


def _is_heavy(node: Node) -> bool:
    return operator_of(node).cost is not None or any(map(_is_large, node.inputs))


def _reads_any_type(node: Node) -> bool:
    return is_a(node, "Cast", "Shape", "Size")
