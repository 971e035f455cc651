"""Builders that write in a model's own opset, and check what they make."""

from collections.abc import Callable, Hashable, Sequence
from itertools import chain, repeat
from typing import Any, TypeAlias, TypeVar, cast

from zonnx import _signatures
from zonnx._graph.builder import Builder
from zonnx._graph.graph import Function, Model
from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx._inference.engine import MISFIT, Inference
from zonnx.ops._registry import find
from zonnx.ops._rewrite import NotExpressible
from zonnx.passes import _validity
from zonnx.passes._patch import Patch
from zonnx.passes._removal import only_names_an_output, release
from zonnx.passes._rounding import ahead_of_steps

T = TypeVar("T")
Memory: TypeAlias = dict[Hashable, object]


class InvalidEdit(Exception):
    """A rule has built what no opset allows."""


class OpsetBuilder(Builder):
    """Numbers that are given for an input go where the model's opset wants them.

    In an older opset, that may be an attribute.
    """

    def call(self, op_type: str, /, *inputs: Any, **keywords: Any) -> Any:
        """As `Builder.call`, but raises NotExpressible if the model's opset lacks the operator."""
        domain, arguments = keywords.get("domain", ""), list(inputs)
        if problem := _validity.unknown_operator(op_type, domain):
            raise InvalidEdit(problem)
        opset = self.graph.opset_of(domain) or _signatures.latest_opset(domain)
        operator = find(op_type, opset, domain)
        is_current = operator.schema is not None and not operator.schema.deprecated
        if not is_current and _signatures.history(op_type, domain):
            raise NotExpressible(f"the model's opset has no {op_type}")
        for move in operator.moves:
            if move.index < len(arguments) and (given := arguments[move.index]) is not None:
                keywords[move.attribute], arguments[move.index] = _as_attribute(given), None
        return super().call(op_type, *arguments, **keywords)


class Editor(OpsetBuilder):
    """The builder that a rule gets. It types and checks each node that it makes.

    It builds in the model's opset. Numbers that are given for an input go where that opset wants
    them, which may be an attribute.
    """

    def __init__(self, node: Node, model: Model, inference: Inference, memory: Memory) -> None:
        assert node.graph is not None
        super().__init__(node.graph, node, on_node=self._check)
        self._patch = Patch(node)
        self._weights: list[Value] = []
        self._inference = inference
        self._model = model
        self._memory = memory

    @property
    def may_round(self) -> bool:
        """Whether the replacement may round otherwise than the node does, or change a zero's sign.

        It may not if a result goes on to a step such as Floor, a comparison or a divisor.
        """
        return self._of_model(ahead_of_steps).isdisjoint(self._patch.node.outputs)

    def constant(self, value: Any, like: Any = None) -> Value:
        """As `Builder.constant`. If the rule makes no use of it, it goes again."""
        made = super().constant(value, like)
        if made.weight is not None:
            self._weights.append(made)
        return made

    def _remembered(self, analysis: Callable[..., T], *arguments: Hashable) -> T:
        """What the analysis gives, worked out once in each run of the pass."""
        if (key := (analysis, *arguments)) not in self._memory:
            self._memory[key] = analysis(*arguments)
        return cast(T, self._memory[key])

    def _of_model(self, analysis: Callable[[Model], T]) -> T:
        return self._remembered(analysis, self._model)

    def _check(self, new: Node) -> None:
        self._patch.note(new)
        for value in new.inputs:
            if value.producer is self._patch.node:
                raise InvalidEdit(f"it reads {value.name!r}, which it is to replace")
        schema = new.schema
        if schema is not None and (fault := _validity.signature_fault(new, schema)):
            versions = _signatures.history(new.op_type, new.domain)
            if all(_validity.signature_fault(new, version) for version in versions):
                raise InvalidEdit(f"it makes an invalid {new.op_type}: {fault}")
            raise NotExpressible(fault)
        self._inference.node(new)
        # A Constant of any type can become an initializer, but a function has none.
        if schema is None or (new.op_type == "Constant" and not isinstance(new.graph, Function)):
            return
        if fault := _validity.mixed_types(new, schema):
            raise InvalidEdit(f"it makes an invalid {new.op_type}: {fault}")
        if actual := _validity.unsupported_type(new, schema):
            raise NotExpressible(f"{new.op_type}-{schema.since_version} takes no {actual}")
        if new.output.type is MISFIT:
            given = ", ".join(str(value.type) for value in new.inputs if value.name)
            raise InvalidEdit(f"it makes a {new.op_type} that does not fit its inputs, {given}")

    def _commit(self, results: Sequence[Value | None]) -> bool:
        """Not if an output that is used has no replacement."""
        node = self._patch.node
        if not all(isinstance(result, Value | None) for result in results):
            raise InvalidEdit(f"it returns {results!r}, where values or None are needed")
        pairs = list(zip(node.outputs, chain(results, repeat(None)), strict=False))
        if not any(results) or any(new is None and old.is_used for old, new in pairs):
            return False
        if any(old is new for old, new in pairs) or only_names_an_output(node, results):
            return False
        for old, new in pairs:
            if new is not None and (reader := new.producer) and old in reader.inputs:
                raise InvalidEdit(f"it gives {new.name!r}, which is computed from {old.name!r}")
            if new is not None and old.is_used and _validity.cannot_stand_for(old, new):
                raise InvalidEdit(f"it gives {new.type} in place of {old.name!r}, a {old.type}")
        read = node.reads()
        self._patch.apply(results)
        release([*read, *self._weights, *filter(None, results)])
        return True

    def _undo(self) -> None:
        if self._patch.made or self._weights:
            self._patch.undo()
            release(self._weights)
            self._weights = []


def _as_attribute(given: Any) -> Any:
    if not isinstance(given, Value):
        return given.tolist() if hasattr(given, "tolist") else given
    if (array := given.array) is None:
        raise NotExpressible(f"{given.name!r} must be a constant in the model's opset")
    return array.tolist()
