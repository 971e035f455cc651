from collections.abc import Iterator

import numpy as np

from zonnx._messages import TensorProto
from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats


@samples("Cast")
def cast_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 2, 3) * 9
    yield Sample("to_integers", [x], {"to": TensorProto.INT32})
    yield Sample("to_float16", [x.astype(np.float64)], {"to": TensorProto.FLOAT16}, opset=13)
    yield Sample("to_booleans", [np.array([0, -0.0, 0.1, np.nan])], {"to": TensorProto.BOOL})
    yield Sample("wrapping", [rng.integers(-999, 999, 4)], {"to": TensorProto.INT8}, opset=21)
    yield Sample("type_by_name", [x], {"to": "DOUBLE"}, opset=1)
    numbers = np.array([0.5, -3, 1024.25, np.nan, np.inf, -np.inf], np.float32)
    yield Sample("to_strings", [numbers], {"to": TensorProto.STRING}, opset=21)
    words = np.array(["3.14", "1E8", "-inf", "+INF", "NaN"], object)
    yield Sample("from_strings", [words], {"to": TensorProto.FLOAT}, opset=21)
    words = np.array(["-7", "9007199254740993"], object)
    yield Sample("strings_to_integers", [words], {"to": TensorProto.INT64}, opset=21)


@samples("CastLike")
def cast_like_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 2, 3) * 9
    yield Sample("to_integers", [x, np.zeros(0, np.int64)], constants=[0])
    yield Sample("to_float16", [x, floats(rng, 5, dtype=np.float16)], opset=15)


@samples("BitCast")
def bit_cast_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("float_to_integer", [floats(rng, 2, 3)], {"to": TensorProto.INT32})
    yield Sample("sign", [rng.integers(-99, 99, 4, np.int8)], {"to": TensorProto.UINT8})
    yield Sample("scalar", [floats(rng, dtype=np.float64)], {"to": TensorProto.UINT64})
