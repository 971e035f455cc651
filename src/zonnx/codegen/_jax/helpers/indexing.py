"""Selecting and placing elements."""

from collections.abc import Callable, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from zonnx.codegen._arrays.helpers import slice_range
from zonnx.codegen._jax.helpers.checks import checked


def all_checked(result: Array, coordinates: Sequence[Any], shape: Sequence[int]) -> Array:
    for indices, size in zip(coordinates, shape, strict=False):
        result = checked(result, indices, size)
    return result


def split(x: Array, sizes: Sequence[int], axis: int) -> Sequence[Array]:
    return lax.split(x, sizes, axis % x.ndim)


def take_slices(
    x: Array,
    starts: Sequence[int],
    ends: Sequence[int],
    axes: Sequence[int] | None = None,
    steps: Sequence[int] | None = None,
) -> Array:
    axes, steps = axes or range(len(starts)), steps or [1] * len(starts)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        kept = slice_range(x.shape[axis], start, end, step)
        stride = max(min(step, x.shape[axis]), -x.shape[axis])  # XLA aborts on a huge one
        span = slice(kept.start, None if kept.stop < 0 else kept.stop, stride) if kept else slice(0)
        x = x[(slice(None),) * (axis % x.ndim) + (span,)]
    return x


def along(indices: Array, axis: int) -> tuple[Array, ...]:
    """The coordinates of each of `indices`, with its value in place of that along `axis`."""
    coordinates = list(np.indices(indices.shape, sparse=True))
    coordinates[axis] = indices
    return tuple(coordinates)


def gather_elements(x: Array, indices: Array, axis: int) -> Array:
    return all_checked(x[along(indices, axis)], along(indices, axis), x.shape)


def gather_nd(x: Array, indices: Array, batch_dims: int = 0) -> Array:
    batches = np.indices(indices.shape[:-1], sparse=True)[:batch_dims]
    coordinates = *batches, *jnp.unstack(indices, axis=-1)
    return all_checked(x[coordinates], coordinates, x.shape)


def update(places: Any, updates: Array, reduction: str) -> Array:
    return getattr(places, {"none": "set", "mul": "multiply"}.get(reduction, reduction))(updates)


def scatter_elements(
    x: Array, indices: Array, updates: Array, axis: int, reduction: str = "none"
) -> Array:
    coordinates = along(indices, axis)
    return all_checked(update(x.at[coordinates], updates, reduction), coordinates, x.shape)


def scatter_nd(x: Array, indices: Array, updates: Array, reduction: str = "none") -> Array:
    stated = jnp.unstack(indices, axis=-1)
    # The added axis serves indices without any coordinate, which stand for the whole array.
    coordinates = jnp.zeros(indices.shape[:-1], indices.dtype), *stated
    return all_checked(update(x[None].at[coordinates], updates, reduction)[0], stated, x.shape)


def write_cache(
    cache: Array, new: Array, starts: Array | None, axis: int, *, circular: bool
) -> Array:
    places = jnp.arange(new.shape[axis]) + (0 if starts is None else starts[:, None])
    places = places % cache.shape[axis] if circular else places
    rows = jnp.moveaxis(cache, axis, 1).at[jnp.arange(len(cache))[:, None], places]
    written = jnp.moveaxis(rows.set(jnp.moveaxis(new, axis, 1)), 1, axis)
    return checked(written, places, cache.shape[axis], 0)


def reverse_within(x: Array, lengths: Array) -> Array:
    """Reverses the first `lengths[b]` steps of each `x[:, b]`."""
    steps = jnp.arange(len(x))[:, None]
    turned = x[jnp.where(steps < lengths, lengths - 1 - steps, steps), jnp.arange(x.shape[1])]
    return checked(turned, lengths, len(x) + 1, 0)


def one_hot(indices: Array, depth: int, levels: Array, axis: int) -> Array:
    is_hot = jnp.where(indices < 0, indices + depth, indices)[..., None] == jnp.arange(depth)
    return jnp.moveaxis(jnp.where(is_hot, levels[1], levels[0]), -1, axis)


def index_of(extreme: Callable[..., Array], x: Array, axis: int, keepdims: bool = False) -> Array:
    """A caller's `jax.jit` without 64-bit types cannot compile `x.argmax()` that has them."""
    found = extreme(x, axis % x.ndim, jnp.int32).astype(int)
    return jnp.expand_dims(found, axis) if keepdims else found


def top_k(x: Array, count: int, axis: int, *, largest: bool) -> tuple[Array, Array]:
    order = jnp.argsort(x, axis, stable=True, descending=largest)
    indices = lax.slice_in_dim(order, 0, count, axis=axis % x.ndim).astype(int)
    return jnp.take_along_axis(x, indices, axis), indices


def unique(x: Array, axis: int | None, *, ascending: bool) -> tuple[Array, ...]:
    """The distinct slices, where each first occurs, which one each slice is, and their counts."""
    _, firsts, inverse, counts = jnp.unique(x, True, True, True, axis)
    inverse = inverse.ravel()
    if not ascending:
        order = firsts.argsort()
        firsts, inverse, counts = firsts[order], order.argsort()[inverse], counts[order]
    return x.take(firsts, axis), firsts.astype(int), inverse.astype(int), counts.astype(int)


def pad(
    x: Array,
    pads: Sequence[int],
    axes: Sequence[int] | None = None,
    mode: str = "constant",
    value: Array | float = 0,
) -> Array:
    """`pads` has the widths before each axis, and then those after. A negative one crops."""
    axes, widths = range(x.ndim) if axes is None else axes, [(0, 0)] * x.ndim
    for axis, before, after in zip(axes, pads, pads[len(axes) :], strict=False):
        wanted = x.shape[axis] + before + after
        x = take_slices(x, [max(-before, 0)], [max(x.shape[axis] + min(after, 0), 0)], [axis])
        before = min(max(before, 0), wanted)
        widths[axis] = before, wanted - before - x.shape[axis]
    if mode != "constant":
        return jnp.pad(x, widths, mode)
    return jnp.pad(x, widths, constant_values=jnp.asarray(value, x.dtype).reshape(()))
