"""One use of an operator."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from zonnx import _signatures
from zonnx._graph import attributes as attribute_values
from zonnx._graph.value import Value
from zonnx._messages import NodeProto

if TYPE_CHECKING:
    from zonnx._graph.graph import Graph
    from zonnx.ops._config import Config


class GraphBase:
    """Lets a node tell its subgraphs from other attributes without importing `Graph`."""


class Node:
    """`opset` is the version of `domain` in which to read `op_type`; 0 if none is imported."""

    __slots__ = (
        "_attributes",
        "_decoded",
        "_fingerprint",
        "_inputs",
        "_next",
        "_outputs",
        "_previous",
        "domain",
        "graph",
        "op_type",
        "opset",
        "source",
    )
    __match_args__ = ("op_type", "inputs", "config")
    _is_node = True

    def __init__(
        self,
        op_type: str,
        inputs: Iterable[Value | None],
        outputs: Iterable[str],
        attributes: Mapping[str, Any] | None = None,
        *,
        domain: str = "",
        opset: int,
        source: NodeProto | None = None,
    ) -> None:
        self.op_type = op_type
        self.domain = domain
        self.opset = opset
        self.source = NodeProto() if source is None else source
        """Keeps the name, metadata and unknown fields. The rest of it may be out of date."""
        self.graph: Graph | None = None
        self._previous: Node | None = None
        self._next: Node | None = None
        self._attributes = None if attributes is None else dict(attributes)
        # The attributes as they were read from `source`, which tells those that are untouched.
        self._decoded: dict[str, Any] | None = None
        # The encoded attributes, if they are small and there is no overload. It holds only until
        # they are decoded.
        self._fingerprint: bytes | None = None
        self._outputs = tuple([Value(name, None, self) for name in outputs])
        self._inputs: tuple[Value, ...] = ()
        self.inputs = inputs

    @property
    def name(self) -> str:
        return self.source.name

    @name.setter
    def name(self, name: str) -> None:
        self.source.name = name

    @property
    def inputs(self) -> tuple[Value, ...]:
        return self._inputs

    @inputs.setter
    def inputs(self, values: Iterable[Value | None]) -> None:
        inputs = tuple([Value("") if value is None else value for value in values])
        for value in inputs:
            value._add_reader(self)
        for value in self._inputs:
            value._remove_reader(self)
        self._inputs = inputs

    def input(self, index: int) -> Value | None:
        """An input, or None if it is omitted or the node has fewer."""
        if index < len(self._inputs) and self._inputs[index].name:
            return self._inputs[index]
        return None

    def set_input(self, index: int, value: Value | None) -> None:
        inputs: list[Value | None] = [*self._inputs, *[None] * (index + 1 - len(self._inputs))]
        inputs[index] = value
        self.inputs = inputs

    @property
    def outputs(self) -> tuple[Value, ...]:
        return self._outputs

    @property
    def output(self) -> Value:
        """The first output."""
        return self._outputs[0]

    @property
    def attributes(self) -> dict[str, Any]:
        """The attributes that the node states. Edit them in place."""
        if self._attributes is None:
            self._decoded = {a.name: attribute_values.decode(a) for a in self.source.attribute}
            self._attributes = self._decoded.copy()
        return self._attributes

    def attribute(self, name: str) -> Any:
        """An attribute's value, or its default, or None."""
        if name in self.attributes:
            return self.attributes[name]
        schema = self.schema
        return None if schema is None else attribute_values.defaults(schema).get(name)

    @property
    def config(self) -> Config:
        """The node's settings with their defaults, under the same names in every opset."""
        from zonnx.ops._config import config_of

        return config_of(self)

    @property
    def schema(self) -> _signatures.OpSchema | None:
        return _signatures.find(self.op_type, self.opset, self.domain)

    @property
    def subgraphs(self) -> list[Graph]:
        # The importer decodes the attributes of every node that has a subgraph.
        if not self._attributes:
            return []
        found: list[Graph] = []
        for value in self._attributes.values():
            if isinstance(value, GraphBase):
                found.append(value)  # type: ignore[arg-type]
            elif type(value) is tuple and value and isinstance(value[0], GraphBase):
                found += value
        return found

    def captures(self) -> Iterator[Value]:
        """The values from outside that this node's subgraphs read, with repeats."""
        for graph in self.subgraphs:
            for value in (*(v for node in graph for v in node.reads()), *graph.outputs):
                if value.name and value.graph is not graph:
                    yield value

    def reads(self) -> list[Value]:
        """All that must be computed first: the inputs that are not omitted, and the captures."""
        inputs = [value for value in self._inputs if value.name]
        return [*inputs, *self.captures()] if self._attributes else inputs

    def __str__(self) -> str:
        """How errors name a node: `node '/layer.3/MatMul' (MatMul-13)`."""
        schema = self.schema
        kind = f"{self.domain}.{self.op_type}" if self.domain else self.op_type
        kind += f"-{schema.since_version}" if schema else ""
        if self.name or not self._outputs:
            return f"node {self.name!r} ({kind})"
        return f"node that gives {self.output.name!r} ({kind})"

    def __repr__(self) -> str:
        return f"<{self}>"
