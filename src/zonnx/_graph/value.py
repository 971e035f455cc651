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
    decode_type,
)
from zonnx._graph.weights import Tensor, Weight, is_external
from zonnx._messages import SparseTensorProto, TensorProto, ValueInfoProto
from zonnx._storage.element_types import ElementType

if TYPE_CHECKING:
    from zonnx._graph.annotations import Annotation
    from zonnx._graph.graph import Graph
    from zonnx._graph.node import Node

CONSTANT_DTYPES: dict[str, Any] = {
    f"value_{kind}{plural}": dtype
    for kind, dtype in {"int": np.int64, "float": np.float32, "string": object}.items()
    for plural in ("", "s")
}


class GraphBase:
    """Lets values and nodes recognize a graph without importing `Graph`."""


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

    __slots__ = {  # noqa: RUF023
        "name": "It may be set, and need not be unique: names that clash are changed on export.",
        "type": "What is known of the value. Once it is set, export declares the value with it.",
        "producer": "The node that gives this value, or None for an input or an initializer.",
        "weight": "The `Weight` of an initializer, or None. `graph.add_initializer` sets it.",
        "info": "The message that declared the value, with its doc string and metadata, or None.",
        "_declared_as": None,
        "_graph": None,
        "_uses": None,
        "_mentions": None,
    }
    __match_args__ = ("name", "type")

    def __init__(self, name: str, type: Type | None = None, producer: Node | None = None) -> None:
        self.name = name
        self.type: Type = UNKNOWN if type is None else type
        self.producer = producer
        self.weight: Weight | None = None
        self.info: ValueInfoProto | None = None
        # While `type` is this very object, export leaves `info` as it is.
        self._declared_as: Type = UNKNOWN
        self._graph: Graph | None = None
        # The places where this value stands: among the inputs of nodes, and anywhere else.
        self._uses: dict[tuple[Node, int], None] = {}
        self._mentions: tuple[tuple[Graph | Annotation, int], ...] = ()

    @property
    def declared(self) -> Type:
        """The type that `info` states, which need not be true."""
        if self.info is None:
            return UNKNOWN
        declared = decode_type(self.info.type)
        # An output may leave its type to an entry in `value_info`.
        if declared is UNKNOWN and self.graph and (infos := self.graph.declarations_of(self)[1:]):
            return decode_type(infos[0].type)
        return declared

    def keep_declaration(self) -> None:
        """Has export write `info` as it is, or nothing if it is None, until `type` is set again."""
        self._declared_as = self.type

    def refine_type(self, type_: Type) -> None:
        """Sets `type` to another account of the same value, which is no reason to redeclare it."""
        if self.type is self._declared_as:
            self._declared_as = type_
        self.type = type_

    @property
    def element(self) -> ElementType | None:
        """The element type, if this is known to be a tensor of one."""
        return type_.element if isinstance(type_ := self.type, TensorType) else None

    @property
    def shape(self) -> Shape | None:
        """The sizes, each an `int` or an `Expr`, if this is a tensor of known rank."""
        return type_.shape if isinstance(type_ := self.type, TensorType) else None

    @property
    def rank(self) -> int | None:
        """The number of axes, if it is known."""
        return None if (shape := self.shape) is None else len(shape)

    @property
    def category(self) -> Category:
        """Whether this is a scalar, a shape, another tensor or a container."""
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
        """Where the value comes from. An initializer that a caller may override is an input."""
        if not self.name:
            return Role.OMITTED
        if self._contents() is not None:
            return Role.CONSTANT
        return Role.RESULT if self.producer else Role.INPUT

    @property
    def graph(self) -> Graph | None:
        """The graph that defines this value, or None once it is removed."""
        return self.producer.graph if self.producer else self._graph

    @property
    def is_omitted(self) -> bool:
        """Whether this only holds the place of an optional input or output."""
        return not self.name

    @property
    def is_input(self) -> bool:
        """Whether this is among its graph's inputs."""
        return self._graph is not None and self in self._graph._inputs

    @property
    def is_output(self) -> bool:
        """Whether a graph returns this value."""
        return bool(self._mentions) and any(isinstance(u, GraphBase) for u, _ in self._mentions)

    @property
    def is_used(self) -> bool:
        """Whether a node reads this value, a graph returns it, or it is another's scale."""
        return bool(self._uses or (self._mentions and self.use_count))

    @property
    def use_count(self) -> int:
        """In how many places the value is used. A node that reads it twice counts twice."""
        count = len(self._uses)
        for user, index in self._mentions:
            count += index > 0 or isinstance(user, GraphBase)
        return count

    @property
    def consumers(self) -> list[Node]:
        """The nodes that read this value, those inside subgraphs too, each once."""
        return list(dict.fromkeys([node for node, _ in self._uses]))

    @property
    def uses(self) -> list[tuple[Node, int]]:
        """The nodes that read the value, each with the index of the input."""
        return list(self._uses)

    @property
    def is_constant(self) -> bool:
        """Whether the elements are known: see `constant`."""
        contents = self._contents()
        if contents is None or isinstance(contents, np.ndarray):
            return contents is not None
        if isinstance(contents, Weight):
            return contents.is_loaded
        return _data_folder(self.graph) is not None or not is_external(contents)

    @property
    def constant(self) -> Weight | None:
        """The contents of an initializer or a Constant node, which are not read yet.

        It is None for an initializer that is only an input's default, or that was not loaded.
        """
        if (contents := self._contents()) is None:
            return None
        weight = Weight.of(contents, _data_folder(self.graph))
        return weight if weight.is_loaded else None

    @property
    def array(self) -> NDArray[Any] | None:
        """The elements of `constant`, without a copy where possible, or None."""
        return None if (weight := self.constant) is None else weight.array()

    @property
    def initializer(self) -> Tensor | None:
        """An initializer's message, which may be edited or replaced; otherwise None."""
        if self.weight is None:
            return None
        self.weight = Weight.of(tensor := self.weight.tensor(), _data_folder(self.graph))
        return tensor

    @initializer.setter
    def initializer(self, tensor: Tensor) -> None:
        if self._graph is None:
            raise ValueError(f"{self.name!r} is in no graph: use graph.add_initializer")
        self._graph.add_initializer(self, tensor)

    def _contents(self) -> Weight | Tensor | NDArray[Any] | None:
        node = self.producer
        if node is None:
            overridable = self._graph is not None and self._graph.is_overridable(self)
            return None if overridable else self.weight
        if node.op_type != "Constant" or node.domain or len(node.attributes) != 1:
            return None
        ((name, value),) = node.attributes.items()
        if name in CONSTANT_DTYPES and not isinstance(value, AttributeRef):
            return np.array(value, CONSTANT_DTYPES[name])
        return value if isinstance(value, TensorProto | SparseTensorProto) else None

    def _add_mention(self, user: Graph | Annotation, index: int) -> None:
        self._mentions += ((user, index),)

    def _remove_mention(self, user: Graph | Annotation, index: int) -> None:
        place = self._mentions.index((user, index))
        self._mentions = self._mentions[:place] + self._mentions[place + 1 :]

    def __repr__(self) -> str:
        return f"<Value {self.name!r}: {self.type}>" if self.name else "<Value omitted>"


def copy_declaration(original: Value, twin: Value) -> Value:
    """Gives `twin` the type of `original`, declared in the same way."""
    twin.type, twin.info, twin._declared_as = original.type, original.info, original._declared_as
    return twin


def tensor_to_array(tensor: Tensor, graph: Graph | None) -> NDArray[Any]:
    """Reads a tensor of `graph`, whose model knows where external data lies."""
    return Weight.of(tensor, _data_folder(graph)).array()


def _data_folder(graph: Graph | None) -> str | None:
    return graph.model.data_folder if graph is not None and graph.model else None
