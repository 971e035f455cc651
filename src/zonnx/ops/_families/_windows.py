"""The geometry of a window that slides over the spatial axes, for convolution and pooling."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from zonnx import _dims
from zonnx._dims import Dim
from zonnx._graph.types import Shape
from zonnx.ops._arrays import Array
from zonnx.ops._families._axes import INT64_MAX
from zonnx.ops._shapes import require, require_one_of

_SAME = "SAME_UPPER", "SAME_LOWER"


class Slide(NamedTuple):
    """How a window moves along one axis. Sizes are ints in kernels, and Dims in shape rules."""

    size: Any
    """Of the axis, without padding."""
    taps: Any
    stride: int
    dilation: int
    before: Any
    after: Any
    stops: Any
    """The number of places at which the window is applied."""

    @property
    def span(self) -> Any:
        """From the first tap at the first stop to the last tap at the last."""
        return (self.stops - 1) * self.stride + (self.taps - 1) * self.dilation + 1


def slides(
    sizes: Sequence[Dim],
    kernel_shape: Sequence[Dim] | None,
    *,
    auto_pad: str = "NOTSET",
    pads: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    dilations: Sequence[int] | None = None,
    ceil_mode: int = 0,
) -> list[Slide]:
    """Checks a node's attributes, and works out the padding and stops for an input's `sizes`."""
    made = []
    for axis in _stated(sizes, kernel_shape, auto_pad, pads, strides, dilations):
        size, taps, stride, dilation, before, after, _ = axis
        extent = (taps - 1) * dilation + 1
        require(_dims.bounds(extent)[0] < INT64_MAX, "the window's extent overflows")
        if auto_pad in _SAME:
            stops = (size - 1) // stride + 1
            before, after = _halves((stops - 1) * stride + extent - size, auto_pad)
        else:
            overhang = after - extent
            if ceil_mode:
                # A last window may stick out, but none starts beyond the input.
                overhang = _dims.minimum(overhang + stride - 1, -1)
            stops = (size + before + overhang) // stride + 1
            require(
                _dims.bounds(stops)[1] >= 0,
                f"a window of {extent} does not fit a padded size of {size + before + after}",
            )
        made.append(Slide(size, taps, stride, dilation, before, after, stops))
    return made


def transposed_slides(
    stops: Sequence[Dim],
    kernel_shape: Sequence[Dim] | None,
    *,
    auto_pad: str = "NOTSET",
    pads: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    dilations: Sequence[int] | None = None,
    output_padding: Sequence[int] | None = None,
    output_shape: Sequence[int] | None = None,
) -> list[Slide]:
    """The way back: from the stops to the sizes that they cover."""
    rank = len(stops)
    require(auto_pad not in _SAME or not any(pads or ()), f"pads cannot go with {auto_pad}")
    extras = _listed(output_padding, rank, 0, "output_padding")
    if output_shape:
        # Some exporters put the batch and channel sizes first, and runtimes accept that.
        spatial = output_shape[2:] if len(output_shape) == rank + 2 else output_shape
        output_shape = _listed(spatial, rank, 0, "output_shape")
    made = []
    for index, axis in enumerate(_stated(stops, kernel_shape, auto_pad, pads, strides, dilations)):
        axis = axis._replace(stops=stops[index])
        whole = axis.span + extras[index]
        if output_shape or auto_pad in _SAME:
            size = output_shape[index] if output_shape else axis.stops * axis.stride
            before, after = _halves(whole - size, auto_pad)
            made.append(axis._replace(size=size, before=before, after=after))
        else:
            size = whole - axis.before - axis.after
            require(_dims.bounds(size)[1] >= 0, f"pads leave a size of {size}")
            made.append(axis._replace(size=size))
    return made


def split_image(shape: Shape, name: str = "X") -> tuple[Dim, Dim, Shape]:
    """The batch size, the number of channels and the spatial sizes."""
    require(len(shape) >= 3, f"{name} must have rank 3 or more, not {len(shape)}")
    return shape[0], shape[1], shape[2:]


def _stated(
    sizes: Sequence[Dim],
    kernel_shape: Sequence[Dim] | None,
    auto_pad: str,
    pads: Sequence[int] | None,
    strides: Sequence[int] | None,
    dilations: Sequence[int] | None,
) -> Iterator[Slide]:
    rank = len(sizes)
    require_one_of("auto_pad", auto_pad or "NOTSET", ("NOTSET", "VALID", *_SAME))
    require(kernel_shape, "kernel_shape is missing")
    padding = _listed(None if auto_pad == "VALID" else pads, 2 * rank, 0, "pads")
    return map(
        Slide,
        sizes,
        _listed(kernel_shape, rank, 1, "kernel_shape"),
        _listed(strides, rank, 1, "strides"),
        _listed(dilations, rank, 1, "dilations"),
        padding[:rank],
        padding[rank:],
        [None] * rank,
    )


def _listed(values: Sequence[Any] | None, count: int, least: int, name: str) -> Sequence[Any]:
    """`least` is also the default."""
    if not values:
        return (least,) * count
    require(len(values) == count, f"{name} must have {count} items, not {len(values)}")
    for value in values:
        require(_dims.bounds(value)[1] >= least, f"{name} cannot hold a number below {least}")
    return values


def _halves(total: Dim, auto_pad: str) -> tuple[Dim, Dim]:
    total = max(total, 0) if isinstance(total, int) else _dims.maximum(total, 0)
    smaller = total // 2
    return (smaller, total - smaller) if auto_pad == "SAME_UPPER" else (total - smaller, smaller)


def canvas(leading: Sequence[int], axes: Sequence[Slide], fill: Any, dtype: Any) -> Array:
    """An array with room for an image and for every window over it."""
    return np.full((*leading, *(max(a.span, a.before + a.size) for a in axes)), fill, dtype)


def unpadded(image: Array, axes: Sequence[Slide]) -> Array:
    region: list[Any] = [..., *(slice(a.before, a.before + a.size) for a in axes)]
    return np.asarray(image[tuple(region)])


def padded(x: Array, axes: Sequence[Slide], fill: Any = 0) -> Array:
    """`x` with as much padding as the windows reach, which may be `x` itself."""
    if all(a.before == 0 and a.span <= a.size for a in axes):
        return x
    image = canvas(x.shape[: -len(axes)], axes, fill, x.dtype)
    unpadded(image, axes)[...] = x
    return image


def windows(image: Array, axes: Sequence[Slide], *, writeable: bool = False) -> Array:
    """A view of a padded image with the axes (leading..., taps..., stops...)."""
    first = image.ndim - len(axes)
    moves = list(zip(axes, image.strides[first:], strict=True))
    # `as_strided` checks no bounds.
    assert all(a.span <= size for a, size in zip(axes, image.shape[first:], strict=True))
    return as_strided(
        image,
        (*image.shape[:first], *(a.taps for a in axes), *(a.stops for a in axes)),
        (
            *image.strides[:first],
            *(a.dilation * step for a, step in moves),
            *(a.stride * step for a, step in moves),
        ),
        writeable=writeable,
    )


def tiles(shape: Sequence[int], cells: int) -> Iterator[tuple[slice, ...]]:
    """Cuts `shape` into boxes of at most `cells` cells, each contiguous in row-major order."""
    cuts = []
    for axis, size in enumerate(shape):
        step = max(cells // max(math.prod(shape[axis + 1 :]), 1), 1)
        cuts.append([slice(start, start + step) for start in range(0, size, step)])
    return itertools.product(*cuts)
