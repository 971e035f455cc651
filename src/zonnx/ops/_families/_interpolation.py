"""The filters that Resize, GridSample and DeformConv sample with."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from zonnx.ops._arrays import Array


class Taps(NamedTuple):
    """The pixels of one axis that each point reads. Both arrays are (taps, points...)."""

    indices: Array
    weights: Array


def linear_taps(points: Array, stretch: float = 1) -> Taps:
    """A triangle filter, `stretch` times as wide as usual. Indices may lie outside the image."""
    indices, distances = _neighbours(points, 1, stretch)
    return Taps(indices, np.maximum(1 - distances, 0))


def cubic_taps(points: Array, a: float, stretch: float = 1) -> Taps:
    """Keys's cubic convolution filter."""
    indices, d = _neighbours(points, 2, stretch)
    near, far = ((a + 2) * d - (a + 3)) * d * d + 1, a * (((d - 5) * d + 8) * d - 4)
    return Taps(indices, np.where(d <= 1, near, np.where(d >= 2, 0, far)))


def _neighbours(points: Array, radius: int, stretch: float) -> tuple[Array, Array]:
    reach = math.ceil(radius * stretch)
    places = np.add.outer(np.arange(1 - reach, reach + 1, dtype=points.dtype), np.floor(points))
    return as_indices(places), np.abs(places - points) / stretch


def as_indices(places: Array) -> Array:
    """Whole floats as integers. NaN and huge ones land far outside any image."""
    return np.fmin(np.fmax(places, -(2**40)), 2**40).astype(np.int64)


def clamped(taps: Taps, size: int) -> Taps:
    """Outside the image, its edge is read."""
    return Taps(np.clip(taps.indices, 0, size - 1), taps.weights)


def zero_outside(taps: Taps, size: int) -> Taps:
    inside = (taps.indices >= 0) & (taps.indices < size)
    return clamped(Taps(taps.indices, np.where(inside, taps.weights, 0)), size)


def sample(image: Array, axes: Sequence[Taps]) -> Array:
    """From an image of (channels, sizes...) to (channels, points...)."""
    pixels = image.reshape(len(image), math.prod(image.shape[1:]))
    result = np.zeros((len(image), *axes[0].indices.shape[1:]), image.dtype)
    for corner in itertools.product(*(zip(*taps, strict=True) for taps in axes)):
        indices, weights = zip(*corner, strict=True)
        values = pixels.take(np.ravel_multi_index(indices, image.shape[1:]), 1)
        values *= math.prod(weights)
        result += values
    return result


def as_inexact(x: Array) -> Array:
    """`x` in a type in which it can be interpolated."""
    if x.dtype.kind == "c":
        return x
    fits_float32 = x.itemsize < 4 or x.dtype == np.float32
    return x.astype(np.float32 if fits_float32 else np.float64, copy=False)


def saturated(result: Array, dtype: np.dtype) -> Array:
    """Cubic filters overshoot, and an integer must not wrap around for that."""
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        highest = float(limits.max) if dtype.itemsize < 8 else np.nextafter(float(limits.max), 0)
        result = np.clip(result, limits.min, highest)
    return result.astype(dtype, copy=False)
