"""Attention and recurrence."""

import math
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from zonnx.codegen._jax.helpers.checks import checked
from zonnx.codegen._jax.helpers.indexing import pad, reverse_within


def split_heads(x: Array, heads: int) -> Array:
    return x.reshape(*x.shape[:2], heads, x.shape[2] // heads).swapaxes(1, 2)


def join_heads(x: Array) -> Array:
    return lax.collapse(x.swapaxes(1, 2), 2)


def rotate_half(x: Array) -> Array:
    first, second = jnp.split(x, 2, axis=-1)
    return jnp.concatenate([-second, first], axis=-1)


def pad_mask(mask: Array, keys: int) -> Array:
    """Hides the keys that the mask does not reach."""
    return pad(mask, [0, keys - mask.shape[-1]], [-1], value=0 if mask.dtype == bool else -math.inf)


def attend(
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None = None,
    *,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Array:
    """Attention over [batch, head, position, size]. A query that sees no key gives zeros."""
    if enable_gqa:
        key, value = (x.repeat(query.shape[1] // key.shape[1], 1) for x in (key, value))
    wide = jnp.promote_types(query.dtype, jnp.float32)
    scores = jnp.matmul(query, key.mT, preferred_element_type=wide)
    scores *= query.shape[-1] ** -0.5 if scale is None else scale
    if is_causal:
        mask = jnp.tri(scores.shape[2], scores.shape[3], dtype=bool)
    if mask is not None:
        scores = jnp.where(mask, scores, -math.inf) if mask.dtype == bool else scores + mask
    is_blind = jnp.isneginf(scores).all(-1, keepdims=True)
    weights = jnp.where(is_blind, 0, jax.nn.softmax(jnp.where(is_blind, 0, scores)))
    return (weights @ value).astype(query.dtype)


def recurrent_step(
    kind: str, x: Array, hidden: Array, cell: Array, weight: Array, bias: Array, peep: Array
) -> tuple[Array, Array]:
    """`x` has been through the input weights. Gates are in ONNX's order: iofc, and zrh."""
    back, sigmoid = hidden @ weight.T + bias, jax.nn.sigmoid
    if kind == "lstm":
        (i, o, f, c), (peep_i, peep_o, peep_f) = jnp.split(x + back, 4, -1), jnp.split(peep, 3)
        cell = sigmoid(f + peep_f * cell) * cell + sigmoid(i + peep_i * cell) * jnp.tanh(c)
        return sigmoid(o + peep_o * cell) * jnp.tanh(cell), cell
    if kind in ("rnn", "relu"):
        return jax.nn.relu(x + back) if kind == "relu" else jnp.tanh(x + back), cell
    size = hidden.shape[-1]
    keep, reset = jnp.split(sigmoid((x + back)[:, : 2 * size]), 2, -1)
    if kind == "gru_reset_after":
        recalled = reset * back[:, 2 * size :]
    else:
        recalled = (reset * hidden) @ weight[2 * size :].T + bias[2 * size :]
    return keep * hidden + (1 - keep) * jnp.tanh(x[:, 2 * size :] + recalled), cell


def recurrent(
    kind: str,
    x: Array,
    weight: Array,
    recurrence: Array,
    *,
    bias: Array | None = None,
    lengths: Array | None = None,
    hidden: Array | None = None,
    cell: Array | None = None,
    peepholes: Array | None = None,
    reverse: bool = False,
) -> tuple[Array, Array, Array]:
    """The outputs as [step, direction, batch, size], and the last hidden and cell states."""
    (directions, gates, size), (steps, batch, _) = recurrence.shape, x.shape
    zeros = jnp.zeros((directions, batch, size), x.dtype)
    states = zeros if hidden is None else hidden, zeros if cell is None else cell
    biases = jnp.zeros((directions, 2 * gates), x.dtype) if bias is None else bias
    peeps = jnp.zeros((directions, 3 * size), x.dtype) if peepholes is None else peepholes
    ends = jnp.full(batch, steps) if lengths is None else lengths

    def run(way: int) -> tuple[Array, Array, Array]:
        def step(old: tuple[Array, Array], row: tuple[Array, Array]) -> Any:
            new = recurrent_step(
                kind, row[0], *old, recurrence[way], biases[way, gates:], peeps[way]
            )
            h, c = jnp.where(row[1], new[0], old[0]), jnp.where(row[1], new[1], old[1])
            return (h, c), jnp.where(row[1], h, 0)

        is_backward = reverse or way == 1
        inputs = (reverse_within(x, ends) if is_backward else x) @ weight[way].T + biases[
            way, :gates
        ]
        is_live = (jnp.arange(steps)[:, None] < ends)[..., None]
        (h, c), outputs = lax.scan(step, (states[0][way], states[1][way]), (inputs, is_live))
        return reverse_within(outputs, ends) if is_backward else outputs, h, c

    outputs, hidden, cell = map(jnp.stack, zip(*map(run, range(directions)), strict=True))
    if lengths is not None:
        outputs, hidden, cell = (checked(y, ends, steps + 1, 0) for y in (outputs, hidden, cell))
    has_run = (ends != 0)[:, None]
    return outputs.swapaxes(0, 1), jnp.where(has_run, hidden, 0), jnp.where(has_run, cell, 0)
