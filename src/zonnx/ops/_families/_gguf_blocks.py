"""The block formats of GGUF files. A decoder turns one block a row into one block's floats a row.

The standard fixes where each product is rounded, so the order of the factors matters.
"""

import json
from collections.abc import Callable
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from zonnx.ops._arrays import Array


class BlockFormat(NamedTuple):
    elements: int
    layout: np.dtype[np.void]
    decode: Callable[..., Array]
    """It takes the layout's fields in order, each as a matrix with a row for each block."""


FORMATS: dict[str, BlockFormat] = {}

_NONLINEAR = np.array(
    [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113], np.int8
)
_DOUBLED_E2M1 = np.array([0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12], np.int8)

# Row n has -1 where n has a bit set.
_SIGNS = 1 - 2 * ((np.arange(256)[:, None] >> np.arange(8)) & 1).astype(np.float32)
_EVEN_SIGNS = np.column_stack([_SIGNS[:128, :7], _SIGNS[:128].prod(1)])


def _format(
    name: str, elements: int, *fields: str
) -> Callable[[Callable[..., Array]], Callable[..., Array]]:
    """A field is a count and a NumPy type code, such as "16 u1"."""
    layout = np.dtype([("", f"<{code}", (int(count),)) for count, code in map(str.split, fields)])

    def register(decode: Callable[..., Array]) -> Callable[..., Array]:
        FORMATS[f"gguf:{name}"] = BlockFormat(elements, layout, decode)
        return decode

    return register


