"""Gives a model's inputs other shapes than they are declared with."""

import operator
from collections import Counter
from collections.abc import Mapping, Sequence

from zonnx import _dims
from zonnx._graph.graph import Graph
from zonnx._graph.size_names import is_placeholder
from zonnx._graph.types import TensorType, from_type_proto
from zonnx._graph.value import Value
from zonnx._inference.fitting import require_fit
from zonnx._messages import TensorShapeProto, TypeProto, ValueInfoProto

Size = int | str | None
InputShapes = Mapping[str, Sequence[Size]]


def set_input_shapes(graph: Graph, shapes: InputShapes) -> None:
    """Like `redeclare_inputs`, but refuses sizes at which the model cannot run, with ValueError.

    Axes to which the caller gives one name are thereby known to be equal.
    """
    before = {value: value.type for value in graph.inputs}
    redeclare_inputs(graph, shapes)
    uses = Counter(size for shape in shapes.values() for size in shape if isinstance(size, str))
    equal = {name: _dims.symbol(name, instance=1) for name, count in uses.items() if count > 1}
    for value in graph.inputs:
        if value.name in shapes and isinstance(value.type, TensorType):
            pairs = zip(shapes[value.name], value.type.dims, strict=True)
            sizes = [
                equal.get(said, size) if isinstance(said, str) else size for said, size in pairs
            ]
            value.refine_type(value.type.with_shape(sizes))
    if graph.model is not None:
        require_fit(graph.model, before)


def redeclare_inputs(graph: Graph, shapes: InputShapes) -> None:
    """None keeps a size, and a named size changes wherever it is used.

    If a size that was a number changes, what was declared of later values' shapes is dropped.
    """
    inputs = {value.name: value for value in graph.inputs}
    renamed: dict[str, int | str] = {}
    is_stale = False
    for name, shape in shapes.items():
        if name not in inputs:
            known = ", ".join(repr(n) for n, value in inputs.items() if value.weight is None)
            raise ValueError(f"the model has no input {name!r}; its inputs are {known}")
        sizes = [_checked_size(size, name) for size in shape]
        _require_default_to_fit(inputs[name], sizes)
        for dim, size in zip(_dims_of(inputs[name], len(sizes)), sizes, strict=True):
            if size is None:
                continue
            is_named = dim.dim_param and not is_placeholder(dim.dim_param)
            if is_named and renamed.setdefault(dim.dim_param, size) != size:
                renamed[dim.dim_param] = ""  # One name was used for sizes that differ.
            is_stale |= dim.HasField("dim_value") and dim.dim_value not in (size, -1)
            _set(dim, size)
    for value in graph.values():
        is_port = inputs.get(value.name) is value
        # A name may have been wrong for this value, and as a number it would be believed.
        is_inferred = value.producer is not None and value.producer.schema is not None
        for info in value.graph.declarations_of(value) if value.graph else ():
            if is_port and info is not value.info and value.info is not None:
                info.type.CopyFrom(value.info.type)
                continue
            given = shapes.get(value.name, ()) if is_port else ()
            for axis, dim in enumerate(_shape_in(info.type).dim):
                if axis < len(given) and given[axis] is not None:
                    continue
                size = renamed.get(dim.dim_param)
                if is_port and value.weight is not None and size not in (None, ""):
                    # It may be left out, and its default then has a size of its own.
                    _set(dim, size if value.weight.shape[axis : axis + 1] == (size,) else None)
                elif size not in (None, "") and (is_port or not (is_stale or is_inferred)):
                    _set(dim, size)
                elif not is_port and value.weight is None and (is_stale or size is not None):
                    dim.ClearField("value")
        if value.info is not None and (value.is_input or value.weight is None):
            value.type = value.declared
            value.keep_declaration()


def _require_default_to_fit(value: Value, sizes: Sequence[Size]) -> None:
    own = () if value.weight is None else value.weight.shape
    if any(isinstance(size, int) and size != had for size, had in zip(sizes, own, strict=False)):
        raise ValueError(f"input {value.name!r} cannot be {sizes}: its default is {list(own)}")


def _checked_size(size: Size, name: str) -> Size:
    if size is None or (isinstance(size, str) and size):
        return size
    if isinstance(size, str) or not 0 <= operator.index(size) < 2**63:
        raise ValueError(f"input {name!r} cannot have a size of {size!r}")
    return operator.index(size)


def _dims_of(value: Value, rank: int) -> Sequence[TensorShapeProto.Dimension]:
    if value.info is None:
        value.info = ValueInfoProto(name=value.name)
    declared = from_type_proto(value.info.type)
    if not isinstance(declared, TensorType) or declared.rank not in (None, rank):
        raise ValueError(f"input {value.name!r} is {declared}, and cannot have rank {rank}")
    shape = value.info.type.tensor_type.shape
    if declared.rank is None:
        shape.CopyFrom(TensorShapeProto(dim=[{}] * rank))
    return shape.dim


def _shape_in(proto: TypeProto) -> TensorShapeProto:
    match proto.WhichOneof("value"):
        case "sequence_type":
            return _shape_in(proto.sequence_type.elem_type)
        case "optional_type":
            return _shape_in(proto.optional_type.elem_type)
    return proto.tensor_type.shape


def _set(dim: TensorShapeProto.Dimension, size: Size) -> None:
    if isinstance(size, str):
        dim.dim_param = size
    elif size is not None:
        dim.dim_value = size
