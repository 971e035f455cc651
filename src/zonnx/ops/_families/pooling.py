"""MaxPool, AveragePool, LpPool, their global forms, and MaxUnpool."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

from zonnx import _dims
from zonnx._graph.types import Shape, TensorType
from zonnx._graph.value import Value
from zonnx._storage.element_types import BY_TYPE_STRING
from zonnx.ops._arrays import Array, cast_like, is_float, widened
from zonnx.ops._families._wider_types import cast_back, cast_to, gained_types
from zonnx.ops._families._windows import (
    Slide,
    overlaps,
    slides,
    split_image,
    transposed_slides,
)
from zonnx.ops._lanes import first_axis
from zonnx.ops._registry import (
    Trait,
    batch_rule,
    downgrade,
    kernel,
    same_meaning,
    shape_rule,
    trait,
    upgrade,
)
from zonnx.ops._rewrite import NotExpressible, Rewriter, known_shape
from zonnx.ops._shapes import dims_of_rank, require, shaped, unify, unknown_dims

same_meaning("MaxPool", at=[8, 11])
gained_types("MaxPool", at=12, int8="float", uint8="float")
same_meaning("AveragePool", at=[11])
same_meaning("LpPool", "MaxUnpool", at=[11])
same_meaning("MaxUnpool", at=[22])
same_meaning("GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool", at=[22])

trait(Trait.CORRECTLY_ROUNDED, "MaxPool", "GlobalMaxPool")
trait(Trait.WIDE_ACCUMULATION, "AveragePool", "LpPool", "GlobalAveragePool", "GlobalLpPool")
trait(Trait.MOVES, "MaxUnpool")


def _image(x: TensorType, kernel_shape: Shape | None) -> Shape:
    return unknown_dims(len(kernel_shape) + 2) if x.shape is None and kernel_shape else x.dims


@shape_rule("MaxPool", "AveragePool", "LpPool")
def pool_shape(
    x: TensorType,
    *,
    kernel_shape: Shape | None,
    storage_order: int | None,
    count_include_pad: int | None,
    p: float | None,
    **window: Any,
) -> tuple[TensorType, TensorType]:
    batch, channels, sizes = split_image(_image(x, kernel_shape))
    result = shaped(batch, channels, *(a.stops for a in slides(sizes, kernel_shape, **window)))
    return result, result


def _pooled(image: Array, axes: Sequence[Slide], combine: np.ufunc, identity: Any) -> Array:
    """Pools one axis at a time and never visits padding, so a huge window costs nothing extra."""
    shrinking_first = sorted(enumerate(axes, 2), key=lambda item: item[1].stops > item[1].size)
    for index, axis in shrinking_first:
        shape = *image.shape[:index], axis.stops, *image.shape[index + 1 :]
        pooled = np.empty(shape, image.dtype)
        source, target = image.swapaxes(index, -1), pooled.swapaxes(index, -1)
        # A reduction over a short axis is much slower in NumPy than combining whole arrays.
        by_tap = axis.taps <= max(axis.stops, 4)
        runs = [(stops, pixels) for _, stops, pixels in overlaps(axis, by_tap=by_tap)]
        whole = [run for run in runs if run[0] == slice(0, axis.stops)][:2]
        if len(whole) == 2:  # Two taps that never meet the padding spare two passes.
            combine(*(source[..., pixels] for _, pixels in whole), out=target)
            runs = [run for run in runs if run not in whole]
        else:
            pooled.fill(identity)
        for stops, pixels in runs:
            if by_tap:
                combine(target[..., stops], source[..., pixels], out=target[..., stops])
            else:
                combine.reduce(source[..., pixels], -1, out=target[..., stops])
        image = pooled
    return image


@kernel("MaxPool")
def max_pool(
    x: Array, *, outputs: tuple[bool, ...], storage_order: int = 0, **window: Any
) -> Array | tuple[Array, Array]:
    axes = slides(x.shape[2:], **window)
    lowest = -np.inf if is_float(x) else np.iinfo(x.dtype).min
    maxima = cast_like(_pooled(widened(x), axes, np.maximum, lowest), x)
    return (maxima, _places_of_maxima(x, axes, storage_order)) if len(outputs) > 1 else maxima


def _places_of_maxima(x: Array, axes: Sequence[Slide], storage_order: int) -> Array:
    """The flat index of the first maximum in each window.

    Complex numbers are ordered by their real parts and then by their imaginary ones, so with minus
    the place as the latter, the largest of a window tells where it came from.
    """
    sizes = x.shape[2:]
    plane = math.prod(sizes)
    x = widened(x)
    # float32 holds every place up to 2**24.
    keys = x.astype(np.complex64 if x.itemsize <= 4 and plane <= 2**24 else np.complex128)
    keys.imag = -np.arange(plane).reshape(sizes)
    largest = _pooled(keys, axes, np.maximum, complex(-np.inf, -np.inf))
    places = np.where(np.isfinite(largest.imag), -largest.imag, 0).astype(np.int64)
    if storage_order:
        places = np.arange(plane).reshape(sizes, order="F").ravel()[places]
    planes = np.arange(len(x) * x.shape[1]).reshape(*x.shape[:2], *[1] * len(axes))
    return np.asarray(places + plane * planes)


@kernel("AveragePool")
def average_pool(x: Array, *, count_include_pad: int = 0, **window: Any) -> Array:
    axes = slides(x.shape[2:], **window)
    totals = _pooled(widened(x), axes, np.add, 0)
    counts = (_counted_taps(a, count_include_pad).astype(totals.dtype) for a in axes)
    totals /= np.maximum(reduce(np.multiply.outer, counts), 1)
    return cast_like(totals, x)


def _counted_taps(axis: Slide, with_padding: int) -> Array:
    """How many taps count at each stop. Those that `ceil_mode` pushes past the pads never do."""
    low, high = (-axis.before, axis.size + axis.after) if with_padding else (0, axis.size)
    origins = np.arange(axis.stops) * axis.stride - axis.before
    first, end = (
        np.clip(-((origins - edge) // axis.dilation), 0, axis.taps) for edge in (low, high)
    )
    return np.asarray(end - first)


@kernel("LpPool")
def lp_pool(x: Array, *, p: float, **window: Any) -> Array:
    require(p > 0, f"p must be positive, not {p}")
    axes = slides(x.shape[2:], **window)
    return cast_like(_pooled(np.abs(widened(x)) ** p, axes, np.add, 0) ** (1 / p), x)


def _without_ceil_mode(x: Value, window: dict[str, Any]) -> dict[str, Any]:
    """Changes to the attributes that put padding in the place of the last window's overhang."""
    rank = len(window["kernel_shape"])
    if not window["ceil_mode"] or window["auto_pad"].startswith("SAME"):
        return {"ceil_mode": None}
    axes = slides(unknown_dims(rank) if x.shape is None else x.shape[2:], **window)
    # This much more padding turns rounding down into rounding up, whatever the size.
    ends = [min(a.after + a.stride - 1, (a.taps - 1) * a.dilation) for a in axes]
    for index, axis in enumerate(axes):
        if isinstance(axis.size, int):
            ends[index] = max(axis.span - axis.before - axis.size, 0)
    return {"ceil_mode": None, "auto_pad": None, "pads": [*(a.before for a in axes), *ends]}


