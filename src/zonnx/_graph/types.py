"""The types of values. They are immutable and hashable; None stands for "not known"."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

from zonnx import _dims
from zonnx._dims import Dim, Expr
from zonnx._messages import SparseTensorProto, TensorProto, TypeProto
from zonnx._storage.element_types import BY_CODE, ElementLike, ElementType

Shape: TypeAlias = tuple[Dim, ...]
SizeLike: TypeAlias = Dim | str | None

_DIM_CLASSES = frozenset({int, Expr})


class NotKnown(Exception):
    """A shape rule needs a fact that is not known. Its outputs then get only element types."""


class _TensorFields(NamedTuple):
    element: ElementType | None
    """The element type, or None if it is not known."""
    shape: Shape | None
    """The sizes, or None if not even the rank is known."""
    values: tuple[Any, ...] | None
    """The elements of a small tensor in row-major order, as numbers or as `Expr`, or None."""


class TensorType(_TensorFields):
    """What is known of a tensor: `TensorType(np.float32, ["batch", 3, None])`.

    Args:
        element: Anything that `ElementType.of` takes, or None.
        shape: Each size is a number, an `Expr`, a name, or None for one that is not known.
    """

    __slots__ = ()

    def __new__(
        cls,
        element: ElementLike | None,
        shape: Iterable[SizeLike] | None,
        values: tuple[Any, ...] | None = None,
    ) -> TensorType:
        if element is not None and type(element) is not ElementType:
            element = ElementType.of(element)
        if shape is not None and not _DIM_CLASSES.issuperset(map(type, shape := tuple(shape))):
            shape = tuple(map(_as_dim, shape))
        return tuple.__new__(cls, (element, shape, values))

    @property
    def rank(self) -> int | None:
        """The number of axes, or None."""
        return None if self.shape is None else len(self.shape)

    @property
    def dims(self) -> Shape:
        """The shape, or NotKnown."""
        if self.shape is None:
            raise NotKnown
        return self.shape

    @property
    def size(self) -> Dim:
        """The number of elements, or NotKnown."""
        return math.prod(self.dims)

    def constants(self) -> tuple[Any, ...]:
        """The elements if all are plain numbers, or NotKnown."""
        if self.values is None or any(isinstance(value, Expr) for value in self.values):
            raise NotKnown
        return self.values

    def with_shape(self, shape: Iterable[SizeLike] | None) -> TensorType:
        """A type of the same element type and this shape, with no known elements."""
        return TensorType(self.element, shape)

    def with_element(self, element: ElementLike | None) -> TensorType:
        """A type of the same shape and this element type, with no known elements."""
        return TensorType(element, self.shape)

    def __str__(self) -> str:
        element = self.element.type_string if self.element else "?"
        return f"{element}[{'...' if self.shape is None else ', '.join(map(str, self.shape))}]"


def _as_dim(size: SizeLike) -> Dim:
    if size is None:
        return _dims.unknown()
    if isinstance(size, str):
        return _dims.symbol(size)
    return size if isinstance(size, Expr) else operator.index(size)


@dataclass(frozen=True, slots=True)
class SparseTensorType:
    """A tensor that is stored as its nonzero elements."""

    dense: TensorType
    """The type of the tensor that it stands for."""

    def __str__(self) -> str:
        return f"sparse_tensor({self.dense})"


@dataclass(frozen=True, slots=True)
class SequenceType:
    """A list of values of one kind."""

    item: Type
    """It describes every item, so a symbol in its shape means that they agree in that size."""

    def __str__(self) -> str:
        return f"seq({self.item})"


@dataclass(frozen=True, slots=True)
class OptionalType:
    """A value that may be absent."""

    item: Type
    """The type that it has when it is present."""

    def __str__(self) -> str:
        return f"optional({self.item})"


@dataclass(frozen=True, slots=True)
class MapType:
    """A dictionary."""

    key: ElementType | None
    """The type of its keys."""
    item: Type
    """The type of its values."""

    def __str__(self) -> str:
        return f"map({self.key.type_string if self.key else '?'}, {self.item})"


@dataclass(frozen=True, slots=True)
class OpaqueType:
    """A type that only some runtime understands."""

    domain: str
    """The domain that defines it."""
    name: str
    """Its name there."""

    def __str__(self) -> str:
        return f"opaque({self.domain}, {self.name})"


Type: TypeAlias = TensorType | SparseTensorType | SequenceType | OptionalType | MapType | OpaqueType
"""The type of any value."""

_HOLDERS = SequenceType, OptionalType, MapType

UNKNOWN = TensorType(None, None)
"""The type of a value of which nothing is known, not even that it is a tensor."""

VARYING = _dims.unknown()
"""Marks a size that differs among a sequence's items. An item taken out gets a fresh symbol."""


def map_dims(type_: Type, change: Callable[[Dim], Dim]) -> Type:
    """`type_` with `change` applied to every dimension, at any depth. Values are dropped."""
    return map_tensors(type_, lambda t: t.with_shape(t.shape and map(change, t.shape)))


def map_tensors(type_: Type, change: Callable[[TensorType], TensorType]) -> Type:
    """`type_` with `change` applied to the tensor type that it is or holds."""
    match type_:
        case TensorType():
            return change(type_)
        case SparseTensorType(dense):
            return SparseTensorType(change(dense))
        case SequenceType(item) | OptionalType(item):
            return type(type_)(map_tensors(item, change))
        case MapType(key, item):
            return MapType(key, map_tensors(item, change))
    return type_


