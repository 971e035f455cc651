"""Types, and the named and typed values that are a graph's inputs and outputs.

In a shape, an integer is a size, a string names a size, and None is an unknown size. The shape
`[]` is a scalar's; the shape None leaves even the rank unknown.
"""

from collections.abc import Sequence
from numbers import Integral

from zonnx._messages import TypeProto, ValueInfoProto

Shape = Sequence[str | int | None] | None


def make_tensor_type_proto(
    elem_type: int, shape: Shape, shape_denotation: list[str] | None = None
) -> TypeProto:
    """The type of a tensor."""
    type_proto = TypeProto()
    _describe(type_proto.tensor_type, elem_type, shape, shape_denotation)
    return type_proto


def make_sparse_tensor_type_proto(
    elem_type: int, shape: Shape, shape_denotation: list[str] | None = None
) -> TypeProto:
    """The type of a sparse tensor whose dense form has this shape."""
    type_proto = TypeProto()
    _describe(type_proto.sparse_tensor_type, elem_type, shape, shape_denotation)
    return type_proto


def make_sequence_type_proto(inner_type_proto: TypeProto) -> TypeProto:
    """The type of a sequence of `inner_type_proto`."""
    return TypeProto(sequence_type=TypeProto.Sequence(elem_type=inner_type_proto))


def make_optional_type_proto(inner_type_proto: TypeProto) -> TypeProto:
    """The type of an `inner_type_proto` that may be absent."""
    return TypeProto(optional_type=TypeProto.Optional(elem_type=inner_type_proto))


def make_map_type_proto(key_type: int, value_type: TypeProto) -> TypeProto:
    """The type of a map whose keys have the element type `key_type`."""
    return TypeProto(map_type=TypeProto.Map(key_type=key_type, value_type=value_type))


def make_value_info(name: str, type_proto: TypeProto, doc_string: str = "") -> ValueInfoProto:
    """A value of any type."""
    return ValueInfoProto(name=name, type=type_proto, doc_string=doc_string or None)


def make_empty_tensor_value_info(name: str) -> ValueInfoProto:
    """A value whose type is not stated."""
    return ValueInfoProto(name=name)


def make_tensor_value_info(
    name: str,
    elem_type: int,
    shape: Shape,
    doc_string: str = "",
    shape_denotation: list[str] | None = None,
) -> ValueInfoProto:
    """A tensor value. `shape` holds sizes, names and None; None for it means any rank."""
    info = ValueInfoProto(name=name, doc_string=doc_string or None)
    _describe(info.type.tensor_type, elem_type, shape, shape_denotation)
    return info


def make_sparse_tensor_value_info(
    name: str,
    elem_type: int,
    shape: Shape,
    doc_string: str = "",
    shape_denotation: list[str] | None = None,
) -> ValueInfoProto:
    """A sparse tensor value."""
    info = ValueInfoProto(name=name, doc_string=doc_string or None)
    _describe(info.type.sparse_tensor_type, elem_type, shape, shape_denotation)
    return info


def make_tensor_sequence_value_info(
    name: str,
    elem_type: int,
    shape: Shape,
    doc_string: str = "",
    elem_shape_denotation: list[str] | None = None,
) -> ValueInfoProto:
    """A sequence of tensors that each have this element type and shape."""
    info = ValueInfoProto(name=name, doc_string=doc_string or None)
    _describe(
        info.type.sequence_type.elem_type.tensor_type, elem_type, shape, elem_shape_denotation
    )
    return info


# onnx has dropped this name, but onnxruntime's and onnxslim's tools still call it.
make_sequence_value_info = make_tensor_sequence_value_info


def _describe(
    tensor_type: TypeProto.Tensor | TypeProto.SparseTensor,
    elem_type: int,
    shape: Shape,
    denotations: list[str] | None,
) -> None:
    tensor_type.elem_type = elem_type
    if shape is None:
        return
    tensor_type.shape.SetInParent()
    dims = tensor_type.shape.dim
    for size in shape:
        if isinstance(size, str):
            dims.add(dim_param=size)
        elif size is None:
            dims.add()
        elif isinstance(size, (int, Integral)):
            dims.add(dim_value=size)
        else:
            raise ValueError(f"a shape holds integers, strings and None, not {size!r}")
    if denotations:
        if len(denotations) != len(dims):
            raise ValueError(f"the shape has {len(dims)} dims but {len(denotations)} denotations")
        for dim, denotation in zip(dims, denotations, strict=True):
            dim.denotation = denotation
