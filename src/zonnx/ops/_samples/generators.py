from collections.abc import Iterator

import numpy as np

from zonnx import helper, numpy_helper
from zonnx._messages import TensorProto
from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats, ints


@samples("Constant")
def constant_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 2, 3)
    yield Sample("tensor", [], {"value": x})
    yield Sample("integer_tensor", [], {"value": rng.integers(-9, 9, 3)}, opset=9)
    yield Sample("int", [], {"value_int": int(rng.integers(9))})
    yield Sample("ints", [], {"value_ints": [3, -1]})
    yield Sample("float", [], {"value_float": 0.1})
    yield Sample("floats", [], {"value_floats": x[0].tolist()})
    yield Sample("string", [], {"value_string": "één"})
    yield Sample("strings", [], {"value_strings": ["a", ""]})
    values, indices = map(numpy_helper.from_array, (x[0], ints(0, 2, 7)))
    yield Sample("sparse", [], {"sparse_value": helper.make_sparse_tensor(values, indices, [2, 4])})


@samples("ConstantOfShape")
def constant_of_shape_samples(rng: np.random.Generator) -> Iterator[Sample]:
    shape = rng.integers(1, 4, 3)
    yield Sample("zeros", [shape])
    yield Sample("integers", [shape], {"value": ints(7)}, constants=[0])
    yield Sample("booleans", [shape], {"value": np.ones(1, bool)}, opset=9)
    yield Sample("scalar", [ints()], {"value": floats(rng, 1)})
    yield Sample("empty", [ints(2, 0)], constants=[0])


@samples("EyeLike")
def eye_like_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, *rng.integers(1, 5, 2))
    yield Sample("main_diagonal", [x])
    yield Sample("offset", [x], {"k": int(rng.integers(-5, 5)), "dtype": TensorProto.INT64})


@samples("Range")
def range_samples(rng: np.random.Generator) -> Iterator[Sample]:
    start, limit, delta = rng.integers(-9, 0), rng.integers(1, 9), rng.integers(1, 4)
    yield Sample("rising", [start, limit, delta])
    yield Sample("falling", [limit, start, -delta], constants=[0, 1, 2], opset=11)
    yield Sample("empty", [limit, start, delta], constants=[0, 1, 2])
    for dtype in np.float32, np.float16:
        numbers = [dtype(start), dtype(limit), dtype(0.75)]
        yield Sample(dtype.__name__, numbers, constants=[0, 1, 2])


@samples("Identity")
def identity_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("tensor", [floats(rng, 2, 3)])
    yield Sample("integers", [rng.integers(0, 9, 2)], opset=1)
    yield Sample("sequence", [[floats(rng, 2), floats(rng, 3)]], opset=16)
