"""The windows that go before a Fourier transform, and the mel filters that go after it."""

import math
from typing import Any

import numpy as np

from zonnx._graph.types import TensorType
from zonnx._graph.value import Value
from zonnx._messages import TensorProto
from zonnx._storage.element_types import BY_CODE, BY_TYPE_STRING
from zonnx.ops._arrays import Array
from zonnx.ops._registry import Trait, downgrade, function_body, kernel, shape_rule, trait, upgrade
from zonnx.ops._rewrite import NotExpressible, Rewriter, known_array
from zonnx.ops._shapes import element_type, require, scalar_size

# A window is a0 - a1 cos(x) + a2 cos(2x).
_MAX_STORED_WEIGHTS = 1 << 22
_HANN = 0.5, 0.5
_BLACKMAN = 0.42, 0.5, 0.08
_FIRST_HAMMING = 25 / 46, 21 / 46

trait(Trait.STEP, "MelWeightMatrix")


@shape_rule("BlackmanWindow", "HammingWindow", "HannWindow")
def window_shape(size: TensorType, *, output_datatype: int) -> TensorType:
    return TensorType(
        element_type(output_datatype, "output_datatype"), (scalar_size(size, "size", 0),)
    )


def _cosine_sum(size: Array, periodic: int, output_datatype: int, *weights: float) -> Array:
    count = size.item()
    require(count >= 0, f"size is {count}, which is negative")
    # A symmetric window of one point has no period: it is NaN, as the formula says.
    with np.errstate(invalid="ignore"):
        angles = 2 * np.pi * np.arange(count) / (count if periodic else count - 1)
        terms = ((-1) ** k * weight * np.cos(k * angles) for k, weight in enumerate(weights))
        return np.asarray(sum(terms)).astype(BY_CODE[output_datatype].dtype)


def _cosine_sum_in_graph(
    op: Rewriter, size: Value, periodic: Any, output_datatype: Any, *weights: Any
) -> Value:
    single = BY_TYPE_STRING["float"]
    count = op.Cast(size, to=TensorProto.FLOAT)
    period = op.Add(op.Sub(count, 1.0), op.constant(periodic, single))
    angles = op.Mul(op.Range(0.0, count, 1.0), op.Div(2 * math.pi, period))
    total = op.constant(weights[0], single)
    for k, weight in enumerate(weights[1:], 1):
        term = op.Mul(op.constant(weight, single), op.Cos(op.Mul(angles, float(k))))
        total = op.Sub(total, term) if k % 2 else op.Add(total, term)
    return op.Cast(total, to=output_datatype)


def _define_window(name: str, weights: tuple[float, ...]) -> None:
    @kernel(name, since=17)
    def window(size: Array, *, periodic: int, output_datatype: int) -> Array:
        return _cosine_sum(size, periodic, output_datatype, *weights)

    @function_body(name, since=17)
    def window_body(op: Rewriter, size: Value, *, periodic: Any, output_datatype: Any) -> Value:
        return _cosine_sum_in_graph(op, size, periodic, output_datatype, *weights)


_define_window("HannWindow", _HANN)
_define_window("BlackmanWindow", _BLACKMAN)
_define_window("HammingWindow", _FIRST_HAMMING)


@kernel("HammingWindow", since=29)
def hamming(
    size: Array, *, periodic: int, output_datatype: int, alpha: float, beta: float
) -> Array:
    return _cosine_sum(size, periodic, output_datatype, alpha, beta)


@function_body("HammingWindow", since=29)
@downgrade("HammingWindow", below=29)
def hamming_body(
    op: Rewriter, size: Value, *, periodic: Any, output_datatype: Any, alpha: Any, beta: Any
) -> Value:
    return _cosine_sum_in_graph(op, size, periodic, output_datatype, alpha, beta)


@upgrade("HammingWindow", to=29)
def state_first_weights(op: Rewriter, size: Value) -> Value:
    return op.same(size, alpha=_FIRST_HAMMING[0], beta=_FIRST_HAMMING[1])


@shape_rule("MelWeightMatrix")
def mel_shape(
    bands: TensorType, dft_length: TensorType, *_: Any, output_datatype: int
) -> TensorType:
    dims = scalar_size(dft_length, "dft_length", 0) // 2 + 1, scalar_size(bands, "num_mel_bins", 0)
    return TensorType(element_type(output_datatype, "output_datatype"), dims)


@kernel("MelWeightMatrix")
def mel_weights(
    bands: Array,
    dft_length: Array,
    sample_rate: Array,
    low: Array,
    high: Array,
    *,
    output_datatype: int,
) -> Array:
    """Each triangle's corners are rounded down to bins, and the last stops a step short of `high`.

    The standard's text leaves both open; its test case settles them.
    """
    require(sample_rate.item() > 0, f"sample_rate is {sample_rate.item()}, which is not positive")
    lowest, highest = 2595 * np.log10(1 + np.array([low.item(), high.item()], float) / 700)
    mels = np.linspace(lowest, highest, bands.item() + 2, endpoint=False)
    hertz = 700 * (10 ** (mels / 2595) - 1)
    corners = np.floor((dft_length.item() + 1) * hertz / sample_rate.item())
    left, peak, right = corners[:-2], corners[1:-1], corners[2:]
    distance = np.arange(dft_length.item() // 2 + 1)[:, None] - peak
    slope_width = np.maximum(np.where(distance < 0, peak - left, right - peak), 1)
    return np.asarray(
        np.maximum(1 - np.abs(distance) / slope_width, 0).astype(BY_CODE[output_datatype].dtype)
    )


@downgrade("MelWeightMatrix", below=17)
def as_constant(op: Rewriter, *inputs: Value, output_datatype: int) -> Value:
    bands, dft_length, *_ = arrays = list(map(known_array, inputs))
    if max(bands.item(), 1) * max(dft_length.item() // 2 + 1, 1) > _MAX_STORED_WEIGHTS:
        raise NotExpressible(f"it would be a constant of over {_MAX_STORED_WEIGHTS:,} elements")
    return op.constant(mel_weights(*arrays, output_datatype=output_datatype))
