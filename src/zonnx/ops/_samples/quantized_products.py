from collections.abc import Iterator
from typing import Any

import numpy as np

from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample
from zonnx.ops._samples.quantization import codes, scales


@samples("MatMulInteger")
def matmul_integer_samples(rng: np.random.Generator) -> Iterator[Sample]:
    a, b = codes(rng, np.uint8, 2, 3, 4), codes(rng, np.uint8, 4, 5)
    yield Sample("no_zero_points", [a, b])
    yield Sample("per_column", [a, b, codes(rng, np.uint8), codes(rng, np.uint8, 5)])
    yield Sample("per_row", [a[0], b, codes(rng, np.uint8, 3)])
    yield Sample("vector", [codes(rng, np.int8, 4), codes(rng, np.int8, 2, 4, 3)])
    yield Sample("long_sums", [codes(rng, np.uint8, 2, 1500), codes(rng, np.uint8, 1500, 2)])


@samples("QLinearMatMul")
def qlinear_matmul_samples(rng: np.random.Generator) -> Iterator[Sample]:
    a = [codes(rng, np.uint8, 2, 3, 4), scales(rng), np.uint8(120)]
    y = [np.float32(0.03), np.uint8(130)]
    for name, shape in {"per_tensor": (), "per_column": (5,)}.items():
        b = [codes(rng, np.uint8, 4, 5), scales(rng, *shape), codes(rng, np.uint8, *shape)]
        yield Sample(name, [*a, *b, *y], opset=10)


def _window(rng: np.random.Generator) -> dict[str, Any]:
    strides, dilations = rng.integers(1, 3, (2, 2)).tolist()
    pads = rng.integers(2, size=4).tolist()
    return {"group": 2, "pads": pads, "strides": strides, "dilations": dilations}


@samples("ConvInteger")
def conv_integer_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, w = codes(rng, np.uint8, 2, 4, 5, 5), codes(rng, np.uint8, 6, 2, 2, 3)
    yield Sample("grouped", [x, w, codes(rng, np.uint8), codes(rng, np.uint8)], _window(rng))
    yield Sample("long_sums", [codes(rng, np.uint8, 1, 500, 4), codes(rng, np.uint8, 2, 500, 3)])


@samples("QLinearConv")
def qlinear_conv_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = [codes(rng, np.uint8, 2, 4, 5, 5), scales(rng), np.uint8(120)]
    w = [codes(rng, np.uint8, 6, 2, 2, 3), scales(rng, 6), np.full(6, 128, np.uint8)]
    y = [np.float32(0.05), np.uint8(130)]
    bias = rng.integers(-5000, 5000, 6, np.int32)
    yield Sample("per_channel", [*x, *w, *y, bias], _window(rng))
    yield Sample("same_size", [*x, *w, *y], {"group": 2, "auto_pad": "SAME_LOWER"})