def dims_in(type_: Type) -> Iterator[Dim]:
    """Every dimension, at any depth."""
    tensor = innermost(type_)
    return iter(tensor.shape or () if tensor else ())


def innermost(type_: Type) -> TensorType | None:
    """The tensor type that a type is or holds."""
    if isinstance(type_, TensorType):
        return type_
    if isinstance(type_, SparseTensorType):
        return type_.dense
    return innermost(type_.item) if isinstance(type_, _HOLDERS) else None


def can_be_declared(type_: Type) -> bool:
    """onnxruntime refuses a model that declares a tensor without an element type."""
    tensor = innermost(type_)
    return tensor is None or tensor.element is not None


def type_string(type_: Type) -> str | None:
    """The name that signatures give a type, such as "seq(tensor(float))", if enough is known."""
    match type_:
        case TensorType(element):
            return f"tensor({element.type_string})" if element else None
        case SparseTensorType(dense):
            return (inner := type_string(dense)) and f"sparse_{inner}"
        case SequenceType(item):
            return (inner := type_string(item)) and f"seq({inner})"
        case OptionalType(item):
            return (inner := type_string(item)) and f"optional({inner})"
        case MapType(key, item):
            inner = type_string(item)
            if inner and isinstance(item, TensorType):
                inner = inner.removeprefix("tensor(").removesuffix(")")
            return f"map({key.type_string}, {inner})" if key and inner else None
    return f"opaque({type_.domain},{type_.name})"


def type_of_tensor(tensor: TensorProto | SparseTensorProto) -> TensorType:
    holder = tensor if isinstance(tensor, TensorProto) else tensor.values
    return TensorType._make((BY_CODE.get(holder.data_type), tuple(tensor.dims), None))


def from_type_proto(proto: TypeProto, unnamed: Callable[[], Dim] = _dims.unknown) -> Type:
    """A size without a name becomes a fresh symbol; so does a negative one, as exporters mean."""

    def tensor(of: TypeProto.Tensor | TypeProto.SparseTensor) -> TensorType:
        shape = None
        if of.HasField("shape"):
            shape = tuple(
                dim.dim_value
                if dim.HasField("dim_value") and dim.dim_value >= 0
                else _dims.symbol(dim.dim_param)
                if dim.dim_param
                else unnamed()
                for dim in of.shape.dim
            )
        return TensorType(BY_CODE.get(of.elem_type), shape)

    match proto.WhichOneof("value"):
        case "tensor_type":
            return tensor(proto.tensor_type)
        case "sparse_tensor_type":
            return SparseTensorType(tensor(proto.sparse_tensor_type))
        case "sequence_type":
            return SequenceType(from_type_proto(proto.sequence_type.elem_type, lambda: VARYING))
        case "optional_type":
            return OptionalType(from_type_proto(proto.optional_type.elem_type, unnamed))
        case "map_type":
            item = from_type_proto(proto.map_type.value_type, lambda: VARYING)
            return MapType(BY_CODE.get(proto.map_type.key_type), item)
        case "opaque_type":
            return OpaqueType(proto.opaque_type.domain, proto.opaque_type.name)
    return UNKNOWN


def decode_type(proto: TypeProto) -> Type:
    """`from_type_proto`, which is quick for a type that was seen before."""
    return shared_type(proto.SerializeToString()) or from_type_proto(proto)


@lru_cache(maxsize=1024)
def shared_type(encoded: bytes) -> Type | None:
    """Decodes a TypeProto. None stands for one whose unnamed sizes need fresh symbols."""
    type_ = from_type_proto(TypeProto.FromString(encoded))
    return type_ if all(map(_dims.is_exact, dims_in(type_))) else None


def _own_name(dim: Expr) -> str | None:
    return dim.name


def to_type_proto(type_: Type, name_of: Callable[[Expr], str | None] = _own_name) -> TypeProto:
    """`name_of` gives the `dim_param` of a size that is not a number, or None to leave it blank."""

    def dimension(dim: Dim) -> dict[str, Any]:
        if not isinstance(dim, Expr):
            return {"dim_value": dim}
        return {"dim_param": None if dim is VARYING else name_of(dim)}

    def tensor(of: TensorType) -> dict[str, Any]:
        shape = None if of.shape is None else {"dim": list(map(dimension, of.shape))}
        return {"elem_type": of.element and of.element.code, "shape": shape}

    def item_proto(item: Type) -> TypeProto | None:
        return None if item == UNKNOWN else to_type_proto(item, name_of)

    match type_:
        case TensorType():
            return TypeProto() if type_ == UNKNOWN else TypeProto(tensor_type=tensor(type_))
        case SparseTensorType(dense):
            return TypeProto(sparse_tensor_type=tensor(dense))
        case SequenceType(item):
            return TypeProto(sequence_type={"elem_type": item_proto(item)})
        case OptionalType(item):
            return TypeProto(optional_type={"elem_type": item_proto(item)})
        case MapType(key, item):
            return TypeProto(
                map_type={"key_type": key and key.code, "value_type": item_proto(item)}
            )
    return TypeProto(opaque_type={"domain": type_.domain or None, "name": type_.name or None})
