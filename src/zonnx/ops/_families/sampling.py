"""GridSample, AffineGrid and DeformConv: reading an image at points that are computed."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from zonnx import _dims
from zonnx._graph.types import Shape, TensorType
from zonnx._graph.value import Value
from zonnx._messages import TensorProto
from zonnx.ops._arrays import Array, cast_like, widened
from zonnx.ops._families._interpolation import (
    Taps,
    as_indices,
    as_inexact,
    clamped,
    cubic_taps,
    linear_taps,
    sample,
    saturated,
    zero_outside,
)
from zonnx.ops._families._sizes_in_graphs import vector
from zonnx.ops._families._wider_types import at_least_float32, cast_back, has_kind
from zonnx.ops._families._windows import slides, split_image, tiles
from zonnx.ops._families.convolution import TILE, add_bias, conv_cost, conv_shape
from zonnx.ops._lanes import first_axes
from zonnx.ops._registry import (
    Trait,
    batch_rule,
    cost,
    downgrade,
    function_body,
    kernel,
    same_meaning,
    shape_rule,
    trait,
    upgrade,
)
from zonnx.ops._rewrite import NotExpressible, Rewriter
from zonnx.ops._shapes import (
    dims_of_rank,
    require,
    require_one_of,
    shaped,
    unify,
    unknown_dims,
)

same_meaning("GridSample", "DeformConv", at=[22])

_CUBIC_COEFFICIENT = -0.75

trait(Trait.STEP, "GridSample")
trait(Trait.WIDE_ACCUMULATION, "DeformConv")


@shape_rule("GridSample")
def grid_sample_shape(x: TensorType, grid: TensorType, *, version: int) -> TensorType:
    rank = 4 if version < 20 else len(grid.dims if x.shape is None else x.shape)
    batch, channels, sizes = split_image(dims_of_rank(x, rank, "X"))
    grids, *points, coordinates = dims_of_rank(grid, rank, "grid")
    unify(coordinates, len(sizes), "the grid's last size and the number of spatial axes")
    return shaped(unify(batch, grids, "the batch sizes of X and grid"), channels, *points)


@kernel("GridSample")
def grid_sample(
    x: Array, grid: Array, *, mode: str, padding_mode: str, align_corners: int
) -> Array:
    mode = mode.removeprefix("bi")
    require_one_of("mode", mode, ("nearest", "linear", "cubic"))
    require_one_of("padding_mode", padding_mode, ("zeros", "border", "reflection"))
    unify(len(x), len(grid), "the batch sizes of X and grid")
    result = np.empty((*x.shape[:2], *grid.shape[1:-1]), x.dtype)
    for item, field in enumerate(widened(grid)):
        axes = [
            _grid_taps(coordinates, size, mode, padding_mode, align_corners)
            for coordinates, size in zip(np.moveaxis(field, -1, 0)[::-1], x.shape[2:], strict=True)
        ]
        if mode == "nearest":
            result[item] = x[item][:, *(taps.indices[0] for taps in axes)]
            outside = math.prod(taps.weights[0] for taps in axes) == 0
            result[item][:, outside] = "" if x.dtype == object else 0
        else:
            result[item] = saturated(sample(as_inexact(x[item]), axes), x.dtype)
    return result


def _grid_taps(coordinates: Array, size: int, mode: str, padding: str, align_corners: int) -> Taps:
    low, width = (0, size - 1) if align_corners else (-0.5, size)
    points = (coordinates + 1) / 2 * width + low
    if padding == "reflection":
        points = _reflected(points, low, width)
    elif padding == "border":
        # Past this, every tap reads the edge anyway.
        points = np.clip(points, -2, size + 1)
    if mode == "nearest":
        taps = Taps(as_indices(np.rint(points))[None], np.ones_like(points)[None])
    else:
        taps = linear_taps(points) if mode == "linear" else cubic_taps(points, _CUBIC_COEFFICIENT)
    if padding == "reflection":
        taps = Taps(as_indices(_reflected(taps.indices, low, width)), taps.weights)
    return (zero_outside if padding == "zeros" else clamped)(taps, size)


def _reflected(points: Array, low: float, width: int) -> Array:
    if not width:
        return np.zeros_like(points)
    folded = low + width - np.abs((points - low) % (2 * width) - width)
    return np.where((points < low) | (points > low + width), folded, points)


@upgrade("GridSample", to=20)
def name_mode_for_any_rank(op: Rewriter, x: Value, grid: Value, *, mode: str) -> Value:
    return op.same(x, grid, mode=mode.removeprefix("bi"))


@downgrade("GridSample", below=20)
def name_mode_for_images(op: Rewriter, x: Value, grid: Value, *, mode: str) -> Value:
    if 4 not in (x.rank, grid.rank):
        raise NotExpressible(f"{x.name!r} is not known to have rank 4")
    return op.same(x, grid, mode={"linear": "bilinear", "cubic": "bicubic"}.get(mode, mode))


@downgrade("GridSample", below=16)
def gather_neighbours(
    op: Rewriter, x: Value, grid: Value, *, mode: str, padding_mode: str, align_corners: int
) -> Value:
    if mode not in ("nearest", "bilinear") or padding_mode not in ("zeros", "border"):
        raise NotExpressible(f"its mode is {mode!r}, with {padding_mode!r} padding")
    if not has_kind(x, "float"):
        raise NotExpressible(f"{x.name!r} is not known to hold floats")
    shape, field = op.Shape(x), at_least_float32(op, grid)
    height, width = op.Gather(shape, 2), op.Gather(shape, 3)
    rows, columns = (
        _tap_nodes(op, op.Gather(field, index, axis=3), size, mode, padding_mode, align_corners)
        for index, size in ((1, height), (0, width))
    )
    # Sizes are spelled out, since -1 has no meaning in an empty tensor.
    pixels = op.Reshape(x, vector(op, 0, 0, op.Mul(height, width)))
    planes, points = op.Slice(shape, [0], [2]), op.Slice(op.Shape(grid), [1], [3])
    each_channel = op.Concat(planes, [1], axis=0)

    def in_a_row(value: Value) -> Value:
        return op.Unsqueeze(op.Flatten(value), [1])

    terms = []
    for row, column in itertools.product(rows, columns):
        places = op.Expand(in_a_row(op.Add(op.Mul(row.place, width), column.place)), each_channel)
        found = op.GatherElements(pixels, places, axis=2)
        if row.weight and column.weight:
            found = op.Mul(found, cast_back(op, in_a_row(op.Mul(row.weight, column.weight)), x))
        if row.is_inside and column.is_inside:
            # A weight of zero would not hide an infinity or a NaN at the edge.
            is_inside = in_a_row(op.And(row.is_inside, column.is_inside))
            found = op.Where(is_inside, found, op.constant(0, like=x))
        terms.append(found)
    return op.Reshape(op.Sum(*terms), op.Concat(planes, points, axis=0), allowzero=1)


class _Tap(NamedTuple):
    place: Value
    weight: Value | None
    """None for the only tap."""
    is_inside: Value | None
    """None if a place outside reads the border."""


def _tap_nodes(
    op: Rewriter, coordinates: Value, size: Value, mode: str, padding: str, align_corners: int
) -> list[_Tap]:
    """`_grid_taps` as nodes."""
    zero, half, one = (op.constant(number, like=coordinates) for number in (0, 0.5, 1))
    length = cast_back(op, size, coordinates)
    last = op.Sub(length, one)
    points = op.Mul(op.Mul(op.Add(coordinates, one), half), last if align_corners else length)
    points = points if align_corners else op.Sub(points, half)
    if padding == "border":
        # Past this every tap reads the edge anyway, and an infinite point has no fraction.
        points = op.Min(op.Max(points, op.constant(-0.5, like=points)), op.Add(last, half))
    if mode == "nearest":
        taps: list[tuple[Value, Value | None]] = [(op.Round(points), None)]
    else:
        below = op.Floor(points)
        fraction = op.Sub(points, below)
        taps = [(below, op.Sub(one, fraction)), (op.Add(below, one), fraction)]
    made = []
    for place, weight in taps:
        # Max would let NaN through, which is no index.
        inside = op.Min(op.Where(op.Greater(place, zero), place, zero), last)
        is_inside = op.Equal(inside, place) if padding == "zeros" else None
        made.append(_Tap(op.Cast(inside, to=TensorProto.INT64), weight, is_inside))
    return made


@shape_rule("AffineGrid")
def affine_grid_shape(theta: TensorType, size: TensorType) -> TensorType:
    batch, rows, columns = dims_of_rank(theta, 3, "theta")
    rank = unify(rows, columns - 1, "theta's rows and its columns less one")
    rank = unify(rank, dims_of_rank(size, 1, "size")[0] - 2, "the ranks in theta and size")
    require(rank in (2, 3) or not isinstance(rank, int), "the grid must have 2 or 3 dimensions")
    items, _, *sizes = size.values or unknown_dims(rank + 2)
    require(all(_dims.bounds(side)[1] >= 0 for side in sizes), "size has a negative item")
    return shaped(unify(batch, items, "the batch sizes of theta and size"), *sizes, rank)


@kernel("AffineGrid")
def affine_grid(theta: Array, size: Array, *, align_corners: int) -> Array:
    matrices, sizes = widened(theta), size[2:].tolist()
    sides = [
        np.linspace(-1, 1, n) if align_corners else (2 * np.arange(n) + 1) / n - 1 for n in sizes
    ]
    points = np.stack([*np.meshgrid(*sides, indexing="ij")[::-1], np.ones(sizes)], -1)
    moved = points.reshape(-1, len(sizes) + 1).astype(matrices.dtype) @ matrices.mT
    return cast_like(moved.reshape(len(theta), *sizes, len(sizes)), theta)


@function_body("AffineGrid")
def affine_grid_body(op: Rewriter, theta: Value, size: Value, *, align_corners: Any) -> Value:
    """Serves any rank without a branch, by taking the points' flat indices apart."""
    sizes = op.Slice(size, [2], [5])
    # Innermost axis first, as in a grid. A further axis of size 1 makes a 2-D grid a 3-D one.
    innermost = op.Slice(op.Concat([1], sizes, axis=0), [-1], [-4], [0], [-1])
    width, height = op.Slice(innermost, [0], [1]), op.Slice(innermost, [1], [2])
    periods = op.Concat([1], width, op.Mul(width, height), axis=0)
    flat = op.Unsqueeze(op.Range(0, op.ReduceProd(sizes, keepdims=0), 1), [1])
    real = TensorProto.DOUBLE if theta.element and theta.element.bits == 64 else TensorProto.FLOAT
    places = op.Cast(op.Mod(op.Div(flat, periods), innermost), to=real)
    aligned = op.Cast(op.Cast(op.constant(align_corners), to=TensorProto.BOOL), to=real)
    one = op.constant(1, like=places)
    steps = op.Max(op.Sub(op.Cast(innermost, to=real), aligned), one)
    points = op.Sub(op.Div(op.Add(op.Add(places, places), op.Sub(one, aligned)), steps), one)
    rank = op.Shape(sizes)
    homogeneous = op.Pad(op.Slice(points, [0], rank, [1]), [0, 0, 0, 1], one)
    moved = op.MatMul(homogeneous, op.Transpose(op.Cast(theta, to=real), perm=[0, 2, 1]))
    shape = op.Concat(op.Slice(size, [0], [1]), sizes, rank, axis=0)
    return op.CastLike(op.Reshape(moved, shape), theta)


