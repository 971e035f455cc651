"""Graphs, functions and models."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from zonnx._core import ValidationError
from zonnx._dims import Expr
from zonnx._graph.node import GraphBase, Node
from zonnx._graph.value import Value
from zonnx._messages import (
    FunctionProto,
    GraphProto,
    ModelProto,
    SparseTensorProto,
    TensorProto,
    ValueInfoProto,
)

FunctionId = tuple[str, str, str]
"""Domain, name and overload."""


class Repeat(NamedTuple):
    """A further declaration of a value, as when an input is also an output."""

    info: ValueInfoProto
    as_output: bool
    first: ValueInfoProto | None
    """What the value's own `info` was. Once that is replaced, this is out of date."""


class Graph(GraphBase):
    """A list of nodes that may be edited while it is iterated.

    Iteration skips nodes that were removed, and visits those inserted after the current one.
    Names need not be unique: those that clash are changed on export.
    """

    _is_node = False

    def __init__(self, model: Model | None = None, source: Any = None) -> None:
        self.model = model
        self.source: GraphProto | FunctionProto = GraphProto() if source is None else source
        """Keeps the name, metadata and unknown fields."""
        self._repeats: dict[Value, list[Repeat]] = {}
        self._declaration_order: dict[str, int] = {}
        self._initializers: dict[Value, None] = {}
        self._input_set: dict[Value, None] = {}
        self._outputs: tuple[Value, ...] = ()
        self._first: Node | None = None
        self._last: Node | None = None
        self._length = 0
        # The nodes of a graph that is never edited, if they are known to be in order.
        self._fixed_order: list[Node] | None = None

    @property
    def name(self) -> str:
        return self.source.name

    @property
    def inputs(self) -> tuple[Value, ...]:
        return tuple(self._input_set)

    @inputs.setter
    def inputs(self, values: Iterable[Value]) -> None:
        self._input_set = dict.fromkeys(values)
        for value in self._input_set:
            value._graph = self

    @property
    def outputs(self) -> tuple[Value, ...]:
        return self._outputs

    @outputs.setter
    def outputs(self, values: Iterable[Value]) -> None:
        outputs = tuple(values)
        for value in outputs:
            value._add_reader(self)
        for value in self._outputs:
            value._remove_reader(self)
        self._outputs = outputs

    @property
    def initializers(self) -> tuple[Value, ...]:
        return tuple(self._initializers)

    def add_initializer(self, value: Value, tensor: TensorProto | SparseTensorProto) -> Value:
        value.initializer = tensor
        value._graph = self
        self._initializers[value] = None
        return value

    def remove_initializer(self, value: Value) -> None:
        del self._initializers[value]
        value.initializer = None

    def is_overridable(self, value: Value) -> bool:
        """Before IR version 4 all initializers had to be inputs, so there it means nothing."""
        return value in self._input_set and not (self.model and 0 < self.model.ir_version < 4)

    def __len__(self) -> int:
        return self._length

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Node]:
        # A removed node keeps its links, so iteration can go on from it.
        node = self._first
        while node is not None:
            if node.graph is self:
                yield node
            node = node._next

    def __reversed__(self) -> Iterator[Node]:
        node = self._last
        while node is not None:
            if node.graph is self:
                yield node
            node = node._previous

    def walk(self) -> Iterator[Node]:
        """Every node, each followed by those of its subgraphs."""
        for node in self:
            yield node
            if node._attributes and node.graph is self:
                for graph in node.subgraphs:
                    yield from graph.walk()

    def append(self, node: Node) -> Node:
        return self._link(node, self._last, None)

    def insert_before(self, anchor: Node, node: Node) -> Node:
        return self._link(node, self._member(anchor)._previous, anchor)

    def insert_after(self, anchor: Node, node: Node) -> Node:
        return self._link(node, anchor, self._member(anchor)._next)

    def move_before(self, anchor: Node, node: Node) -> None:
        """Takes a node from the graph that it is in, with all that it reads."""
        self._member(anchor)
        if node.graph is not None:
            node.graph._unlink(node)
        self.insert_before(anchor, node)

    def remove(self, node: Node) -> None:
        """Removes a node whose outputs nothing reads."""
        for value in self._member(node).outputs:
            if value.is_used:
                raise ValueError(f"cannot remove {node}: {value.name!r} is still used")
        self._unlink(node)
        _stop_reading(node)

    def _discard(self) -> None:
        """Ends all that this graph reads, for one that was only needed for a while."""
        self.outputs = ()
        for node in self:
            self._unlink(node)
            _stop_reading(node)

    def replace(self, node: Node, results: Sequence[Value | None]) -> None:
        """Removes `node`, and gives its readers `results` in place of its outputs."""
        for old, new in zip(node.outputs, results, strict=False):
            if new is not None and old.name:
                self.replace_uses(old, new)
        self.remove(node)

    def replace_uses(self, old: Value, new: Value) -> None:
        """Makes all that read `old` read `new`. A graph's outputs keep their names.

        The nodes that were just made to compute `new` from `old` go on reading `old`.
        """
        if old is new:
            return
        spared = _only_for(new, old)
        for node in old.consumers:
            if node not in spared:
                node.inputs = [new if value is old else value for value in node.inputs]
        for graph in [reader for reader in old._readers if isinstance(reader, Graph)]:
            graph._return_instead(old, new)

    def sort(self) -> None:
        """Puts every node after those it depends on, moving no more than that takes."""
        order = self.in_order()
        self._first = self._last = None
        self._length = 0
        for node in order:
            node.graph = None
            self.append(node)
            for graph in node.subgraphs:
                graph.sort()

    def in_order(self, wanted: Iterable[Node] | None = None) -> list[Node]:
        """`wanted` (by default all nodes) and all they depend on, in an order that can run."""
        if wanted is None and self._fixed_order is not None:
            return self._fixed_order
        finished: dict[Node, None] = {}
        for root in self if wanted is None else wanted:
            if root in finished:
                continue
            for value in root.reads() if root._attributes else root._inputs:
                if value.producer is not None and value.producer not in finished:
                    break
            else:
                finished[root] = None
                continue
            path = {root: iter(root.reads())}
            while path:
                node = next(reversed(path))
                for value in path[node]:
                    before = value.producer
                    if before is None or before.graph is not self or before in finished:
                        continue
                    if before in path:
                        raise ValidationError(f"the graph has a cycle through {before}")
                    path[before] = iter(before.reads())
                    break
                else:
                    finished[path.popitem()[0]] = None
        return list(finished)

    def _return_instead(self, old: Value, new: Value) -> None:
        if new.producer is None or new.graph is not self or new.is_output:
            identity = Node("Identity", [new], [old.name], opset=self.opset_of(""))
            new = self.append(identity).output
        new.name, new.info, new.type = old.name, old.info, old.type
        self.outputs = [new if value is old else value for value in self._outputs]

    def opset_of(self, domain: str) -> int:
        """The imported version of a domain, or 0."""
        return self.model.opsets.get(domain, 0) if self.model else 0

    def _member(self, node: Node) -> Node:
        if node.graph is not self:
            raise ValueError(f"{node} is not in graph {self.name!r}")
        return node

    def _link(self, node: Node, previous: Node | None, following: Node | None) -> Node:
        if node.graph is not None:
            raise ValueError(f"{node} is already in a graph")
        node.graph, node._previous, node._next = self, previous, following
        self._join(previous, node)
        self._join(node, following)
        self._length += 1
        return node

    def _unlink(self, node: Node) -> None:
        self._join(node._previous, node._next)
        node.graph = None
        self._length -= 1

    def _join(self, first: Node | None, second: Node | None) -> None:
        if first is None:
            self._first = second
        else:
            first._next = second
        if second is None:
            self._last = first
        else:
            second._previous = first

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name!r} of {self._length} nodes>"


