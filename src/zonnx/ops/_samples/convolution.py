import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from zonnx.ops._families._windows import slides
from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats, ints


def random_window(rng: np.random.Generator, rank: int, *, dilated: bool = True) -> dict[str, Any]:
    """Attributes for a window that fits a size of 5 or more."""
    taps = rng.integers(1, 4, rank)
    window = {
        "kernel_shape": taps.tolist(),
        "strides": rng.integers(1, 4, rank).tolist(),
        "pads": rng.integers(0, np.tile(taps, 2)).tolist(),
    }
    return window | ({"dilations": rng.integers(1, 3, rank).tolist()} if dilated else {})


def random_image(rng: np.random.Generator, channels: int, rank: int) -> Any:
    return floats(rng, 2, channels, *rng.integers(5, 9, rank))


@samples("Conv")
def conv_samples(rng: np.random.Generator) -> Iterator[Sample]:
    for name, rank, group in ("1d", 1, 1), ("grouped", 2, 2), ("depthwise", 2, 4), ("3d", 3, 1):
        window = random_window(rng, rank)
        w = floats(rng, 8, 4 // group, *window["kernel_shape"])
        inputs = [random_image(rng, 4, rank), w, floats(rng, 8)]
        yield Sample(name, inputs, window | {"group": group})
    x, w = random_image(rng, 2, 2), floats(rng, 3, 2, 2, 3)
    for auto_pad in "SAME_UPPER", "SAME_LOWER", "VALID":
        yield Sample(auto_pad.lower(), [x, w], {"auto_pad": auto_pad, "strides": [1, 2]})
    yield Sample("pointwise", [x, floats(rng, 3, 2, 1, 1)])
    yield Sample("empty_batch", [x[:0], w])
    yield Sample("float16", [x.astype(np.float16), w.astype(np.float16)])


@samples("ConvTranspose")
def conv_transpose_samples(rng: np.random.Generator) -> Iterator[Sample]:
    for name, rank, group in ("1d", 1, 1), ("grouped", 2, 2), ("depthwise", 2, 4), ("3d", 3, 1):
        window = random_window(rng, rank)
        window |= {"group": group, "output_padding": rng.integers(0, window["strides"]).tolist()}
        w = floats(rng, 4, 2, *window["kernel_shape"])
        yield Sample(name, [random_image(rng, 4, rank), w, floats(rng, 2 * group)], window)
    x, w = floats(rng, 1, 2, 2, 3), floats(rng, 2, 3, 3, 4)
    for auto_pad in "SAME_UPPER", "SAME_LOWER", "VALID":
        yield Sample(auto_pad.lower(), [x, w], {"auto_pad": auto_pad, "strides": [2, 2]})
    sizes = [int(rng.integers(3, 6)), int(rng.integers(5, 9))]
    yield Sample("output_shape", [x, w], {"strides": [2, 2], "output_shape": sizes})


@samples("Col2Im")
def col2im_samples(rng: np.random.Generator) -> Iterator[Sample]:
    for name, rank, dilated in ("2d", 2, True), ("3d", 3, False), ("3d_dilated", 3, True):
        window = random_window(rng, rank, dilated=dilated)
        sizes = rng.integers(5, 8, rank).tolist()
        blocks = math.prod(axis.stops for axis in slides(sizes, **window))
        taps = window.pop("kernel_shape")
        inputs = [floats(rng, 2, 2 * math.prod(taps), blocks), ints(*sizes), ints(*taps)]
        yield Sample(name, inputs, window, constants=[1, 2])
