from collections.abc import Iterator
from typing import Any

import numpy as np

from zonnx._storage.element_types import BY_TYPE_STRING
from zonnx.ops._arrays import Array
from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats

INT4, FLOAT8 = BY_TYPE_STRING["int4"], BY_TYPE_STRING["float8e4m3fn"]


def codes(rng: np.random.Generator, dtype: type[np.integer[Any]], *shape: int) -> Array:
    limits = np.iinfo(dtype)
    return np.asarray(rng.integers(limits.min, limits.max + 1, shape)).astype(dtype)


def scales(rng: np.random.Generator, *shape: int) -> Array:
    return np.asarray(rng.uniform(0.005, 0.02, shape), np.float32)


def _granularities(rng: np.random.Generator) -> Iterator[tuple[str, Array, dict[str, Any], int]]:
    """For an input of shape [2, 5, 3]: a name, a scale, attributes and an opset."""
    axis = int(rng.integers(-3, 3))
    yield "per_tensor", scales(rng), {}, 10
    yield "per_axis", scales(rng, (2, 5, 3)[axis]), {"axis": axis}, 13
    yield "blocked", scales(rng, 2, 3, 3), {"block_size": 2}, 21


@samples("QuantizeLinear")
def quantize_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, scale = floats(rng, 2, 5, 3), scales(rng)
    for name, each, attributes, opset in _granularities(rng):
        zero_point = codes(rng, np.int8, *each.shape)
        yield Sample(name, [x, each, zero_point], attributes, opset=opset)
    yield Sample("no_zero_point", [x, scale])
    yield Sample("ties", [np.arange(-4, 4, dtype=np.float32) / 2, np.float32(1), np.uint8(3)])
    yield Sample("integers", [np.arange(-3, 9, dtype=np.int32), np.float32(4)], opset=13)
    yield Sample("output_dtype", [x, scales(rng, 5)], {"output_dtype": 3}, opset=21)
    yield Sample("int16", [x, scale / 100, codes(rng, np.int16)], opset=21)
    yield Sample("float16", [x.astype(np.float16), np.float16(1 / 64), np.int8(1)], opset=19)
    yield Sample("precision", [x.astype(np.float16), np.float16(0.01)], {"precision": 1}, opset=23)
    yield Sample("int4", [x, scale * 20], {"output_dtype": INT4.code}, opset=21)
    yield Sample("float8", [x, scale / 4, np.zeros((), FLOAT8.dtype)], opset=19, constants=[2])
    yield Sample("empty", [floats(rng, 0, 2), scale], opset=13)


@samples("DequantizeLinear")
def dequantize_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, scale = codes(rng, np.uint8, 2, 5, 3), scales(rng)
    for name, each, attributes, opset in _granularities(rng):
        zero_point = codes(rng, np.uint8, *each.shape)
        yield Sample(name, [x, each, zero_point], attributes, opset=opset)
    yield Sample("scalar", [codes(rng, np.int8), scale])
    yield Sample("int32", [codes(rng, np.int32, 4), scale], opset=10)
    yield Sample("int16", [codes(rng, np.int16, 4), scale, codes(rng, np.int16)], opset=21)
    yield Sample("float16", [x, scale.astype(np.float16)], opset=19)
    yield Sample("output_dtype", [x, scale], {"output_dtype": 10}, opset=23)
    yield Sample("float8", [floats(rng, 4, dtype=FLOAT8.dtype), scale], opset=19, constants=[0])
    weights = rng.integers(-8, 8, (2, 4)).astype(INT4.dtype)
    yield Sample("int4", [weights, scales(rng, 2, 2)], {"block_size": 2}, opset=21, constants=[0])


@samples("DynamicQuantizeLinear")
def dynamic_quantize_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 3, 4)
    for name, given in {
        "mixed": x,
        "positive": abs(x),
        "negative": -abs(x),
        "zeros": x * 0,
    }.items():
        yield Sample(name, [given], outputs=3)
