from collections.abc import Iterator

import numpy as np

from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats, ints


@samples("Gather")
def gather_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, indices = floats(rng, 3, 4, 5), rng.integers(-3, 3, (2, 2))
    yield Sample("listed", [x, indices], {"axis": int(rng.integers(-3, 3))}, constants=[1])
    yield Sample("computed", [x, indices.astype(np.int32)], {"axis": -1})
    yield Sample("one_string", [np.array(["a", "b"], object), np.int64(-1)], constants=[1])
    yield Sample("none", [x, ints()])
