"""Writes the types of values into the messages that declare them."""

import copy
from collections.abc import Callable, Collection

from zonnx._graph.graph import Function, Graph
from zonnx._graph.size_names import SizeNames, is_placeholder
from zonnx._graph.types import UNKNOWN, Type, can_be_declared, to_type_proto, type_string
from zonnx._graph.value import Value
from zonnx._messages import TensorShapeProto, TypeProto, ValueInfoProto

# The IR version that gave functions a `value_info`.
_TYPED_FUNCTIONS = 10


def declared_twice(graph: Graph) -> Collection[Value]:
    """The values that the graph declares in more than one place."""
    return graph._redeclarations.keys()


def remember_types(graph: Graph) -> Callable[[], None]:
    """A function that gives the values their present types again, to be exported as now."""
    before = [(value, value.type, value._declared_as) for value in graph.values()]

    def restore() -> None:
        for value, type_, declared_as in before:
            value.type, value._declared_as = type_, declared_as

    return restore


def keep_declarations(graph: Graph) -> None:
    """Has export declare the values as they were read, whatever their types have become."""
    for value in graph.values():
        value._declared_as = value.type


class Declarer:
    """Makes the declarations for one graph or function, and its subgraphs."""

    def __init__(self, root: Graph) -> None:
        self._names = SizeNames(root)
        self._root = root
        self._protos: dict[Type, TypeProto] = {}
        version = root.model.ir_version if root.model else _TYPED_FUNCTIONS
        self._has_room = not isinstance(root, Function) or version >= _TYPED_FUNCTIONS

    def of_port(self, value: Value, name: str, before: ValueInfoProto | None) -> ValueInfoProto:
        """The declaration of an input or output, in the place of `before`."""
        info = _renamed(before, name)
        is_fed = value.is_input and value.graph is self._root
        is_known = is_fed or can_be_declared(value.type) or info.type.WhichOneof("value")
        is_new = before is None or value.type is not value._declared_as
        if value.type != UNKNOWN and is_known and is_new:
            # A size of a result that has no spelling keeps the name that callers know it by.
            if value.graph is not self._root:
                overwrite_type(info.type, self._proto(value.type), keeps_names=not value.is_input)
            elif value.is_input:
                overwrite_type(info.type, to_type_proto(value.type))
            else:
                type_ = to_type_proto(value.type, self._names.of_output)
                overwrite_type(info.type, type_, keeps_names=True)
        return info

    def of_inner(
        self, value: Value, name: str, before: ValueInfoProto | None
    ) -> ValueInfoProto | None:
        """The entry of `value_info` in the place of `before`, if the value is to have one."""
        if value.type is value._declared_as:
            return before if before is None or before.name == name else _renamed(before, name)
        is_stated_elsewhere = before is None and (value.weight is not None or not self._has_room)
        if is_stated_elsewhere or not name or type_string(value.type) is None:
            return None
        type_ = self._proto(self._names.type_to_declare(value))
        if before is None:
            return ValueInfoProto(name=name, type=type_)
        info = _renamed(before, name)
        overwrite_type(info.type, type_)
        return info

    def _proto(self, type_: Type) -> TypeProto:
        if type_ not in self._protos:
            self._protos[type_] = to_type_proto(type_, self._names.of_inner)
        return self._protos[type_]


def overwrite_type(declared: TypeProto, new: TypeProto, *, keeps_names: bool = False) -> None:
    """Changes only element types and sizes, so that denotations stay."""
    kind = new.WhichOneof("value")
    if kind is None or declared == new:
        return
    before, after = getattr(declared, kind), getattr(new, kind)
    if declared.WhichOneof("value") != kind or kind == "opaque_type":
        before.CopyFrom(after)
    elif kind in ("sequence_type", "optional_type"):
        overwrite_type(before.elem_type, after.elem_type, keeps_names=keeps_names)
    elif kind == "map_type":
        before.key_type = after.key_type or before.key_type
        overwrite_type(before.value_type, after.value_type, keeps_names=keeps_names)
    else:
        if after.elem_type:
            before.elem_type = after.elem_type
        _overwrite_shape(before, after, keeps_names)


def _overwrite_shape(before: TypeProto.Tensor, after: TypeProto.Tensor, keeps_names: bool) -> None:
    if not after.HasField("shape"):
        if not keeps_names:
            before.ClearField("shape")
    elif not before.HasField("shape") or len(before.shape.dim) != len(after.shape.dim):
        before.shape.CopyFrom(after.shape)
    else:
        for old, new in zip(before.shape.dim, after.shape.dim, strict=True):
            if (field := new.WhichOneof("value")) is not None:
                setattr(old, field, getattr(new, field))
            elif not (keeps_names and old.dim_param) and not _is_open(old):
                old.ClearField("value")


def _is_open(dim: TensorShapeProto.Dimension) -> bool:
    """Whether the size is declared, in one of the exporters' ways, to be anything."""
    return dim.dim_value < 0 or is_placeholder(dim.dim_param)


def _renamed(info: ValueInfoProto | None, name: str) -> ValueInfoProto:
    info = ValueInfoProto() if info is None else copy.deepcopy(info)
    if info.name != name:
        info.name = name
    return info
