from collections.abc import Iterator

import numpy as np

from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats


@samples("Softmax", "LogSoftmax", "Hardmax")
def softmax_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 2, 3, 4)
    axis = int(rng.integers(-3, 2))
    yield Sample("default_axis", [x])
    yield Sample("inner_axis", [x], {"axis": axis})
    yield Sample("large_numbers", [x + 10_000])
    yield Sample("one_low_row", [x - np.array([[0], [95], [0]], np.float32)])
    yield Sample("float16", [x.astype(np.float16)])
    yield Sample("empty", [floats(rng, 0, 3)])
    yield Sample("empty_tail", [floats(rng, 2, 3, 0)], opset=11)
    yield Sample("flattened_tail", [x], {"axis": axis}, opset=11)
