"""Rules that replace one node, and passes made of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from zonnx._graph.builder import Builder
from zonnx._graph.graph import Graph, Model
from zonnx._graph.node import Node
from zonnx._graph.value import Value
from zonnx.ops._binding import as_results
from zonnx.ops._registry import AnyFunction, find
from zonnx.ops._rewrite import NotExpressible
from zonnx.passes._adapt import check_types
from zonnx.passes._facts import is_needed, is_plain
from zonnx.passes._types import type_node
from zonnx.passes.pattern import Pattern


class Pass(Protocol):
    """Changes a typed model in place, and says whether it did."""

    @property
    def __name__(self) -> str: ...

    def __call__(self, model: Model, /) -> bool: ...


class Editor(Builder):
    """Builds in the graph's opset. Numbers given for an input go where that opset wants them."""

    def call(self, op_type: str, /, *inputs: Any, **keywords: Any) -> Any:
        arguments = list(inputs)
        if not keywords.get("domain"):
            operator = find(op_type, self.graph.opset_of(""))
            if operator.schema is None or operator.schema.deprecated:
                raise NotExpressible(f"the model's opset has no {op_type}")
            for move in operator.moves:
                if move.index < len(arguments) and arguments[move.index] is not None:
                    keywords[move.attribute], arguments[move.index] = arguments[move.index], None
        return super().call(op_type, *arguments, **keywords)


@dataclass(frozen=True)
class Rule:
    op_types: frozenset[str]
    pattern: Pattern | None
    function: AnyFunction

    def apply(self, node: Node) -> bool:
        if self.pattern is None:
            return _attempt(self.function, node, {})
        return any(
            _attempt(self.function, node, found) for found in self.pattern.match(node.output)
        )


class Rules:
    """A pass that tries its rules on every node, in subgraphs and functions too.

    It passes over the nodes of opsets before `since`.
    """

    def __init__(self, name: str, *, since: int = 1) -> None:
        self.__name__ = name
        self._since = since
        self._by_op_type: defaultdict[str, list[Rule]] = defaultdict(list)

    def on(self, *targets: str | Pattern) -> Callable[[AnyFunction], AnyFunction]:
        """Adds a rule for nodes of these operators, or whose first output matches these patterns.

        The rule is called as `rule(op, node, **bindings)`, where `op` builds nodes just before
        `node`. It returns the values that replace the node's outputs, or None to leave it. If the
        model's opset lacks what it built, that is undone.
        """

        def register(function: AnyFunction) -> AnyFunction:
            for target in targets:
                pattern = None if isinstance(target, str) else target
                op_types = frozenset([target]) if isinstance(target, str) else target.op_types
                if not op_types:
                    raise ValueError(f"the pattern of {function.__name__} must end in an operator")
                for op_type in op_types:
                    self._by_op_type[op_type].append(Rule(op_types, pattern, function))
            return function

        return register

    def __call__(self, model: Model, /) -> bool:
        changed, by_op_type = False, self._worth_trying_on(model)
        for node in model.walk() if by_op_type else ():
            rules = by_op_type.get(node.op_type)
            if rules and node.opset >= self._since and is_plain(node) and is_needed(node):
                for rule in rules:
                    if rule.apply(node):
                        changed = True
                        break
        return changed

    def _worth_trying_on(self, model: Model) -> dict[str, list[Rule]]:
        """Matching is dear, and most models lack an operator that a pattern needs."""
        if not any(rule.pattern for rules in self._by_op_type.values() for rule in rules):
            return self._by_op_type
        present = {node.op_type for node in model.walk() if node.opset >= self._since}
        return {
            op_type: [rule for rule in rules if not rule.pattern or rule.pattern.needs <= present]
            for op_type, rules in self._by_op_type.items()
            if op_type in present
        }


def graphs_of(model: Model) -> Iterator[Graph]:
    """Every graph and function, each before its subgraphs."""
    for root in model.graph, *model.functions.values():
        yield root
        for node in root.walk():
            yield from node.subgraphs


def replace(node: Node, results: Sequence[Value | None]) -> bool:
    """Replaces a node, and removes what only it needed. An Identity that names an output stays."""
    assert node.graph is not None
    first = results[0]
    if node.op_type == "Identity" and node.output.is_output and first is not None:
        can_take_name = first.producer and first.graph is node.graph and not first.is_output
        if not can_take_name:
            return False
    read = node.reads()
    node.graph.replace(node, results)
    remove_unused([value.producer for value in read])
    return True


def remove_unused(nodes: Sequence[Node | None]) -> None:
    """Removes these nodes if nothing reads them, and then their inputs' producers likewise."""
    pending = list(nodes)
    while pending:
        node = pending.pop()
        if node and node.graph and not is_needed(node):
            pending += (value.producer for value in node.reads())
            node.graph.remove(node)


def _attempt(function: AnyFunction, node: Node, bindings: dict[str, Any]) -> bool:
    assert node.graph is not None
    made: list[Node] = []

    def on_node(new: Node) -> None:
        made.append(new)
        type_node(new)
        if new.schema and new.op_type != "Constant":  # constants become initializers, of any type
            check_types(new, new.schema)

    try:
        returned = function(Editor(node.graph, node, on_node=on_node), node, **bindings)
    except NotExpressible:
        returned = None
    if returned is None and not made:
        return False
    results = () if returned is None else as_results(returned)
    uncovered = any(value.is_used for value in node.outputs[len(results) :])
    if results and not uncovered:
        _take_over_identity(node, results, made)
    replaced = bool(results) and not uncovered and replace(node, results)
    remove_unused(made)
    return replaced


def _take_over_identity(node: Node, results: tuple[Value, ...], made: list[Node]) -> None:
    for old, new in zip(node.outputs, results, strict=False):
        if new.producer in made and old.name:
            new.name = old.name
            if new.producer.op_type != "Constant":
                new.type = old.type if old.shape is not None else new.type
                new.producer.name = node.name
                new.producer.source.metadata_props.MergeFrom(node.source.metadata_props)