def _emptied_without_windows(
    op: Rewriter, x: Value, window: dict[str, Any], *results: Value
) -> tuple[Value, ...]:
    """The results of a pool that lost its `ceil_mode`, empty on an axis too short for any window.

    onnxruntime leaves such an axis empty only in `ceil_mode`, and otherwise applies one window.
    """
    if not window["ceil_mode"] or window["auto_pad"].startswith("SAME"):
        return results
    rank = len(window["kernel_shape"])
    axes = slides(unknown_dims(rank) if x.shape is None else x.shape[2:], **window)
    too_short = [(a.taps - 1) * a.dilation + 1 - a.before - a.after - a.stride for a in axes]
    if all(
        axis.stride == 1 or _dims.at_most(size + 1, _dims.maximum(axis.size, 1))
        for axis, size in zip(axes, too_short, strict=True)
    ):
        return results
    sizes = cast_to(op, op.Shape(x), "float")
    repeats = cast_to(op, op.Greater(sizes, op.constant([-1, -1, *too_short], sizes)), "int64")
    return tuple(op.Tile(result, repeats) if result.name else result for result in results)


def _without_dilations(dilations: Sequence[int] | None) -> dict[str, Any]:
    if any(dilation != 1 for dilation in dilations or ()):
        raise NotExpressible(f"its dilations are {list(dilations or ())}")
    return {"dilations": None}


