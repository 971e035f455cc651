from collections.abc import Iterator

import numpy as np

from zonnx.ops._families.unary import FAMILY
from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats


@samples(*FAMILY)
def unary_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("float", [floats(rng, 3, 4) * 2])
    yield Sample("float16", [floats(rng, 5, dtype=np.float16)])
    yield Sample("scalar", [floats(rng, dtype=np.float64)])
    yield Sample("empty", [floats(rng, 2, 0)])
    yield Sample("infinities", [np.array([0, np.inf, -np.inf, np.nan], np.float32)])


@samples("Abs", "Neg", "Sign")
def integer_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("integers", [rng.integers(-3, 4, 6, np.int32)])


@samples("Round")
def round_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("ties", [np.arange(-4, 4, dtype=np.float32) + 0.5])
