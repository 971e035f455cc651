"""Attention and recurrence."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from zonnx.codegen._torch.helpers.indexing import checked, reverse_within


def split_heads(x: Tensor, heads: int) -> Tensor:
    return x.unflatten(2, (heads, x.shape[2] // heads)).transpose(1, 2)


def join_heads(x: Tensor) -> Tensor:
    return x.transpose(1, 2).flatten(2)


def rotate_half(x: Tensor) -> Tensor:
    first, second = x.chunk(2, dim=-1)
    return torch.cat([-second, first], dim=-1)


def pad_mask(mask: Tensor, keys: int) -> Tensor:
    """Hides the keys that the mask does not reach."""
    return F.pad(
        mask, (0, keys - mask.shape[-1]), value=-math.inf if mask.is_floating_point() else 0
    )


def with_nan_rows(attention: Tensor, query: Tensor, key: Tensor) -> Tensor:
    """Softmax gives NaN for a row that has no finite score, and the kernel may give zeros."""
    zeros = (key[:, :, :1] * 0).sum((2, 3), keepdim=True)
    zeros = zeros.repeat_interleave(query.shape[1] // key.shape[1], 1)
    zeros = zeros + (query * 0).sum(3, keepdim=True)
    return attention.masked_fill(zeros.isnan() & (attention == 0), torch.nan)


def without_nan_rows(attention: Tensor, value: Tensor) -> Tensor:
    """The model sets weights that are NaN to zero, which leaves NaN only where a value is one."""
    zeros = (value * 0).sum(2, keepdim=True)
    zeros = zeros.repeat_interleave(attention.shape[1] // value.shape[1], 1)
    return torch.where(attention.isnan(), zeros, attention)


def recurrent_step(
    kind: str, x: Tensor, hidden: Tensor, cell: Tensor, weight: Tensor, bias: Tensor, peep: Tensor
) -> tuple[Tensor, Tensor]:
    """`x` has been through the input weights. Gates are in ONNX's order: iofc, and zrh."""
    back = F.linear(hidden, weight, bias)
    if kind == "lstm":
        (i, o, f, c), (peep_i, peep_o, peep_f) = (x + back).chunk(4, -1), peep.chunk(3)
        cell = (f + peep_f * cell).sigmoid() * cell + (i + peep_i * cell).sigmoid() * c.tanh()
        return (o + peep_o * cell).sigmoid() * cell.tanh(), cell
    if kind in ("rnn", "relu"):
        return (x + back).relu() if kind == "relu" else (x + back).tanh(), cell
    size = hidden.shape[-1]
    keep, reset = (x + back)[:, : 2 * size].sigmoid().chunk(2, -1)
    if kind == "gru_reset_after":
        recalled = reset * back[:, 2 * size :]
    else:
        recalled = F.linear(reset * hidden, weight[2 * size :], bias[2 * size :])
    return keep * hidden + (1 - keep) * (x[:, 2 * size :] + recalled).tanh(), cell


def recurrent(
    kind: str,
    x: Tensor,
    weight: Tensor,
    recurrence: Tensor,
    *,
    bias: Tensor | None = None,
    lengths: Tensor | None = None,
    hidden: Tensor | None = None,
    cell: Tensor | None = None,
    peepholes: Tensor | None = None,
    reverse: bool = False,
) -> tuple[Tensor, Tensor, Tensor]:
    """The outputs as [step, direction, batch, size], and the last hidden and cell states."""
    (directions, gates, size), (steps, batch, _) = recurrence.shape, x.shape
    zeros = x.new_zeros(directions, batch, size)
    hidden, cell = zeros if hidden is None else hidden, zeros if cell is None else cell
    bias = x.new_zeros(directions, 2 * gates) if bias is None else bias
    peepholes = x.new_zeros(directions, 3 * size) if peepholes is None else peepholes
    lengths = torch.full((batch,), steps, device=x.device) if lengths is None else lengths
    lengths = checked(lengths, 0, steps)
    runs = []
    for way in range(directions):
        is_backward = reverse or way == 1
        inputs = F.linear(
            reverse_within(x, lengths) if is_backward else x, weight[way], bias[way, :gates]
        )
        h, c, rows = hidden[way], cell[way], []
        for step, row in enumerate(inputs):
            new = recurrent_step(
                kind, row, h, c, recurrence[way], bias[way, gates:], peepholes[way]
            )
            is_live = (step < lengths)[:, None]
            h, c = torch.where(is_live, new[0], h), torch.where(is_live, new[1], c)
            rows.append(torch.where(is_live, h, 0))
        outputs = torch.stack(rows) if rows else x.new_zeros(0, batch, size)
        runs.append((reverse_within(outputs, lengths) if is_backward else outputs, h, c))
    outputs, hidden, cell = (torch.stack(parts) for parts in zip(*runs, strict=True))
    has_run = (lengths > 0)[:, None]
    return outputs.transpose(0, 1), torch.where(has_run, hidden, 0), torch.where(has_run, cell, 0)