@downgrade("MaxPool", below=10)
@downgrade("LpPool", below=18)
def pad_for_ceil_mode(
    op: Rewriter, x: Value, *, storage_order: int | None, p: int | None, **window: Any
) -> Any:
    changes = _without_dilations(window.get("dilations")) | _without_ceil_mode(x, window)
    return _emptied_without_windows(op, x, window, *op.same_outputs(x, **changes))


def _overhanging_axes(x: Value, window: dict[str, Any]) -> list[Slide]:
    """All the axes, if one may be shorter than the window, and else none.

    The standard then has no window at all, but onnxruntime applies one. Before opset 19 its
    `count_include_pad` also counts the taps beyond the pads.
    """
    if window["ceil_mode"] or window["auto_pad"].startswith("SAME"):
        return []
    rank = len(window["kernel_shape"])
    axes = slides(unknown_dims(rank) if x.shape is None else x.shape[2:], **window)
    fits = (_dims.at_most(a.taps - a.before - a.after, _dims.maximum(a.size, 1)) for a in axes)
    return axes if any(a.stride > 1 and not fit for a, fit in zip(axes, fits, strict=True)) else []


def _share_within_pads(op: Rewriter, x: Value, axes: Sequence[Slide]) -> Value:
    """Of a window's taps. It is exactly 1 at all sizes for which the standard has a result."""
    sizes = op.Cast(op.Shape(x, start=2), to=BY_TYPE_STRING["float"].code)
    if any(pads := [a.before + a.after for a in axes]):
        sizes = op.Add(sizes, op.constant(pads, sizes))
    shares = op.Div(sizes, op.constant([a.taps for a in axes], sizes))
    return cast_back(
        op, op.ReduceProd(op.Min(shares, op.constant([1] * len(axes), sizes)), keepdims=0), x
    )


@upgrade("AveragePool", to=19)
def count_the_overhang(
    op: Rewriter, x: Value, *, count_include_pad: int, **window: Any
) -> Value | None:
    axes = _overhanging_axes(x, window) if count_include_pad else []
    return op.Mul(op.same(x), _share_within_pads(op, x, axes)) if axes else None


@downgrade("AveragePool", below=19)
def leave_out_the_overhang(
    op: Rewriter, x: Value, *, count_include_pad: int, **window: Any
) -> Value:
    changes = _without_dilations(window.get("dilations"))
    if not (axes := _overhanging_axes(x, window) if count_include_pad else []):
        return op.same(x, **changes)
    if not any(a.before + a.after for a in axes):
        return op.same(x, count_include_pad=None, **changes)
    return op.Div(op.same(x, **changes), _share_within_pads(op, x, axes))


@downgrade("AveragePool", below=10)
def average_without_ceil_mode(
    op: Rewriter, x: Value, *, count_include_pad: int, **window: Any
) -> Value:
    padded, changes = x, _without_ceil_mode(x, window)
    if count_include_pad and "pads" in changes:
        padded, stated = _padded_with_zeros(op, x, window)
        changes["pads"] = [
            max(new - old, 0) for new, old in zip(changes["pads"], stated, strict=True)
        ]
        changes["count_include_pad"] = None
    return _emptied_without_windows(op, x, window, op.same(padded, **changes))[0]


@downgrade("MaxPool", "AveragePool", "LpPool", below=22)
def spell_out_dropped_window(
    op: Rewriter,
    x: Value,
    *,
    storage_order: int | None,
    p: int | None,
    count_include_pad: int = 0,
    **window: Any,
) -> Any:
    """Older versions do not say that a window which starts in the padding is dropped."""
    if not window["ceil_mode"] or x.shape is None:
        return None
    if not any(
        isinstance(axis.size, int) and axis.span < axis.before + axis.size + axis.after
        for axis in slides(x.shape[2:], **window)
    ):
        return None
    if count_include_pad:
        return average_without_ceil_mode(op, x, count_include_pad=count_include_pad, **window)
    results = op.same_outputs(x, **_without_ceil_mode(x, window))
    return _emptied_without_windows(op, x, window, *results)


