from collections.abc import Iterator

import numpy as np

from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats, ints
from zonnx.ops._samples.convolution import random_image, random_window


@samples("MaxPool", "AveragePool", "LpPool")
def pool_samples(rng: np.random.Generator) -> Iterator[Sample]:
    for rank in 1, 2, 3:
        yield Sample(f"{rank}d", [random_image(rng, 2, rank)], random_window(rng, rank))
    x = random_image(rng, 2, 2)
    yield Sample("ceil_mode", [x], random_window(rng, 2, dilated=False) | {"ceil_mode": 1})
    for auto_pad in "SAME_UPPER", "SAME_LOWER", "VALID":
        window = {"auto_pad": auto_pad, "kernel_shape": [2, 3], "strides": [1, 2]}
        yield Sample(auto_pad.lower(), [x], window)
    yield Sample("whole_image", [x], {"kernel_shape": x.shape[2:]})
    yield Sample("float16", [x.astype(np.float16)], {"kernel_shape": [2, 2]})


@samples("MaxPool")
def max_pool_samples(rng: np.random.Generator) -> Iterator[Sample]:
    ties = random_image(rng, 2, 2).round()
    for order in 0, 1:
        window = random_window(rng, 2) | {"storage_order": order}
        yield Sample(f"indices_in_order_{order}", [ties], window, outputs=2)
    yield Sample("int8", [ties.astype(np.int8)], random_window(rng, 2))


@samples("AveragePool")
def average_pool_samples(rng: np.random.Generator) -> Iterator[Sample]:
    for ceil_mode in 0, 1:
        window = random_window(rng, 2, dilated=False)
        window |= {"count_include_pad": 1, "ceil_mode": ceil_mode}
        yield Sample(f"counted_pads_ceil_{ceil_mode}", [random_image(rng, 2, 2)], window)


@samples("LpPool")
def lp_pool_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("p3", [random_image(rng, 2, 1)], {"kernel_shape": [3], "p": 3})


@samples("GlobalMaxPool", "GlobalAveragePool", "GlobalLpPool")
def global_pool_samples(rng: np.random.Generator) -> Iterator[Sample]:
    for rank in 1, 2, 3:
        yield Sample(f"{rank}d", [random_image(rng, 3, rank)])


@samples("MaxUnpool")
def max_unpool_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, indices = floats(rng, 1, 2, 2, 3), rng.permutation(36)[:12].reshape(1, 2, 2, 3)
    window = {"kernel_shape": [2, 2], "strides": [2, 2]}
    yield Sample("implied_shape", [x, indices], window)
    yield Sample("pads", [x, indices], window | {"pads": [1, 0, 0, 0]})
    yield Sample("output_shape", [x, indices, ints(1, 2, 5, 7)], window, constants=[2])
