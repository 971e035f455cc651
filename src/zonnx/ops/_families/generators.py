"""Constant, ConstantOfShape, EyeLike, Range and Identity."""

import math
from contextlib import suppress
from typing import Any, cast

import numpy as np

from zonnx import _dims
from zonnx._dims import Dim, Expr
from zonnx._graph.builder import Builder
from zonnx._graph.graph import Function
from zonnx._graph.types import UNKNOWN, NotKnown, TensorType, Type
from zonnx._graph.value import Value, tensor_to_array
from zonnx._storage import arrays
from zonnx._storage.element_types import BY_TYPE_STRING
from zonnx.ops._arrays import Array, cast_like, is_float
from zonnx.ops._families import _exact as exact
from zonnx.ops._families._axes import or_fresh
from zonnx.ops._families._subgraphs import LOOP_COUNTERS
from zonnx.ops._families._wider_types import cast_back, cast_to, has_kind, type_name
from zonnx.ops._registry import (
    Trait,
    downgrade,
    function_body,
    kernel,
    same_meaning,
    shape_rule,
    trait,
    value_rule,
)
from zonnx.ops._rewrite import NotExpressible, Rewriter, known_array
from zonnx.ops._shapes import MAX_RANK, dims_of_rank, element_type, require, shaped, unknown_dims

_FLOAT = BY_TYPE_STRING["float"]
_LITERAL_TYPES = {
    f"value_{kind}{plural}": BY_TYPE_STRING[name]
    for kind, name in {"int": "int64", "float": "float", "string": "string"}.items()
    for plural in ("", "s")
}
_HALF_FLOATS = "float16", "bfloat16"

trait(Trait.CORRECTLY_ROUNDED, "Constant", "ConstantOfShape", "EyeLike")
trait(Trait.ELEMENTWISE, "Identity")
trait(Trait.IDEMPOTENT, "Identity")
trait(Trait.VIEW, "Identity")
trait(Trait.STEP, "Range")


def _only_attribute(attributes: dict[str, Any]) -> tuple[str, Any]:
    given = [item for item in attributes.items() if item[1] is not None]
    require(len(given) == 1, f"it must have exactly one value attribute, not {len(given)}")
    return given[0]


@shape_rule("Constant")
def constant_shape(**attributes: Any) -> TensorType:
    name, value = _only_attribute(attributes)
    if isinstance(value, TensorType):
        return value
    if name not in _LITERAL_TYPES:
        raise NotKnown
    if name.endswith("s") != isinstance(value, tuple):
        return TensorType(_LITERAL_TYPES[name], None)
    return TensorType(_LITERAL_TYPES[name], (len(value),) if isinstance(value, tuple) else ())


@kernel("Constant")
def constant(**attributes: Any) -> Array:
    name, value = _only_attribute(attributes)
    return np.asarray(value, _LITERAL_TYPES[name].dtype if name in _LITERAL_TYPES else None)


same_meaning("Constant", at=[13, 19, 21, 23, 24, 25])


def _as_dense_tensor(op: Rewriter) -> Value:
    changes: dict[str, Any] = dict.fromkeys(op.node.attributes)
    changes["value"] = arrays.from_array(known_array(op.node.output))
    return op.same(**changes)


@downgrade("Constant", below=12)
def wrap_literal(op: Rewriter) -> Value | None:
    return _as_dense_tensor(op) if op.node.attributes.keys() & _LITERAL_TYPES.keys() else None


@downgrade("Constant", below=11)
def fill_in_sparse(op: Rewriter) -> Value | None:
    return _as_dense_tensor(op) if "sparse_value" in op.node.attributes else None


@downgrade("Constant", below=9)
def become_initializer(op: Rewriter, *, value: Any) -> Value | None:
    """Version 1 makes only floats."""
    result = op.node.output
    if has_kind(result, "float"):
        return None
    if not isinstance(op.graph, Function) and not result.is_output:
        stored = op.graph.add_initializer(Value(result.name), value)
        stored.type = result.type  # with its elements, which its readers' doubts go by
        return stored
    array = known_array(result)
    if array.dtype.kind not in "iub" or np.any(np.abs(array.astype(np.float64)) >= 2**53):
        raise NotExpressible("its value does not fit a float type")
    return cast_back(op, op.same(value=arrays.from_array(array.astype(np.float64))), result)


@shape_rule("ConstantOfShape")
def constant_of_shape_shape(shape: TensorType, *, value: TensorType | None) -> TensorType:
    require(value is None or value.size == 1, "value must have exactly one element")
    element = value.element if value else _FLOAT
    (rank,) = dims_of_rank(shape, 1, "the shape")
    require(shape.element is None or shape.element.name == "INT64", "the shape must be int64")
    if shape.values is None:
        is_known = isinstance(rank, int) and rank <= MAX_RANK
        return TensorType(element, unknown_dims(rank) if is_known else None)
    for size in shape.values:
        require(isinstance(size, Expr) or size >= 0, f"size {size} is negative")
    return TensorType(element, tuple(map(or_fresh, shape.values)))


@kernel("ConstantOfShape")
def constant_of_shape(shape: Array, *, value: Array | None) -> Array:
    fill = np.zeros((), np.float32) if value is None else value.reshape(())
    return np.full(shape.tolist(), fill, fill.dtype)


same_meaning("ConstantOfShape", at=[20, 21, 23, 24, 25])