@downgrade("AveragePool", below=7)
def pad_explicitly(
    op: Rewriter, x: Value, *, count_include_pad: int, **window: Any
) -> Value | None:
    if not count_include_pad:
        return None
    x, _ = _padded_with_zeros(op, x, window)
    return op.same(x, count_include_pad=None, auto_pad=None, pads=None)


def _padded_with_zeros(op: Rewriter, x: Value, window: dict[str, Any]) -> tuple[Value, list[int]]:
    axes = slides(known_shape(x)[2:], **window)
    before, after = [a.before for a in axes], [a.after for a in axes]
    if not all(isinstance(pad, int) for pad in before + after):
        raise NotExpressible(f"its padding depends on the sizes of {x.name!r}")
    return op.Pad(x, [0, 0, *before, 0, 0, *after]) if any(before + after) else x, before + after


@upgrade("LpPool", "GlobalLpPool", to=2)
def make_exponent_whole(op: Rewriter, x: Value, *, p: float) -> Value:
    if not float(p).is_integer():
        raise NotExpressible(f"its p is {p}, which is not whole")
    return op.same(x, p=int(p))


@downgrade("LpPool", "GlobalLpPool", below=2)
def make_exponent_float(op: Rewriter, x: Value, *, p: int) -> Value:
    return op.same(x, p=float(p))


@shape_rule("GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool")
def global_pool_shape(x: TensorType) -> TensorType:
    require(len(x.dims) >= 2, "X must have rank 2 or more")
    return shaped(*x.dims[:2], *[1] * len(x.dims[2:]))


def _over_space(x: Array) -> dict[str, Any]:
    return {"axis": tuple(range(2, x.ndim)), "keepdims": True}


@kernel("GlobalMaxPool")
def global_max_pool(x: Array) -> Array:
    return cast_like(widened(x).max(**_over_space(x), initial=-np.inf), x)


@kernel("GlobalAveragePool")
def global_average_pool(x: Array) -> Array:
    return cast_like(widened(x).sum(**_over_space(x)) / math.prod(x.shape[2:]), x)


@kernel("GlobalLpPool")
def global_lp_pool(x: Array, *, p: float) -> Array:
    require(p > 0, f"p must be positive, not {p}")
    return cast_like((np.abs(widened(x)) ** p).sum(**_over_space(x)) ** (1 / p), x)


@shape_rule("MaxUnpool")
def max_unpool_shape(
    x: TensorType, indices: TensorType, output_shape: TensorType | None, **window: Any
) -> TensorType:
    shape = _image(x, window.get("kernel_shape"))
    pairs = zip(shape, dims_of_rank(indices, len(shape), "I"), strict=True)
    batch, channels, stops = split_image(tuple(unify(*p, "the sizes of X and I") for p in pairs))
    axes = transposed_slides(stops, window.pop("kernel_shape", None), **window)
    if output_shape is None:
        return shaped(batch, channels, *(a.size for a in axes))
    (length,) = dims_of_rank(output_shape, 1, "output_shape")
    unify(length, len(shape), "the length of output_shape and the rank of X")
    sizes = output_shape.values or unknown_dims(len(shape))
    require(all(_dims.bounds(size)[1] >= 0 for size in sizes), "output_shape has a negative size")
    return shaped(*sizes)


@kernel("MaxUnpool")
def max_unpool(x: Array, indices: Array, output_shape: Array | None, **window: Any) -> Array:
    if output_shape is None:
        shape = [*x.shape[:2], *(a.size for a in transposed_slides(x.shape[2:], **window))]
    else:
        shape = output_shape.tolist()
    result = np.zeros(math.prod(shape), x.dtype)
    valid = (indices >= 0) & (indices < result.size)
    require(valid.all(), f"I has a value outside [0, {result.size})")
    result[indices] = x
    return result.reshape(shape)


batch_rule("AveragePool", "LpPool", "MaxPool")(first_axis)
batch_rule("GlobalAveragePool", "GlobalLpPool", "GlobalMaxPool")(first_axis)