@shape_rule("DeformConv")
def deform_conv_shape(
    x: TensorType,
    w: TensorType,
    offset: TensorType,
    bias: TensorType | None,
    mask: TensorType | None,
    *,
    offset_group: int,
    **window: Any,
) -> TensorType:
    require(offset_group >= 1, f"offset_group must be positive, not {offset_group}")
    if x.shape is None and offset.shape is not None:
        x = x.with_shape(unknown_dims(len(offset.shape)))
    result: Shape = conv_shape(x, w, bias, **window).dims
    taps = offset_group * math.prod(dims_of_rank(w, len(result), "W")[2:])
    for name, field, depth in ("offset", offset, taps * len(result[2:])), ("mask", mask, taps):
        if field is not None:
            pairs = zip(
                (result[0], depth, *result[2:]), dims_of_rank(field, len(result), name), strict=True
            )
            batch, _, *stops = (
                unify(*pair, f"the sizes of {name} and those due") for pair in pairs
            )
            result = (batch, result[1], *stops)
    return shaped(*result)


cost("DeformConv")(conv_cost)


@kernel("DeformConv")
def deform_conv(
    x: Array,
    w: Array,
    offset: Array,
    bias: Array | None,
    mask: Array | None,
    *,
    group: int,
    offset_group: int,
    kernel_shape: Sequence[int] | None,
    **window: Any,
) -> Array:
    (batch, channels, *sizes), maps = x.shape, len(w)
    axes = slides(sizes, w.shape[2:], **window)
    stops = [a.stops for a in axes]
    rank, taps, count = len(axes), math.prod(w.shape[2:]), math.prod(stops)
    images = widened(x).reshape(batch, offset_group, channels // offset_group, *sizes)
    shifts = widened(offset).reshape(batch, offset_group, taps, rank, count)
    gains = None if mask is None else widened(mask).reshape(batch, offset_group, 1, taps, count)
    filters = widened(w).reshape(group, maps // group, math.prod(w.shape[1:]))
    tap_places = np.indices(w.shape[2:], images.dtype).reshape(rank, taps, 1)
    stop_places = np.indices(stops, images.dtype).reshape(rank, count)
    result = np.empty((batch, group, maps // group, count), images.dtype)

    def columns_of(item: int, part: int, region: slice) -> Array:
        points = (
            tap_places[i] * a.dilation
            + stop_places[i, region] * a.stride
            - a.before
            + shifts[item, part, :, i, region]
            for i, a in enumerate(axes)
        )
        values = sample(
            images[item, part], list(map(zero_outside, map(linear_taps, points), sizes))
        )
        return values if gains is None else values * gains[item, part, ..., region]

    for item in range(batch):
        for (region,) in tiles([count], TILE // max(channels * taps, 1)):
            columns = np.stack([columns_of(item, part, region) for part in range(offset_group)])
            columns = columns.reshape(group, filters.shape[2], columns.shape[-1])
            result[item, ..., region] = filters @ columns
    return cast_like(add_bias(result.reshape(batch, maps, *stops), bias), x)


batch_rule("GridSample")(first_axes(0, 0))
batch_rule("DeformConv")(first_axes(0, None, 0, None, 0))