@downgrade("ConstantOfShape", below=9)
def expand_scalar(op: Rewriter, shape: Value, *, value: Any) -> Value:
    fill = np.float32(0) if value is None else tensor_to_array(value, op.graph).reshape(())
    return op.Expand(fill, shape)


@shape_rule("EyeLike")
def eye_like_shape(x: TensorType, *, dtype: int | None) -> TensorType:
    element = x.element if dtype is None else element_type(dtype, "dtype")
    return TensorType(element, dims_of_rank(x, 2, "the input"))


@kernel("EyeLike")
def eye_like(x: Array, *, dtype: int | None, k: int) -> Array:
    rows, columns = x.shape
    return np.eye(
        rows, columns, k, x.dtype if dtype is None else element_type(dtype, "dtype").dtype
    )


same_meaning("EyeLike", at=[22])


def _range_length(start: Any, limit: Any, delta: Any) -> Dim:
    require(delta != 0, "delta is zero")
    if all(isinstance(number, float) for number in (start, limit, delta)):
        steps = (limit - start) / delta
        require(math.isfinite(steps), f"the range from {start} to {limit} by {delta} has no length")
        return max(math.ceil(steps), 0)
    stop, begin, scale = exact.aligned(limit, start)
    step = exact.ratio_of(delta)
    if step.is_rounded:
        raise NotKnown
    span, stride = (stop - begin) * step.denominator, step.numerator * scale
    if _dims.at_most(stride, 0):
        span, stride = -span, -stride
    return _dims.maximum(_dims.ceil_div(span, stride), 0)


@shape_rule("Range")
def range_shape(start: TensorType, limit: TensorType, delta: TensorType) -> TensorType:
    inputs = {"start": start, "limit": limit, "delta": delta}
    for name, x in inputs.items():
        is_single = all(size == 1 for size in x.shape or () if isinstance(size, int))
        require(is_single and (x.rank or 0) <= 1, f"{name} must be a scalar")
    known = [x.values[0] for x in inputs.values() if x.values]
    with suppress(NotKnown):
        if len(known) == len(inputs):
            return shaped(or_fresh(_range_length(*known)))
    return shaped(_dims.unknown())


@kernel("Range")
def range_(start: Array, limit: Array, delta: Array, *, stash_type: int = _FLOAT.code) -> Array:
    numbers = [(float if is_float(start) else int)(x.item()) for x in (start, limit, delta)]
    is_half = is_float(start) and start.itemsize == 2
    working = element_type(stash_type, "stash_type").dtype if is_half else start.dtype
    length = _range_length(*numbers)
    assert isinstance(length, int)
    steps = np.arange(length).astype(working, copy=False)
    steps *= delta.astype(working).reshape(())
    steps += start.astype(working).reshape(())
    return cast_like(steps, start)


@value_rule("Range")
def range_values(start: Array, limit: Array, delta: Array) -> Array:
    first, step = start.item(), delta.item()
    length = _range_length(first, limit.item(), step)
    if isinstance(length, Expr):
        raise NotKnown
    return np.array([exact.add(first, exact.multiply(i, step)) for i in range(length)], object)


@function_body("Range")
def range_body(
    op: Rewriter, start: Value, limit: Value, delta: Value, *, stash_type: int = _FLOAT.code
) -> Value:
    first, stop, step = (cast_to(op, x, "double") for x in (start, limit, delta))
    span = (
        op.Sub(stop, first)
        if has_kind(start, "float")
        else cast_to(op, op.Sub(limit, start), "double")
    )
    length = cast_to(op, op.Max(op.Ceil(op.Div(span, step)), np.float64(0)), "int64")
    if start.element is None and op.graph.opset_of("") < 15:
        return _by_repeated_addition(op, start, delta, length)
    ones = op.ConstantOfShape(op.Reshape(length, [1]), value=arrays.from_array(np.ones(1, bool)))
    indices = op.Squeeze(op.NonZero(ones), [0])
    offset, stride = start, delta
    if type_name(start) in _HALF_FLOATS:
        offset, stride = op.Cast(start, to=stash_type), op.Cast(delta, to=stash_type)
    return cast_back(op, op.Add(op.Mul(cast_back(op, indices, offset), stride), offset), start)


def _by_repeated_addition(op: Rewriter, start: Value, delta: Value, length: Value) -> Value:
    """Needs no cast to the inputs' type, which only CastLike can make without knowing it."""

    def step(op: Builder, _index: Value, going: Value, current: Value) -> tuple[Value, ...]:
        return going, op.Add(current, delta), current

    body = op.subgraph("step", step, [*LOOP_COUNTERS, UNKNOWN])
    return cast(Value, op.call("Loop", length, np.True_, start, body=body, outputs=2)[1])


@downgrade("Range", below=27)
def stash_explicitly(op: Rewriter, *inputs: Value, stash_type: int) -> Value:
    if type_name(inputs[0]) not in _HALF_FLOATS:
        return op.same(*inputs, stash_type=None)
    stashed = (op.Cast(x, to=stash_type) for x in inputs)
    return cast_back(op, op.same(*stashed, stash_type=None), inputs[0])


@shape_rule("Identity")
@value_rule("Identity")
@kernel("Identity")
def identity(x: Array | Type) -> Array | Type:
    return x


@downgrade("Identity", below=14)
@downgrade("Identity", below=16)
def bypass(op: Rewriter, x: Value) -> Value | None:
    """Older versions pass on only tensors."""
    return None if isinstance(x.type, TensorType) or op.node.output.is_output else x


same_meaning("Identity", at=[13, 19, 21, 23, 24, 25])
