from collections.abc import Iterator

import numpy as np

from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats


@samples("CumSum", "CumProd")
def cumulative_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, axis = floats(rng, 2, 3, 4), rng.integers(-3, 3)
    yield Sample("inclusive", [x, axis])
    yield Sample("exclusive", [x, axis], {"exclusive": 1}, constants=[1])
    options = {"reverse": 1, "exclusive": int(rng.integers(2))}
    yield Sample("reverse", [x.astype(np.float16), axis], options, constants=[1])
    yield Sample("integers", [rng.integers(-3, 4, 5, np.int32), np.int32(0)], constants=[1])
    yield Sample("empty", [floats(rng, 0, 2), np.int64(0)], {"exclusive": 1})


@samples("LogCumSumExp")
def log_cum_sum_exp_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("large_numbers", [floats(rng, 2, 3, 4) * 500], {"axis": int(rng.integers(-3, 3))})
    yield Sample("float16", [floats(rng, 5, dtype=np.float16)])
    special = [-np.inf, -np.inf, 1, np.inf, np.inf, 2, np.nan, 3]
    yield Sample("infinities", [np.array(special, np.float32)])
