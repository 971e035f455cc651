"""Comparisons, Boolean and bitwise operators, Where, and the tests for NaN and infinity."""

from functools import reduce

import numpy as np

from zonnx import _dims
from zonnx._graph.types import TensorType
from zonnx._graph.value import Value
from zonnx.ops._arrays import Array, finite_range, widened
from zonnx.ops._families import _exact as exact
from zonnx.ops._families._axes import LONGEST_LISTED, positions_along
from zonnx.ops._families._broadcasting import binary_operator, broadcast_inputs
from zonnx.ops._families._sizes_in_graphs import Size, size_of, times
from zonnx.ops._families._subgraphs import LOOP_COUNTERS
from zonnx.ops._families._wider_types import (
    SHORT_INTEGERS,
    at_least_float32,
    cast_back,
    cast_to,
    gained_types,
    has_kind,
)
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
from zonnx.ops._rewrite import NotExpressible, Rewriter, known_shape
from zonnx.ops._shapes import require_one_of, same_as_input

_FLOAT8 = dict.fromkeys(("float8e4m3fn", "float8e4m3fnuz", "float8e5m2", "float8e5m2fnuz"), "float")
_COMPARISONS = "Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"
_CONNECTIVES = "And", "Or", "Xor", "BitwiseAnd", "BitwiseOr", "BitwiseXor"
_SHIFTS = {"LEFT": np.left_shift, "RIGHT": np.right_shift}

binary_operator("Equal", np.equal)
binary_operator("Less", np.less)
binary_operator("Greater", np.greater)
binary_operator("And", np.logical_and)
binary_operator("Or", np.logical_or)
binary_operator("Xor", np.logical_xor)

shape_rule("LessOrEqual", "GreaterOrEqual", "Where")(broadcast_inputs)
shape_rule("BitwiseAnd", "BitwiseOr", "BitwiseXor")(broadcast_inputs)
shape_rule("Not", "BitwiseNot", "IsNaN", "IsInf")(same_as_input)

kernel("LessOrEqual")(lambda a, b: a <= b)
kernel("GreaterOrEqual")(lambda a, b: a >= b)
kernel("Not", "BitwiseNot")(lambda x: ~x)
kernel("Where")(lambda condition, a, b: np.where(condition, a, b))
kernel("BitwiseAnd")(lambda a, b: a & b)
kernel("BitwiseOr")(lambda a, b: a | b)
kernel("BitwiseXor")(lambda a, b: a ^ b)
kernel("IsNaN")(lambda x: np.isnan(x))

value_rule("Equal", since=7)(exact.each(exact.equal))
value_rule("Less", since=7)(exact.each(exact.less))
value_rule("Greater", since=7)(exact.each(lambda a, b: exact.less(b, a)))
value_rule("LessOrEqual")(exact.each(lambda a, b: exact.logical_not(exact.less(b, a))))
value_rule("GreaterOrEqual")(exact.each(lambda a, b: exact.logical_not(exact.less(a, b))))
value_rule("And", since=7)(exact.each(_dims.minimum))
value_rule("Or", since=7)(exact.each(_dims.maximum))
value_rule("Xor", since=7)(exact.each(lambda a, b: exact.logical_not(exact.equal(a, b))))
value_rule("Not")(exact.each(exact.logical_not, 1))
value_rule("Where")(exact.each(exact.select, 3))

same_meaning("Equal", at=[13, 19])
same_meaning("Less", "Greater", "IsNaN", at=[13])
gained_types(
    "Less", "Greater", at=9, **dict.fromkeys((*SHORT_INTEGERS, "int32", "uint32"), "double")
)
gained_types("LessOrEqual", "GreaterOrEqual", "Where", at=16, bfloat16="float")
gained_types("IsNaN", at=20, **_FLOAT8)
gained_types("IsInf", at=20, float16="float", bfloat16="float", **_FLOAT8)

trait(Trait.BROADCASTS, *_COMPARISONS, *_CONNECTIVES, "BitShift", "Where")
trait(Trait.ELEMENTWISE, "Not", "BitwiseNot", "IsNaN", "IsInf")
trait(Trait.COMMUTATIVE, "Equal", *_CONNECTIVES)
trait(Trait.SELF_INVERSE, "Not", "BitwiseNot")
trait(Trait.STEP, *_COMPARISONS, "IsNaN", "IsInf")
trait(Trait.MOVES, "Where")


@function_body("LessOrEqual")
def less_or_equal_body(op: Rewriter, a: Value, b: Value) -> Value:
    return op.Or(op.Less(a, b), op.Equal(a, b))


@function_body("GreaterOrEqual")
def greater_or_equal_body(op: Rewriter, a: Value, b: Value) -> Value:
    return op.Or(op.Greater(a, b), op.Equal(a, b))


