"""A small model with weights, on disk in either layout, written without the code under test."""

import numpy as np
import pytest

from tests.support.wire import delimited, integer
from zonnx.numpy_helper import to_array

COUNT = 20_000
SIZE = 4 * COUNT

both_layouts = pytest.mark.parametrize("external", [False, True], ids=["one_file", "external"])
both_modes = pytest.mark.parametrize("mmap", [False, True], ids=["read", "mapped"])


def weights(seed=0):
    return [np.arange(COUNT, dtype="<f4") + seed + 10 * index for index in range(3)]


def tensor_header(name, dims):
    return b"".join(integer(1, dim) for dim in dims) + integer(2, 1) + delimited(8, name)


def external_tensor(name, dims, **entries):
    pairs = (delimited(13, delimited(1, k), delimited(2, str(v))) for k, v in entries.items())
    return tensor_header(name, dims) + b"".join(pairs) + integer(14, 1)


def model_of(*tensors):
    return integer(1, 10) + delimited(7, *(delimited(5, tensor) for tensor in tensors))


def model_bytes(seed=0):
    arrays = enumerate(weights(seed))
    return model_of(
        *(tensor_header(f"w{i}", [COUNT]) + delimited(9, a.tobytes()) for i, a in arrays)
    )


def put(path, contents):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(contents)
    return path


def put_model(folder, external=False, seed=0, location="m.onnx.data"):
    """Writes folder/m.onnx, and returns that path."""
    if not external:
        return put(folder / "m.onnx", model_bytes(seed))
    put(folder / location.replace("\\", "/"), np.concatenate(weights(seed)).tobytes())
    tensors = (
        external_tensor(f"w{i}", [COUNT], location=location, offset=i * SIZE, length=SIZE)
        for i in range(3)
    )
    return put(folder / "m.onnx", model_of(*tensors))


def arrays_of(model):
    return [to_array(tensor) for tensor in model.graph.initializer]


def assert_weights(model, seed=0):
    np.testing.assert_array_equal(arrays_of(model), weights(seed), strict=True)


def entries_of(model):
    return [{e.key: e.value for e in tensor.external_data} for tensor in model.graph.initializer]


def listing(folder):
    return sorted(path.name for path in folder.iterdir())
