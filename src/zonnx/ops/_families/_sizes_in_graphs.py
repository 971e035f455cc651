"""Sizes for function bodies: plain numbers where inference knows them, and nodes otherwise."""

from typing import TypeAlias

from zonnx._graph.builder import Builder
from zonnx._graph.value import Value

Size: TypeAlias = int | Value
"""A number, or an int64 scalar."""


def size_of(op: Builder, x: Value, axis: int) -> Size:
    if x.shape is not None and isinstance(size := x.shape[axis], int):
        return size
    return op.Gather(op.Shape(x), axis)


def plus(op: Builder, left: Size, right: Size) -> Size:
    if isinstance(left, int) and isinstance(right, int):
        return left + right
    return left if right == 0 else op.Add(left, right)


def minus(op: Builder, left: Size, right: Size) -> Size:
    return plus(op, left, -right) if isinstance(right, int) else op.Sub(left, right)


def times(op: Builder, left: Size, right: Size) -> Size:
    if isinstance(left, int) and isinstance(right, int):
        return left * right
    return left if right == 1 else op.Mul(left, right)


def over(op: Builder, left: Size, right: Size) -> Size:
    if isinstance(left, int) and isinstance(right, int) and right:
        return left // right
    return left if right == 1 else op.Div(left, right)


def vector(op: Builder, *sizes: Size) -> Value:
    if all(isinstance(size, int) for size in sizes):
        return op.constant(list(sizes))
    parts = [op.constant([s]) if isinstance(s, int) else op.Unsqueeze(s, [0]) for s in sizes]
    return op.Concat(*parts, axis=0) if len(parts) > 1 else parts[0]


def repeated(op: Builder, x: Value, axis: int, count: Size, length: Size) -> Value:
    """The first `length` entries along `axis`, after each is repeated `count` times in place."""
    return x if count == 1 else op.Gather(x, op.Div(op.Range(0, length, 1), count), axis=axis)
