"""What flows along the edges of a graph."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from zonnx._graph.attributes import AttributeRef
from zonnx._graph.types import (
    UNKNOWN,
    MapType,
    OptionalType,
    SequenceType,
    Shape,
    TensorType,
    Type,
    from_type_proto,
    type_of_tensor,
)
from zonnx._messages import SparseTensorProto, TensorProto, ValueInfoProto
from zonnx._storage import arrays
from zonnx._storage.element_types import ElementType

if TYPE_CHECKING:
    from zonnx._graph.graph import Graph
    from zonnx._graph.node import Node

_CONSTANT_DTYPES: dict[str, Any] = {
    f"value_{kind}{plural}": dtype
    for kind, dtype in {"int": np.int64, "float": np.float32, "string": object}.items()
    for plural in ("", "s")
}


class Role(StrEnum):
    """Where a value comes from."""

    INPUT = "input"
    CONSTANT = "constant"
    RESULT = "result"
    OMITTED = "omitted"


class Category(StrEnum):
    """What a compiler would keep a value in."""

    SCALAR = "scalar"
    SHAPE = "shape"
    """A short list of int64 whose elements are known, as numbers or as symbolic sizes."""
    TENSOR = "tensor"
    SEQUENCE = "sequence"
    OPTIONAL = "optional"
    MAP = "map"
    UNKNOWN = "unknown"


class Value:
    """A graph input, an initializer or a node's result. With an empty name: an omitted one."""

    __slots__ = ("_graph", "_readers", "_type", "info", "initializer", "name", "producer")
    __match_args__ = ("name", "type")

    def __init__(self, name: str, type: Type | None = None, producer: Node | None = None) -> None:
        self.name = name
        self.producer = producer
        self.initializer: TensorProto | SparseTensorProto | None = None
        self.info: ValueInfoProto | None = None
        """The declaration that this value came with, which keeps its metadata."""
        self._type = type
        self._graph: Graph | None = None
        # How many times each node reads this value, and each graph has it as an output.
        self._readers: dict[Node | Graph, int] = {}

    @property
    def type(self) -> Type:
        if self._type is None:
            if self.initializer is not None and not self.is_input:
                self._type = type_of_tensor(self.initializer)
            else:
                self._type = UNKNOWN if self.info is None else from_type_proto(self.info.type)
        return self._type

    @type.setter
    def type(self, type_: Type) -> None:
        self._type = type_

    @property
    def element(self) -> ElementType | None:
        """The element type, if this is known to be a tensor of one."""
        return type_.element if isinstance(type_ := self.type, TensorType) else None

    @property
    def shape(self) -> Shape | None:
        return type_.shape if isinstance(type_ := self.type, TensorType) else None

    @property
    def rank(self) -> int | None:
        return None if self.shape is None else len(self.shape)

    @property
    def category(self) -> Category:
        match self.type:
            case SequenceType():
                return Category.SEQUENCE
            case OptionalType():
                return Category.OPTIONAL
            case MapType():
                return Category.MAP
            case TensorType(_, ()):
                return Category.SCALAR
            case TensorType(ElementType(code=TensorProto.INT64), (_,), tuple()):
                return Category.SHAPE
        return Category.UNKNOWN if self.type == UNKNOWN else Category.TENSOR

    @property
    def role(self) -> Role:
        if not self.name:
            return Role.OMITTED
        if self.is_constant:
            return Role.CONSTANT
        return Role.RESULT if self.producer else Role.INPUT

    @property
    def graph(self) -> Graph | None:
        """The graph that defines this value."""
        return self.producer.graph if self.producer else self._graph

    @property
    def is_omitted(self) -> bool:
        return not self.name

    @property
    def is_input(self) -> bool:
        return self._graph is not None and self in self._graph._input_set

    @property
    def is_output(self) -> bool:
        """Whether a graph returns this value."""
        return any(not reader._is_node for reader in self._readers)

    @property
    def is_used(self) -> bool:
        return bool(self._readers)

    @property
    def consumers(self) -> list[Node]:
        """The nodes that read this value, those inside subgraphs too, each once."""
        return [reader for reader in self._readers if reader._is_node]  # type: ignore[misc]

    @property
    def is_constant(self) -> bool:
        return self._constant() is not None

    @property
    def array(self) -> NDArray[Any] | None:
        """The contents of an initializer or a Constant node, without a copy where possible.

        An initializer that is also an input is only a default, so it gives None.
        """
        constant = self._constant()
        if isinstance(constant, TensorProto | SparseTensorProto):
            return tensor_to_array(constant, self.graph)
        return constant

    def _constant(self) -> TensorProto | SparseTensorProto | NDArray[Any] | None:
        node = self.producer
        if node is None:
            overridable = self._graph is not None and self._graph.is_overridable(self)
            return None if overridable else self.initializer
        if node.op_type != "Constant" or node.domain or len(node.attributes) != 1:
            return None
        ((name, value),) = node.attributes.items()
        if name in _CONSTANT_DTYPES and not isinstance(value, AttributeRef):
            return np.array(value, _CONSTANT_DTYPES[name])
        return value if isinstance(value, TensorProto | SparseTensorProto) else None

    def _add_reader(self, reader: Node | Graph) -> None:
        self._readers[reader] = self._readers.get(reader, 0) + 1

    def _remove_reader(self, reader: Node | Graph) -> None:
        self._readers[reader] -= 1
        if not self._readers[reader]:
            del self._readers[reader]

    def __repr__(self) -> str:
        return f"<Value {self.name!r}: {self.type}>" if self.name else "<Value omitted>"


def tensor_to_array(tensor: TensorProto | SparseTensorProto, graph: Graph | None) -> NDArray[Any]:
    """Reads a tensor of `graph`, whose model knows where external data lies."""
    folder = graph.model._data_folder if graph is not None and graph.model else None
    if isinstance(tensor, TensorProto):
        return arrays.to_array(tensor, folder)
    return arrays.sparse_to_array(tensor, folder)