def _fields(words: Array, bits: int, run: int = 1, count: int | None = None) -> Array:
    """Of each run of words, all the lowest bit fields, then all the next ones, and so on."""
    shifts = bits * np.arange(count or 8 * words.itemsize // bits, dtype=words.dtype)
    split = (words.reshape(len(words), -1, 1, run) >> shifts[:, None]) & (2**bits - 1)
    return np.asarray(split.reshape(len(words), -1).astype(np.int16))


def _scaled(scales: Array, values: Array) -> Array:
    """Each scale of a row multiplies an equal share of that row's values."""
    shares = values.astype(np.float32).reshape(*scales.shape, -1)
    shares *= scales.astype(np.float32)[..., None]
    return shares.reshape(len(values), -1)


def _lowered(values: Array, minima: Array) -> Array:
    return (values.reshape(*minima.shape, -1) - minima[..., None]).reshape(values.shape)


@cache
def _codebook(name: str) -> Array:
    book = json.loads(files(__package__).joinpath("gguf_codebooks.json").read_text())[name]
    digits = np.frombuffer("".join(book["rows"]).replace(" ", "").encode(), np.uint8) - ord("0")
    return np.array(book["levels"], np.float32)[digits].reshape(-1, book["width"])


def _signed(book: str, indices: Array, signs: Array) -> Array:
    return _codebook(book)[indices].reshape(signs.shape) * signs


@_format("q1_0", 128, "1 f2", "16 u1")
def _q1_0(d: Array, q: Array) -> Array:
    return _scaled(d, 2 * _fields(q, 1) - 1)


@_format("q2_0", 64, "1 f2", "16 u1")
def _q2_0(d: Array, q: Array) -> Array:
    return _scaled(d, _fields(q, 2) - 1)


@_format("q4_0", 32, "1 f2", "16 u1")
def _q4_0(d: Array, q: Array) -> Array:
    return _scaled(d, _fields(q, 4, 16) - 8)


@_format("q4_1", 32, "1 f2", "1 f2", "16 u1")
def _q4_1(d: Array, least: Array, q: Array) -> Array:
    return _scaled(d, _fields(q, 4, 16)) + least


@_format("q5_0", 32, "1 f2", "4 u1", "16 u1")
def _q5_0(d: Array, high: Array, q: Array) -> Array:
    return _scaled(d, _fields(q, 4, 16) + 16 * _fields(high, 1) - 16)


@_format("q5_1", 32, "1 f2", "1 f2", "4 u1", "16 u1")
def _q5_1(d: Array, least: Array, high: Array, q: Array) -> Array:
    return _scaled(d, _fields(q, 4, 16) + 16 * _fields(high, 1)) + least


@_format("q8_0", 32, "1 f2", "32 i1")
@_format("q8_k", 256, "1 f4", "256 i1", "16 i2")
def _q8(d: Array, q: Array, *_sums: Array) -> Array:
    return _scaled(d, q)


@_format("q8_1", 32, "1 f2", "1 f2", "32 i1")
def _q8_1(d: Array, _sum: Array, q: Array) -> Array:
    return _scaled(d, q)


@_format("q2_k", 256, "16 u1", "64 u1", "1 f2", "1 f2")
def _q2_k(pairs: Array, q: Array, d: Array, d_min: Array) -> Array:
    return _lowered(_scaled(_scaled(d, pairs & 15), _fields(q, 2, 32)), _scaled(d_min, pairs >> 4))


@_format("q3_k", 256, "32 u1", "64 u1", "8 u1", "4 u1", "1 f2")
def _q3_k(high: Array, q: Array, scale_low: Array, scale_high: Array, d: Array) -> Array:
    scales = _scaled(d, _fields(scale_low, 4, 8) + 16 * _fields(scale_high, 2, 4) - 32)
    return _scaled(scales, _fields(q, 2, 32) + 4 * _fields(high, 1, 32) - 4)


def _with_six_bit_pairs(d: Array, d_min: Array, packed: Array, codes: Array) -> Array:
    """Four scales and four minima have a byte each, whose top bits complete the other four."""
    scale_bytes, minimum_bytes, nibbles = np.split(packed, 3, axis=1)
    scales = np.hstack([scale_bytes & 63, (nibbles & 15) + 16 * (scale_bytes >> 6)])
    minima = np.hstack([minimum_bytes & 63, (nibbles >> 4) + 16 * (minimum_bytes >> 6)])
    return _lowered(_scaled(_scaled(d, scales), codes), _scaled(d_min, minima))


@_format("q4_k", 256, "1 f2", "1 f2", "12 u1", "128 u1")
def _q4_k(d: Array, d_min: Array, packed: Array, q: Array) -> Array:
    return _with_six_bit_pairs(d, d_min, packed, _fields(q, 4, 32))


@_format("q5_k", 256, "1 f2", "1 f2", "12 u1", "32 u1", "128 u1")
def _q5_k(d: Array, d_min: Array, packed: Array, high: Array, q: Array) -> Array:
    return _with_six_bit_pairs(d, d_min, packed, _fields(q, 4, 32) + 16 * _fields(high, 1, 32))


@_format("q6_k", 256, "128 u1", "64 u1", "16 i1", "1 f2")
def _q6_k(q: Array, high: Array, scales: Array, d: Array) -> Array:
    return _scaled(_scaled(d, scales), _fields(q, 4, 64) + 16 * _fields(high, 2, 32) - 32)


@_format("iq4_nl", 32, "1 f2", "16 u1")
def _iq4_nl(d: Array, q: Array) -> Array:
    return _scaled(d, _NONLINEAR[_fields(q, 4, 16)])


@_format("iq4_xs", 256, "1 f2", "2 u1", "4 u1", "128 u1")
def _iq4_xs(d: Array, scale_high: Array, scale_low: Array, q: Array) -> Array:
    scales = _scaled(d, _fields(scale_low, 4) + 16 * _fields(scale_high, 2) - 32)
    return _scaled(scales, _NONLINEAR[_fields(q, 4, 16)])


@_format("tq1_0", 256, "32 u1", "16 u1", "4 u1", "1 f2")
def _tq1_0(first: Array, second: Array, last: Array, d: Array) -> Array:
    # A byte is a fraction in base 3: multiplying it, with wrap-around, brings a digit to the top.
    runs = (first, 5), (second, 5), (last, 4)
    fractions = np.hstack([run * 3**k for run, digits in runs for k in range(digits)])
    return _scaled(d, (3 * fractions.astype(np.int16) >> 8) - 1)


@_format("tq2_0", 256, "64 u1", "1 f2")
def _tq2_0(q: Array, d: Array) -> Array:
    return _scaled(d, _fields(q, 2, 32) - 1)


@_format("mxfp4", 32, "1 u1", "16 u1")
def _mxfp4(exponent: Array, q: Array) -> Array:
    return _scaled(np.exp2(exponent - 128.0), _DOUBLED_E2M1[_fields(q, 4, 16)])


@_format("nvfp4", 64, "4 u1", "32 u1")
def _nvfp4(codes: Array, q: Array) -> Array:
    exponent, mantissa = (codes >> 3) & 15, codes & 7
    halved = (mantissa + 8 * (exponent > 0)) * np.exp2(np.maximum(exponent, 1) - 11.0)
    return _scaled(np.where(codes == 127, 0, halved), _DOUBLED_E2M1[_fields(q, 4, 8)])


@_format("iq2_xxs", 256, "1 f2", "16 u4")
def _iq2_xxs(d: Array, words: Array) -> Array:
    indices, extras = _fields(words[:, ::2], 8), words[:, 1::2]
    values = _signed("iq2xxs", indices, _EVEN_SIGNS[_fields(extras, 7)])
    return _scaled(_scaled(d, (extras >> 28) + 0.5) / 4, values)


@_format("iq2_xs", 256, "1 f2", "32 u2", "8 u1")
def _iq2_xs(d: Array, words: Array, scales: Array) -> Array:
    values = _signed("iq2xs", words & 511, _EVEN_SIGNS[words >> 9])
    return _scaled(_scaled(d, _fields(scales, 4) + 0.5) / 4, values)


@_format("iq2_s", 256, "1 f2", "32 u1", "32 u1", "8 u1", "8 u1")
def _iq2_s(d: Array, low: Array, signs: Array, high: Array, scales: Array) -> Array:
    values = _signed("iq2s", low + 256 * _fields(high, 2), _SIGNS[signs])
    return _scaled(_scaled(d, _fields(scales, 4) + 0.5) / 4, values)


@_format("iq3_xxs", 256, "1 f2", "64 u1", "8 u4")
def _iq3_xxs(d: Array, indices: Array, extras: Array) -> Array:
    values = _signed("iq3xxs", indices, _EVEN_SIGNS[_fields(extras, 7)])
    return _scaled(_scaled(d, (extras >> 28) + 0.5) / 2, values)


@_format("iq3_s", 256, "1 f2", "64 u1", "8 u1", "32 u1", "4 u1")
def _iq3_s(d: Array, low: Array, high: Array, signs: Array, scales: Array) -> Array:
    values = _signed("iq3s", low + 256 * _fields(high, 1), _SIGNS[signs])
    return _scaled(_scaled(d, 2 * _fields(scales, 4) + 1), values)


def _shifted_ternary(indices: Array, is_lowered: Array) -> Array:
    values = _codebook("iq1s")[indices].reshape(len(indices), -1)
    return _lowered(values, np.where(is_lowered, 0.125, -0.125))


@_format("iq1_s", 256, "1 f2", "32 u1", "8 u2")
def _iq1_s(d: Array, low: Array, extras: Array) -> Array:
    values = _shifted_ternary(low + 256 * _fields(extras, 3, count=4), extras >> 15)
    return _scaled(_scaled(d, 2 * ((extras >> 12) & 7) + 1), values)


@_format("iq1_m", 256, "32 u1", "16 u1", "4 u2")
def _iq1_m(low: Array, extras: Array, scales: Array) -> Array:
    # The block's float16 scale is spread over the top nibbles of the four words.
    d = ((scales >> 12) @ np.array([[1], [16], [256], [4096]], np.uint16)).view(np.float16)
    nibbles = _fields(extras, 4)
    values = _shifted_ternary(low + 256 * (nibbles & 7), nibbles >> 3)
    return _scaled(_scaled(d, 2 * _fields(scales, 3, count=4) + 1), values)
