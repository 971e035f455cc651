"""Giving a tensor another shape without computing that shape at run time."""

from zonnx import _dims
from zonnx._graph.node import Node
from zonnx._graph.types import Shape
from zonnx._graph.value import Value
from zonnx.passes._facts import known_elements
from zonnx.passes._rules import Editor

VIEWS = "Reshape", "Flatten", "Squeeze", "Unsqueeze"


def constant_target(source: Shape | None, shape: Shape, *, was_open: bool) -> list[int] | None:
    """A Reshape target for `shape`, with 0 for a size that is copied and -1 for one other.

    A -1 fails on an empty input if another size is 0. So beside sizes that may be 0, it is used
    only if the reshaping `was_open`: if it had a -1 already.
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
    settled = was_open or all(_dims.differ(size, 0) for size in others)
    return target if target.count(-1) == 1 and settled else None


def is_open(node: Node) -> bool:
    """Whether this is a Reshape with a -1 that it must work out from a size that may be 0."""
    target = known_elements(node.inputs[1]) if node.op_type == "Reshape" else None
    return target is not None and -1 in target and not all(_dims.differ(t, 0) for t in target)


def view(op: Editor, x: Value, shape: Shape, *, was_open: bool = False) -> Value | None:
    """`x` in this shape, by one node with constant arguments or by none."""
    if x.shape == shape:
        return x
    if x.shape is not None:
        if axes := _extra_ones(shape, x.shape):
            return op.Unsqueeze(x, axes)
        if axes := _extra_ones(x.shape, shape):
            return op.Squeeze(x, axes)
    target = constant_target(x.shape, shape, was_open=was_open)
    return None if target is None else op.Reshape(x, target)


def _extra_ones(longer: Shape, shorter: Shape) -> list[int] | None:
    extra: list[int] = []
    for axis, size in enumerate(longer):
        place = axis - len(extra)
        if shorter[place : place + 1] != (size,):
            extra.append(axis)
    fits = len(longer) - len(extra) == len(shorter) and all(longer[axis] == 1 for axis in extra)
    return extra if fits else None
