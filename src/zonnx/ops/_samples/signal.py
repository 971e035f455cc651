from collections.abc import Iterator

import numpy as np

from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats


@samples("DFT")
def dft_samples(rng: np.random.Generator) -> Iterator[Sample]:
    real, pairs = floats(rng, 2, 5, 4, 1), floats(rng, 2, 5, 4, 2)
    length, axis = np.int64(rng.integers(3, 8)), np.int64(rng.choice([-3, -2, 1, 2]))
    yield Sample("default_axis", [real])
    yield Sample("old_default_axis", [pairs], opset=17)
    yield Sample("inverse", [pairs, length, axis], {"inverse": 1}, constants=[1, 2])
    yield Sample("computed_axis", [pairs, None, axis])
    yield Sample("to_one_side", [real, length], {"onesided": 1}, constants=[1])
    yield Sample("from_one_side", [pairs], {"onesided": 1, "inverse": 1})
    yield Sample("double", [real.astype(np.float64), length])


@samples("STFT")
def stft_samples(rng: np.random.Generator) -> Iterator[Sample]:
    step, length = np.int64(rng.integers(1, 5)), int(rng.integers(3, 9))
    real, window = floats(rng, 2, 16, 1), floats(rng, length)
    yield Sample("window", [real, step, window], constants=[1])
    yield Sample("frame_length", [real, step, None, np.int64(length)])
    yield Sample("complex", [floats(rng, 1, 16, 2), step, window], {"onesided": 0}, constants=[1])


@samples("BlackmanWindow", "HammingWindow", "HannWindow")
def window_samples(rng: np.random.Generator) -> Iterator[Sample]:
    size = np.int64(rng.integers(2, 12))
    yield Sample("periodic", [size])
    yield Sample("symmetric", [size], {"periodic": 0}, opset=17, constants=[0])
    yield Sample("float16", [size.astype(np.int32)], {"output_datatype": 10})


@samples("MelWeightMatrix")
def mel_samples(rng: np.random.Generator) -> Iterator[Sample]:
    sizes = np.array([rng.integers(2, 12), rng.integers(16, 64), 8000])
    edges = rng.uniform([0, 2000], [300, 3900]).astype(np.float32)
    yield Sample("constant", [*sizes, *edges], constants=range(5))
    yield Sample("double", [*sizes, *edges], {"output_datatype": 11})
