import math
from collections.abc import Iterator

import numpy as np

from zonnx.ops._families._windows import slides
from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats, ints
from zonnx.ops._samples.convolution import random_image, random_window


@samples("GridSample")
def grid_sample_samples(rng: np.random.Generator) -> Iterator[Sample]:
    image = [floats(rng, 2, 2, 4, 5), 2 * floats(rng, 2, 3, 4, 2)]
    volume = [floats(rng, 1, 2, 3, 1, 4), floats(rng, 1, 2, 3, 2, 3)]
    for padding in "zeros", "border", "reflection":
        attributes = {"padding_mode": padding, "align_corners": int(rng.integers(2))}
        for mode in "nearest", "linear", "cubic":
            yield Sample(f"{mode}_{padding}", image, attributes | {"mode": mode})
    yield Sample("volume", volume)


@samples("AffineGrid")
def affine_grid_samples(rng: np.random.Generator) -> Iterator[Sample]:
    for rank in 2, 3:
        inputs = [floats(rng, 2, rank, rank + 1), ints(2, 3, *rng.integers(2, 5, rank))]
        yield Sample(f"{rank}d", inputs, {"align_corners": int(rng.integers(2))}, constants=[1])


@samples("DeformConv")
def deform_conv_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, window = random_image(rng, 4, 2), random_window(rng, 2)
    stops = [axis.stops for axis in slides(x.shape[2:], **window)]
    taps = math.prod(window["kernel_shape"])
    w = floats(rng, 2, 4, *window["kernel_shape"])
    yield Sample("plain", [x, w, floats(rng, 2, 2 * taps, *stops)], window)
    fields = floats(rng, 2, 4 * taps, *stops), floats(rng, 2), floats(rng, 2, 2 * taps, *stops)
    grouped = window | {"group": 2, "offset_group": 2}
    yield Sample("groups_and_mask", [x, w[:, :2].copy(), *fields], grouped)
