from collections.abc import Iterator

import numpy as np

from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats


@samples("MatMul")
def matmul_samples(rng: np.random.Generator) -> Iterator[Sample]:
    m, k, n = rng.integers(1, 5, 3)
    yield Sample("batch_by_weight", [floats(rng, 2, 3, m, k), floats(rng, k, n)])
    yield Sample("broadcast", [floats(rng, 2, 1, m, k), floats(rng, 3, k, n)])
    yield Sample("vector_first", [floats(rng, k), floats(rng, 2, k, n)])
    yield Sample("vectors", [floats(rng, k), floats(rng, k)])
    yield Sample("nothing_to_sum", [floats(rng, 2, m, 0), floats(rng, 0, n)])
    yield Sample("integers", [rng.integers(-9, 9, (m, k)), rng.integers(-9, 9, (k, n))])
    yield Sample("float16", [floats(rng, k, k, dtype=np.float16)] * 2)


@samples("Gemm")
def gemm_samples(rng: np.random.Generator) -> Iterator[Sample]:
    m, k, n = rng.integers(1, 5, 3)
    a, b, c = floats(rng, m, k), floats(rng, k, n), floats(rng, n)
    scaled = {"alpha": 0.5, "beta": -2.0, "transA": 1, "transB": 1}
    yield Sample("no_bias", [a, b], opset=13)
    yield Sample("all_attributes", [a.T.copy(), b.T.copy(), c], scaled, opset=13)
    yield Sample("ignored_bias", [a, b, c * np.float32("nan")], {"beta": 0.0}, opset=13)
    yield Sample("broadcast_flag", [a, b, c], {"broadcast": 1}, opset=6)
    yield Sample("batched", [floats(rng, 2, k, m), b.T.copy(), c], scaled)
    yield Sample("vector", [a[0], b], {"transA": 1})
    yield Sample("integers", [rng.integers(-9, 9, (k, k)) for _ in range(3)], scaled)


@samples("GroupedMatMul")
def grouped_matmul_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, choices = floats(rng, 5, 3), rng.integers(0, 4, (5, 2))
    yield Sample("bias", [x, floats(rng, 4, 3, 2), choices, floats(rng, 4, 2)])
    yield Sample("transposed", [x, floats(rng, 4, 2, 3), choices.astype(np.int32)], {"transB": 1})


@samples("Det")
def det_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("matrix", [floats(rng, 3, 3)])
    yield Sample("batch", [floats(rng, 2, 1, 4, 4)])


@samples("Einsum")
def einsum_samples(rng: np.random.Generator) -> Iterator[Sample]:
    i, j, k = rng.integers(2, 5, 3)
    for name, equation, *shapes in [
        ("attention", "bhid, bhjd -> bhij", (2, 3, i, k), (2, 3, j, k)),
        ("implicit", "kj,ji", (i, j), (j, k)),
        ("capital_first", "aj,jB", (i, j), (j, k)),
        ("ellipsis", "...ij,...j->...i", (2, 1, i, j), (1, 3, j)),
        ("two_sums", "ijk,kj->i", (i, j, k), (k, j)),
        ("chain", "ij,jk,kl->li", (i, j), (j, k), (k, 2)),
        ("outer", "i,j", (i,), (j,)),
        ("diagonal", "...ii->...i", (2, i, i)),
        ("total", "ij->", (i, j)),
    ]:
        operands = [floats(rng, *shape) for shape in shapes]
        yield Sample(str(name), operands, {"equation": equation})
