"""Reshape. In its target, -1 is what is left over, and 0 copies the input's size at that axis."""

import math

from zonnx import _dims
from zonnx._dims import Dim, Expr
from zonnx._graph.types import Shape, TensorType
from zonnx._graph.value import Value
from zonnx._messages import TensorProto
from zonnx.ops._arrays import Array
from zonnx.ops._families._axes import entries_of, is_vague, or_fresh
from zonnx.ops._registry import (
    Trait,
    became_input,
    downgrade,
    kernel,
    same_meaning,
    shape_rule,
    trait,
    value_rule,
)
from zonnx.ops._rewrite import Rewriter, known_values
from zonnx.ops._shapes import require

trait(Trait.VIEW, "Reshape")


@shape_rule("Reshape")
def reshape_shape(x: TensorType, shape: TensorType | None, *, allowzero: int = 0) -> TensorType:
    target = () if shape is None else entries_of(shape, "shape")
    require(all(t >= -1 for t in target if isinstance(t, int)), "shape has a size below -1")
    require(target.count(-1) <= 1, "shape has more than one -1")
    require(not (allowzero and 0 in target and -1 in target), "with allowzero, shape has 0 and -1")
    sizes = [_plain_size(x.shape, target, axis, allowzero) for axis in range(len(target))]
    if x.shape is not None:
        _settle_by_count(sizes, x.shape, target)
    dims = tuple(_dims.unknown() if size is None else size for size in sizes)
    if x.shape is not None and isinstance(count := x.size, int):
        wanted = math.prod(dims)
        fits = isinstance(wanted, Expr) or wanted == count
        require(fits, f"{count} elements do not fit the shape {list(target)}")
    return x.with_shape(dims)


def _plain_size(source: Shape | None, target: Shape, axis: int, allowzero: int) -> Dim | None:
    """The size that an entry stands for; None if the number of elements may tell it better."""
    entry = target[axis]
    if isinstance(entry, int):
        if entry != 0 or allowzero:
            return None if entry == -1 else entry
        if source is None:
            return _dims.unknown()
        require(axis < len(source), f"shape has a 0 at {axis}, where the input has no axis to copy")
        return source[axis]
    # Beside a -1 nothing else is negative.
    if -1 in target or _dims.at_most(0, entry):
        size = _size_unless_negative(source, target, axis, allowzero)
        return None if size is None else or_fresh(size)
    if source is None or entry.bounds[1] <= 0 or not _is_factor(source, entry):
        return None
    size = _size_unless_negative(source, target, axis, allowzero)
    assert size is not None
    # An entry that comes out as -1 gives some other size. The engine may know that it cannot.
    return or_fresh(size - _dims.minimum(_without_sizes(source, entry), 0) * _dims.unknown())


def _size_unless_negative(
    source: Shape | None, target: Shape, axis: int, allowzero: int
) -> Dim | None:
    entry = target[axis]
    if allowzero:
        return entry
    if source is None:
        return _dims.otherwise(entry, _dims.unknown())
    size = _actual_size(source, axis, entry)
    if size != entry and (_is_factor(source, entry) or _vanishes_with(source, entry)):
        return size if _copy_may_fit(source, target, axis) else entry
    return size if size == entry or is_vague(*source) else None


def _is_factor(source: Shape, entry: Dim) -> bool:
    return _dims.divide_exactly(math.prod(source), entry) is not None


def _without_sizes(source: Shape, entry: Dim) -> Dim:
    """The factor of `entry` that may be negative, as none of the input's sizes is."""
    for size in source:
        if isinstance(size, Expr) and (rest := _dims.divide_exactly(entry, size)) is not None:
            entry = rest
    return entry


def _actual_size(source: Shape, axis: int, entry: Dim) -> Dim:
    """A computed entry that comes out as 0 copies a size too."""
    return _dims.otherwise(entry, source[axis]) if axis < len(source) else entry


def _vanishes_with(source: Shape, entry: Dim) -> bool:
    """Whether the input is empty when `entry` is 0, as one of size `min(n, 512)` is for `n`."""
    if not isinstance(entry, Expr) or entry.name is None:
        return False
    try:
        return _dims.substitute(math.prod(source), {entry: 0}) == 0
    except ZeroDivisionError:
        return False


def _copy_may_fit(source: Shape, target: Shape, axis: int) -> bool:
    """Whether an empty input can be reshaped when the entry is 0 and copies a size that is not.

    That takes a -1, or another size that is 0 at the same time.
    """
    copied = _dims.zero_factors(source[axis])
    others = (_actual_size(source, i, entry) for i, entry in enumerate(target) if i != axis)
    return -1 in target or any(
        size == 0 or not _dims.at_most(0, size) or set(_dims.zero_factors(size)) - set(copied)
        for size in others
    )


def _settle_by_count(sizes: list[Dim | None], source: Shape, target: Shape) -> None:
    """Fills in the open sizes that follow from the input's."""

    def others() -> Dim:
        return math.prod(size for size in sizes if size is not None)

    count = math.prod(source)
    if sizes.count(None) == 1 and -1 not in target and _dims.differ(others(), 0):
        sizes[sizes.index(None)] = count // others()
    for axis, entry in enumerate(target):
        never_negative = entry != -1 and (-1 in target or _dims.at_most(0, entry))
        if sizes[axis] is None and never_negative:
            sizes[axis] = or_fresh(_actual_size(source, axis, entry))
    if -1 in target:
        require(others() != 0, "the -1 in shape could be any size, since another one is 0")
        sizes[target.index(-1)] = count // others()


@value_rule("Reshape")
@kernel("Reshape")
def reshape(x: Array, shape: Array | None, *, allowzero: int = 0) -> Array:
    target = [] if shape is None else shape.ravel().tolist()
    if 0 in target and not allowzero:
        target = [x.shape[axis] if size == 0 else size for axis, size in enumerate(target)]
    if min(target, default=0) < -1:
        raise ValueError("shape has a size below -1")
    return x.reshape(target)


@downgrade("Reshape", below=14)
def do_without_allowzero(op: Rewriter, x: Value, shape: Value, *, allowzero: int) -> Value:
    target = known_values(shape)
    if not allowzero or (target is not None and _needs_no_allowzero(x.shape, target)):
        return op.same(x, shape, allowzero=None)
    fixed = [size if isinstance(size, int) and size > 0 else -1 for size in target or ()]
    if fixed.count(-1) == 1:
        return op.same(x, fixed, allowzero=None)
    # Give the input a 0 wherever the target has one, so that copying it is right.
    # onnx's inference passes sizes through any Cast unchanged, but not through Not.
    is_zero = op.Not(op.Cast(shape, to=TensorProto.BOOL))
    ones_and_zeros = op.Cast(op.Not(is_zero), to=TensorProto.INT64)
    return op.same(op.Expand(op.Reshape(x, [-1]), ones_and_zeros), shape, allowzero=None)


def _needs_no_allowzero(source: Shape | None, target: Shape) -> bool:
    # With allowzero, a target that has a -1 may not have a 0.
    return -1 in target or all(
        _dims.differ(entry, 0)
        or (axis < len(source or ()) and _actual_size(source or (), axis, entry) == entry)
        for axis, entry in enumerate(target)
    )


became_input("Reshape", at=5, shape=1)
same_meaning("Reshape", at=[13, 19, 21, 23, 24, 25])
