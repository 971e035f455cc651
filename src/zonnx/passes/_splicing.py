"""Puts the bodies of local functions in the place of their calls."""

import itertools
from collections.abc import Callable, Iterable, Iterator

from zonnx._core import ValidationError
from zonnx._graph.calls import MAX_CALL_DEPTH, callees_first
from zonnx._graph.cloning import instantiate_nodes
from zonnx._graph.graph import Function, Graph, Model
from zonnx._graph.node import Node
from zonnx._graph.value import Value

MAX_SPLICED_NODES = 1_000_000
# A level of subgraphs is three of messages, and a model of more than 256 cannot be written.
MAX_NESTING = 80


def splice_calls(model: Model, is_chosen: Callable[[Function], bool]) -> None:
    """Replaces every call of the chosen functions, which go. Nodes keep their own opsets."""
    chosen = [function for function in callees_first(model) if is_chosen(function)]
    if not chosen:
        return
    splicer = _Splicer(model, chosen)
    kept = {key: f for key, f in model.functions.items() if f not in splicer.sizes}
    for root in model.graph, *kept.values():
        splicer.root(root)
    model.functions = kept


class _Splicer:
    def __init__(self, model: Model, chosen: list[Function]) -> None:
        self._model = model
        self._opsets = model.opsets
        self._taken: set[str] = set()
        self._serials = itertools.count(1)
        self._spliced = 0
        self.sizes: dict[Function | None, int] = {}
        for function in chosen:
            self.sizes[function] = self._size_of(function)

    def root(self, root: Graph) -> None:
        self._check_size(self._spliced + self._size_of(root) - len(root))
        self._opsets = root.opsets if isinstance(root, Function) else self._model.opsets
        self._taken = {part.name for part in _named_parts([root], ())}
        self._nodes(root, calls=0, nesting=0)

    def _size_of(self, graph: Graph) -> int:
        called = map(self._model.function_called_by, graph.walk())
        return sum(1 + self.sizes.get(function, 0) for function in called)

    def _check_size(self, size: int) -> None:
        if size > MAX_SPLICED_NODES:
            raise ValidationError(f"function calls expand to more than {MAX_SPLICED_NODES:,} nodes")

    def _nodes(self, nodes: Iterable[Node], calls: int, nesting: int) -> None:
        # Graphs that are passed as attributes can hide recursion and growth from the checks before.
        if calls > MAX_CALL_DEPTH:
            raise ValidationError(f"function calls exceed the depth of {MAX_CALL_DEPTH}")
        if nesting > MAX_NESTING:
            raise ValidationError(f"inlining would nest subgraphs more than {MAX_NESTING} deep")
        for node in list(nodes):
            function = self._model.function_called_by(node)
            if function is not None and function in self.sizes:
                self._nodes(self._splice(node, function), calls + 1, nesting)
                continue
            if calls and node.opset:
                self._opsets.setdefault(node.domain, node.opset)
            for graph in node.subgraphs:
                self._nodes(graph, calls, nesting + 1)

    def _splice(self, call: Node, function: Function) -> list[Node]:
        graph = call.graph
        assert graph is not None
        _check_call(call, function)
        nodes, results = instantiate_nodes(function, call)
        parts = list(_named_parts((), nodes))
        self._spliced += len(nodes)
        self._check_size(self._spliced)
        suffix = f"__{next(self._serials)}"
        while any(part.name + suffix in self._taken for part in parts):
            suffix = f"__{next(self._serials)}"
        for part in parts:
            part.name += suffix
        own = set()
        for node in nodes:
            graph.insert_before(call, node)
            _inherit_metadata(node, call)
            for value in node.outputs:
                own.add(value)
                # The function's declarations name sizes that differ from call to call.
                value.info = value._type = None
        for old, new in zip(call.outputs, results, strict=False):
            if old.name and new in own:
                own.remove(new)
                new.name, new.info, new._type = old.name, old.info, old._type
        graph.replace(call, results)
        return nodes


def _check_call(call: Node, function: Function) -> None:
    for kind, given, taken in (
        ("inputs", call.inputs, function.inputs),
        ("outputs", call.outputs, function.outputs),
    ):
        if any(value.name for value in given[len(taken) :]):
            raise ValidationError(f"{call} has {len(given)} {kind}, and its function {len(taken)}")
    for value in function.outputs:
        if value.graph is not function:
            raise ValidationError(f"function {function.name!r} never computes {value.name!r}")


def _inherit_metadata(node: Node, call: Node) -> None:
    if inherited := call.source.metadata_props:
        own = {entry.key for entry in node.source.metadata_props}
        node.source.metadata_props.extend(entry for entry in inherited if entry.key not in own)


def _named_parts(graphs: Iterable[Graph], nodes: Iterable[Node]) -> Iterator[Node | Value]:
    """The nodes and values that have a name, at any depth."""
    for graph in graphs:
        yield from dict.fromkeys([*graph.inputs, *graph.initializers])
        yield from _named_parts((), graph)
    for node in nodes:
        if node.name:
            yield node
        for value in node.outputs:
            if value.name:
                yield value
        if node.subgraphs:
            yield from _named_parts(node.subgraphs, ())