@downgrade("Equal", below=11)
def compare_other_types(op: Rewriter, a: Value, b: Value) -> Value | None:
    if has_kind(a, "float"):
        return op.Not(reduce(op.Or, [op.Less(a, b), op.Greater(a, b), op.IsNaN(a), op.IsNaN(b)]))
    if has_kind(a, "uint") or (a.element and a.element.type_string in SHORT_INTEGERS):
        return op.same(cast_to(op, a, "int64"), cast_to(op, b, "int64"))
    return None


@downgrade("IsNaN", below=9)
def neither_below_nor_above(op: Rewriter, x: Value) -> Value:
    return op.Not(op.Or(op.Less(x, op.constant(1, x)), op.Greater(x, op.constant(0, x))))


@downgrade("Where", below=9)
def gather_from_both(op: Rewriter, condition: Value, a: Value, b: Value) -> Value:
    """It blends positions, since blending the values would spread a NaN or an infinity."""
    in_b, count = _positions(op, b, 0)
    in_a, _ = _positions(op, a, count)
    chosen = op.Add(in_b, op.Mul(cast_to(op, condition, "int64"), op.Sub(in_a, in_b)))
    return op.Gather(op.Concat(op.Reshape(b, [-1]), op.Reshape(a, [-1]), axis=0), chosen)


def _positions(op: Rewriter, x: Value, first: Size) -> tuple[Value, Size]:
    """The elements' numbers in row-major order from `first`, in the shape of `x`; and how many."""
    rank = len(known_shape(x))
    positions = op.constant(first) if isinstance(first, int) else first
    stride: Size = 1
    for axis in reversed(range(rank)):
        steps = op.Mul(_count_along(op, x, axis), stride)
        positions = op.Add(positions, op.Reshape(steps, [-1] + [1] * (rank - 1 - axis)))
        stride = times(op, stride, size_of(op, x, axis))
    return positions, stride


def _count_along(op: Rewriter, x: Value, axis: int) -> Value:
    """In these opsets, only a Loop can count to a size that is not fixed."""
    if isinstance(size := size_of(op, x, axis), int) and size <= LONGEST_LISTED:
        return positions_along(op, x, axis)
    body = op.subgraph("count", lambda op, i, go_on: (go_on, i), LOOP_COUNTERS)
    return op.Loop(size, np.True_, body=body)


@downgrade("IsNaN", below=9)
def is_unordered(op: Rewriter, x: Value) -> Value:
    return op.Not(op.Or(op.Less(x, op.constant(1, like=x)), op.Greater(x, op.constant(0, like=x))))


@kernel("IsInf")
def is_inf(x: Array, *, detect_negative: int, detect_positive: int) -> Array:
    wide = widened(x)
    if detect_negative and detect_positive:
        return np.isinf(wide)
    if detect_negative or detect_positive:
        return np.equal(wide, np.inf if detect_positive else -np.inf)
    return np.zeros(x.shape, bool)


@downgrade("IsInf", below=10)
def is_beyond_finite(
    op: Rewriter, x: Value, *, detect_negative: int, detect_positive: int
) -> Value:
    wide = at_least_float32(op, x)
    assert wide.element is not None
    lowest, highest = finite_range(wide.element.dtype)
    below = op.Less(wide, op.constant(lowest if detect_negative else -np.inf, like=wide))
    above = op.Greater(wide, op.constant(highest if detect_positive else np.inf, like=wide))
    return op.Or(below, above)


@downgrade("BitwiseNot", below=18)
def subtract_from_all_ones(op: Rewriter, x: Value) -> Value:
    return op.Sub(op.constant(-1, like=x), x)


@shape_rule("BitShift")
def bit_shift_shape(x: TensorType, y: TensorType, *, direction: str) -> TensorType:
    require_one_of("direction", direction, _SHIFTS)
    return broadcast_inputs(x, y)


@kernel("BitShift")
def bit_shift(x: Array, y: Array, *, direction: str) -> Array:
    require_one_of("direction", direction, _SHIFTS)
    # NumPy, like the standard, shifts every bit out for an amount that is negative or too large.
    return _SHIFTS[direction](x, y)


@downgrade("BitShift", below=28)
def define_long_shifts(op: Rewriter, x: Value, y: Value) -> Value | None:
    """Before version 28, shifting by the type's width or more has no stated result."""
    if x.element is None or x.element.kind != "uint":
        raise NotExpressible("its inputs are not known to be unsigned")
    amounts = y.array
    if amounts is not None and np.all(amounts < x.element.bits):
        return None
    in_range = cast_back(op, op.Less(y, op.constant(x.element.bits, like=y)), x)
    return op.Mul(op.same(x, op.Mul(y, in_range)), in_range)