class Function(Graph):
    """The body of a local function. Its nodes' attributes may be `AttributeRef`s."""

    source: FunctionProto

    def __init__(self, model: Model | None, source: FunctionProto) -> None:
        super().__init__(model, source)
        self.opsets: dict[str, int] = {}

    @property
    def id(self) -> FunctionId:
        domain = "" if self.source.domain == "ai.onnx" else self.source.domain
        return domain, self.source.name, self.source.overload

    def opset_of(self, domain: str) -> int:
        return self.opsets.get(domain) or super().opset_of(domain)


class Model:
    def __init__(self, source: ModelProto, data_folder: str | None = None) -> None:
        self.source = source
        """Keeps all but the graph, the functions and the opsets."""
        self._data_folder = data_folder
        """Where tensors that were not loaded have their data."""
        self.ir_version = source.ir_version
        self.opsets: dict[str, int] = {}
        self.graph = Graph(self)
        self.functions: dict[FunctionId, Function] = {}
        # What inference found out: whether the model fails while these sizes are all below limits.
        self._fails_below: dict[frozenset[tuple[Expr, int]], bool] = {}

    def _all_opsets(self) -> dict[str, int]:
        """For a domain that the model does not import, the first function that does decides."""
        imports = self.opsets, *(function.opsets for function in self.functions.values())
        return {domain: opset for each in reversed(imports) for domain, opset in each.items()}

    def function_called_by(self, node: Node) -> Function | None:
        return self.functions.get((node.domain, node.op_type, node.source.overload))

    def walk(self) -> Iterator[Node]:
        """The nodes of the graph and of every function, with their subgraphs'."""
        graphs = self.graph, *self.functions.values()
        return itertools.chain.from_iterable(graph.walk() for graph in graphs)


def _only_for(result: Value, source: Value) -> set[Node]:
    """The producer of `result`. If nothing reads that yet, also all that serve only it."""
    found = {result.producer} if result.producer else set()
    waiting = [] if result.is_used else list(found)
    while waiting:
        for value in waiting.pop().inputs:
            node = value.producer
            if node is None or node is source.producer or node in found:
                continue
            if all(reader in found for output in node.outputs for reader in output._readers):
                found.add(node)
                waiting.append(node)
    return found


def _stop_reading(node: Node) -> None:
    node.inputs = ()
    for graph in node.subgraphs:
        graph._discard()
