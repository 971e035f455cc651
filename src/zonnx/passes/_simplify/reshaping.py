"""Giving a tensor another shape without computing that shape at run time."""

import math

from zonnx import _dims
from zonnx._dims import Dim
from zonnx._graph.node import Node
from zonnx._graph.types import Shape
from zonnx._graph.value import Value
from zonnx.ops._rewrite import known_values
from zonnx.passes._editor import Editor
from zonnx.passes._facts import is_a


def constant_target(source: Shape | None, shape: Shape, *, nonzero: Dim) -> list[int] | None:
    """A Reshape target for `shape`, with 0 for a size that is copied and -1 for one other.

    A -1 fails on an empty input if another size is 0. So a size beside it that may be 0 must be a
    factor of `nonzero`, for which the reshaping would have failed already.
    """
    target = []
    for axis, size in enumerate(shape):
        if isinstance(size, int) and size > 0:
            target.append(size)
        else:
            target.append(0 if source and source[axis : axis + 1] == (size,) else -1)
    if -1 not in target:
        return target
    others = [size for size, entry in zip(shape, target, strict=True) if entry != -1]
    settled = all(_is_never_zero(size, nonzero) for size in others)
    return target if target.count(-1) == 1 and settled else None


def nonzero_product(node: Node) -> Dim:
    """What a Reshape divides by to work out its -1, which is therefore never 0. Otherwise 1."""
    target = known_values(node.inputs[1]) if is_a(node, "Reshape") else None
    if target is None or -1 not in target or node.output.shape is None:
        return 1
    sizes = zip(node.output.shape, target, strict=True)
    return math.prod(size for size, entry in sizes if entry != -1)


def _is_never_zero(size: Dim, nonzero: Dim) -> bool:
    return _dims.differ(size, 0) or _dims.divide_exactly(nonzero, size) is not None


def view(op: Editor, x: Value, shape: Shape, *, nonzero: Dim = 1) -> Value | None:
    """`x` in this shape, by one node with constant arguments or by none."""
    if x.shape == shape:
        return x
    if x.shape is not None:
        if axes := _extra_ones(shape, x.shape):
            return op.Unsqueeze(x, axes)
        if axes := _extra_ones(x.shape, shape):
            return op.Squeeze(x, axes)
    target = constant_target(x.shape, shape, nonzero=nonzero)
    return None if target is None else op.Reshape(x, target)


def _extra_ones(longer: Shape, shorter: Shape) -> list[int] | None:
    extra: list[int] = []
    for axis, size in enumerate(longer):
        place = axis - len(extra)
        if shorter[place : place + 1] != (size,):
            extra.append(axis)
    fits = len(longer) - len(extra) == len(shorter) and all(longer[axis] == 1 for axis in extra)
    return extra if fits else None
