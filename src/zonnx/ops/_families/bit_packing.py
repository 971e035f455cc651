"""Pack and Unpack: groups of digits become numbers, and those become a stream of bits in words."""

from typing import Any, NamedTuple

import numpy as np

from zonnx import _dims
from zonnx._dims import Dim
from zonnx._graph.types import TensorType
from zonnx._graph.value import Value
from zonnx._messages import TensorProto
from zonnx._storage.element_types import BY_CODE
from zonnx.ops._arrays import Array
from zonnx.ops._families._sizes_in_graphs import Size, minus, over, plus, size_of, times, vector
from zonnx.ops._registry import function_body, kernel, shape_rule
from zonnx.ops._rewrite import Rewriter, known_element, known_shape
from zonnx.ops._shapes import normalize_axis, require, scalar_size, shaped, unify


class _Grouping(NamedTuple):
    radix: int
    digits: int

    @property
    def bits(self) -> int:
        return int((self.radix**self.digits - 1).bit_length())

    def words(self, count: Dim, word_bits: int) -> Dim:
        return _dims.ceil_div(_dims.ceil_div(count, self.digits) * self.bits, word_bits)


def _grouping(bits: int | None, radix: int | None, group_size: int | None) -> _Grouping:
    if bits is not None:
        require(radix is None and group_size is None, "bits excludes radix and group_size")
        require(1 <= bits <= 8, f"bits is {bits}, not 1-8")
        return _Grouping(2**bits, 1)
    require(radix is not None and group_size is not None, "it needs bits, or radix and group_size")
    radix, digits = radix or 0, group_size or 0
    require(2 <= radix <= 256, f"radix is {radix}, not 2-256")
    fits = 1 <= digits < 63 and radix**digits < 2**63
    require(fits, f"group_size is {digits}: it must be positive, and a group must fit an int64")
    return _Grouping(radix, digits)


def _word_bits(output_type: int) -> int:
    is_word = output_type in (TensorProto.UINT8, TensorProto.UINT32)
    require(is_word, f"output_type is {output_type}, not UINT8 or UINT32")
    return BY_CODE[output_type].bits


@shape_rule("Pack")
def pack_shape(
    x: TensorType,
    *,
    axis: int,
    output_type: int,
    bits: int | None,
    radix: int | None,
    group_size: int | None,
) -> TensorType:
    grouping, word_bits = _grouping(bits, radix, group_size), _word_bits(output_type)
    if x.shape is None:
        return TensorType(BY_CODE[output_type], None)
    dims = list(x.shape)
    axis = normalize_axis(axis, len(dims))
    dims[axis] = grouping.words(dims[axis], word_bits)
    return TensorType(BY_CODE[output_type], tuple(dims))


@shape_rule("Unpack")
def unpack_shape(
    x: TensorType,
    count: TensorType,
    *,
    axis: int,
    bits: int | None,
    radix: int | None,
    group_size: int | None,
) -> TensorType:
    grouping, length = _grouping(bits, radix, group_size), scalar_size(count, "count", 0)
    require(count.rank in (None, 0), "count must be a scalar")
    dims = list(x.dims)
    axis = normalize_axis(axis, len(dims))
    if x.element is not None and x.element.bits:
        unify(dims[axis], grouping.words(length, x.element.bits), "the words that X has and needs")
    dims[axis] = length
    return shaped(*dims)


def _runs(x: Array, size: int, count: int) -> Array:
    """The last axis, cut or padded with zeros, as `count` runs of `size`."""
    if (missing := size * count - x.shape[-1]) > 0:
        x = np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, missing)])
    return x[..., : size * count].reshape(*x.shape[:-1], count, size)


def _flat(x: Array) -> Array:
    return x.reshape(*x.shape[:-2], x.shape[-2] * x.shape[-1])


def _number_type(grouping: _Grouping) -> np.dtype[Any]:
    return np.min_scalar_type(2**grouping.bits - 1).newbyteorder("<")


def _powers(grouping: _Grouping) -> Array:
    return (grouping.radix ** np.arange(grouping.digits)).astype(_number_type(grouping))


