"""Attributes to and from Python values."""

from collections.abc import Callable, Iterable
from numbers import Integral, Real
from typing import Any

from zonnx._messages import (
    AttributeProto,
    GraphProto,
    NodeProto,
    SparseTensorProto,
    TensorProto,
    TypeProto,
)
from zonnx._messages.attribute_kinds import FIELD_OF, LIST_OF, SINGLE_OF

_A = AttributeProto
# Integers are Real too, so they come first.
_CLASSES: dict[int, type | tuple[type, ...]] = {
    _A.INT: Integral,
    _A.FLOAT: Real,
    _A.STRING: (str, bytes),
    _A.TENSOR: TensorProto,
    _A.SPARSE_TENSOR: SparseTensorProto,
    _A.GRAPH: GraphProto,
    _A.TYPE_PROTO: TypeProto,
}
_INT, _FLOAT, _STRING, _INTS, _STRINGS = _A.INT, _A.FLOAT, _A.STRING, _A.INTS, _A.STRINGS
_ONLY_INT = {int}


def make_attribute(
    key: str, value: Any, doc_string: str | None = None, attr_type: int | None = None
) -> AttributeProto:
    """An attribute that holds a number, a string, a message, or an iterable of one of those.

    The value decides the type. `attr_type` is needed for an empty list, and can make a list of
    integers FLOATS; for a single value it must agree.
    """
    attribute = build_attribute(AttributeProto, key, value, attr_type)
    if doc_string:
        attribute.doc_string = doc_string
    return attribute


def build_attribute(
    new: Callable[..., AttributeProto], key: str, value: Any, attr_type: int | None = None
) -> AttributeProto:
    """Calls `new` with the fields, so that a node's `attribute.add` can build it in place."""
    if attr_type is None:
        # Nearly all attributes are one of these, and a test for a `numbers` class is slow.
        exact = type(value)
        if exact is int:
            return new(name=key, type=_INT, i=value)
        if exact is float:
            return new(name=key, type=_FLOAT, f=value)
        if exact is str:
            return new(name=key, type=_STRING, s=value.encode())
        if (exact is list or exact is tuple) and set(map(type, value)) == _ONLY_INT:
            return new(name=key, type=_INTS, ints=value)

    if kind := _kind_of({type(value)}):
        if attr_type not in (None, kind):
            raise _mismatch(key, f"'{type_name(kind)}'", attr_type)
        return new(name=key, type=kind, **{FIELD_OF[kind]: _stored(value)})
    if not isinstance(value, Iterable):
        raise TypeError(f"attribute {key!r} cannot hold a {type(value).__name__}")
    items = list(value)
    if attr_type is None:
        attr_type = _infer_list_type(key, items)
    elif attr_type not in SINGLE_OF:
        raise _mismatch(key, "of a list", attr_type)
    if attr_type in (_INTS, _STRINGS):
        items = [_stored(item) for item in items]
    return new(name=key, type=attr_type, **{FIELD_OF[attr_type]: items})


def make_attribute_ref(
    name: str, attr_type: int, doc_string: str | None = None, *, ref_attr_name: str | None = None
) -> AttributeProto:
    """An attribute, for a node in a function, that takes the value of one of the function's.

    That one is called `ref_attr_name`, or `name` by default.
    """
    referent = name if ref_attr_name is None else ref_attr_name
    if not referent:
        raise ValueError(f"attribute {name!r}: ref_attr_name must not be empty")
    return AttributeProto(
        name=name, type=attr_type, ref_attr_name=referent, doc_string=doc_string or None
    )


def get_attribute_value(attr: AttributeProto) -> Any:
    """The value of the field that the attribute's type names. Strings are `bytes`."""
    if attr.ref_attr_name:
        raise ValueError(
            f"attribute {attr.name!r} has no value: it is a reference to {attr.ref_attr_name!r}"
        )
    attr_type = attr.type
    if attr_type not in FIELD_OF:
        return None
    value = getattr(attr, FIELD_OF[attr_type])
    return list(value) if attr_type in SINGLE_OF else value


def get_node_attr_value(node: NodeProto, attr_name: str) -> Any:
    """The value of the node's one attribute of this name."""
    found = [attribute for attribute in node.attribute if attribute.name == attr_name]
    if len(found) != 1:
        problem = "multiple attributes" if found else "no attribute"
        raise ValueError(f"node {node.name!r} ({node.op_type}) has {problem} named {attr_name!r}")
    return get_attribute_value(found[0])


def type_name(attr_type: int) -> str:
    return AttributeProto.AttributeType.Name(attr_type) if attr_type in FIELD_OF else "UNDEFINED"


def _kind_of(classes: set[type]) -> int | None:
    for kind, accepted in _CLASSES.items():
        if all(issubclass(cls, accepted) for cls in classes):
            return kind
    return None


def _infer_list_type(key: str, items: list[Any]) -> int:
    if not items:
        raise ValueError(f"attribute {key!r}: an empty list has no type: pass attr_type")
    classes = set(map(type, items))
    if kind := _kind_of(classes):
        return LIST_OF[kind]
    names = " and ".join(sorted(cls.__name__ for cls in classes))
    raise ValueError(f"attribute {key!r} cannot hold a list of {names}")


def _stored(value: Any) -> Any:
    if isinstance(value, str):
        return value.encode()
    return int(value) if isinstance(value, bool) else value


def _mismatch(key: str, inferred: str, attr_type: int) -> TypeError:
    return TypeError(
        f"Inferred attribute type {inferred} is not the '{type_name(attr_type)}' given for {key!r}"
    )