@kernel("Pack")
def pack(
    x: Array,
    *,
    axis: int,
    output_type: int,
    bits: int | None,
    radix: int | None,
    group_size: int | None,
) -> Array:
    grouping, word_bytes = _grouping(bits, radix, group_size), _word_bits(output_type) // 8
    groups = _runs(np.moveaxis(x, axis, -1), grouping.digits, -(-x.shape[axis] // grouping.digits))
    numbers = np.ascontiguousarray(groups @ _powers(grouping), _number_type(grouping))[..., None]
    stream = _flat(np.unpackbits(numbers.view(np.uint8), -1, grouping.bits, "little"))
    octets = np.packbits(stream, -1, "little")
    octets = np.ascontiguousarray(_runs(octets, word_bytes, -(-octets.shape[-1] // word_bytes)))
    return np.moveaxis(octets.view(f"<u{word_bytes}")[..., 0], -1, axis)


@kernel("Unpack")
def unpack(
    x: Array,
    count: Array,
    *,
    axis: int,
    bits: int | None,
    radix: int | None,
    group_size: int | None,
) -> Array:
    grouping, length = _grouping(bits, radix, group_size), count.item()
    require(length >= 0, f"count is {length}, which is negative")
    unify(x.shape[axis], grouping.words(length, 8 * x.itemsize), "the words that X has and needs")
    words = np.ascontiguousarray(np.moveaxis(x, axis, -1), x.dtype.newbyteorder("<"))
    stream = np.unpackbits(words.view(np.uint8), -1, bitorder="little")
    groups = _runs(stream, grouping.bits, -(-length // grouping.digits))
    dtype = _number_type(grouping)
    numbers = np.ascontiguousarray(_runs(np.packbits(groups, -1, "little"), dtype.itemsize, 1))
    digits = numbers.view(dtype)[..., 0]
    if grouping.digits > 1:
        digits = digits // _powers(grouping) % grouping.radix
    return np.moveaxis(_flat(digits)[..., :length].astype(np.uint8, copy=False), -1, axis)


class _Rows:
    """Changes of base along one axis of int64 numbers, in a function body."""

    def __init__(self, op: Rewriter, x: Value, axis: int) -> None:
        self._op = op
        self._order = list(range(len(known_shape(x))))
        self._order[axis], self._order[-1] = self._order[-1], self._order[axis]
        self._kept = [0] * (len(self._order) - 1)
        self._numbers = op.Cast(op.Transpose(x, perm=self._order), to=TensorProto.INT64)
        self._length: Size = size_of(op, x, axis)

    def split(self, base: int, digits: int) -> None:
        """Each number becomes this many digits, the least significant first."""
        op, self._length = self._op, times(self._op, self._length, digits)
        shifted = op.Div(op.Unsqueeze(self._numbers, [-1]), [base**k for k in range(digits)])
        self._numbers = self._reshaped(op.Mod(shifted, base), self._length)

    def join(self, base: int, digits: int) -> None:
        """Each run of this many digits becomes a number. The last run is padded with zeros."""
        op = self._op
        runs = over(op, plus(op, self._length, digits - 1), digits)
        missing = minus(op, times(op, runs, digits), self._length)
        padded = op.Pad(self._numbers, vector(op, *self._kept, 0, *self._kept, missing))
        # ReduceSum would not do: some runtimes add integers up as doubles.
        sums = op.CumSum(
            op.Mul(self._reshaped(padded, runs, digits), [base**k for k in range(digits)]), -1
        )
        self._numbers, self._length = op.Gather(sums, digits - 1, axis=len(self._order)), runs

    def result(self, code: int, length: Size | None = None) -> Value:
        op, numbers = self._op, self._numbers
        if length is not None:
            numbers = op.Slice(numbers, [0], vector(op, length), [len(self._kept)])
        return op.Transpose(op.Cast(numbers, to=code), perm=self._order)

    def _reshaped(self, x: Value, *tail: Size) -> Value:
        # A zero in `tail` is copied from a size of `x` that is zero as well.
        return self._op.Reshape(x, vector(self._op, *self._kept, *tail))


@function_body("Pack", since=29)
def pack_body(
    op: Rewriter,
    x: Value,
    *,
    axis: int,
    output_type: int,
    bits: int | None,
    radix: int | None,
    group_size: int | None,
) -> Value:
    grouping, rows = _grouping(bits, radix, group_size), _Rows(op, x, axis)
    if grouping.digits > 1:
        rows.join(*grouping)
    rows.split(2, grouping.bits)
    rows.join(2, _word_bits(output_type))
    return rows.result(output_type)


@function_body("Unpack", since=29)
def unpack_body(
    op: Rewriter,
    x: Value,
    count: Value,
    *,
    axis: int,
    bits: int | None,
    radix: int | None,
    group_size: int | None,
) -> Value:
    grouping, rows = _grouping(bits, radix, group_size), _Rows(op, x, axis)
    rows.split(2, known_element(x).bits)
    rows.join(2, grouping.bits)
    if grouping.digits > 1:
        rows.split(*grouping)
    return rows.result(TensorProto.UINT8, count)
