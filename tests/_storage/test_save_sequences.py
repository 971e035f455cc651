"""Random saves into one folder, in any layout and format, never change another model's weights."""

import random

import numpy as np
import pytest

import zonnx
from tests.support.weighted import listing
from zonnx import helper, numpy_helper
from zonnx.external_data_helper import convert_model_to_external_data

NAMES = ["a.onnx", "b.onnx", "c.pb", "d.json", "e.onnxtxt"]
THRESHOLD = 16


def random_tensor(rng, index):
    values = np.frombuffer(rng.randbytes(rng.choice([8, 40, 80])), "u1")
    return numpy_helper.from_array(values, f"w{index}")


def weights_of(model):
    return [numpy_helper.to_array(tensor).tobytes() for tensor in model.graph.initializer]


def random_model(rng, saved):
    """A new model, or a saved one that may be edited or only partly loaded, and its weights."""
    if not saved or rng.random() < 0.2:
        tensors = [random_tensor(rng, index) for index in range(rng.randint(1, 3))]
        model = helper.make_model(helper.make_graph([], "g", [], [], tensors))
        return model, weights_of(model)
    source = rng.choice(sorted(saved))
    model = zonnx.load(source, mmap=rng.random() < 0.5, load_external_data=rng.random() < 0.5)
    weights = list(saved[source])
    if rng.random() < 0.7:
        index = rng.randrange(len(weights))
        model.graph.initializer[index].CopyFrom(tensor := random_tensor(rng, index))
        weights[index] = tensor.raw_data
    return model, weights


def save_in_random_layout(rng, model, path):
    location = rng.choice([None, "shared", "a.onnx.data"])
    if rng.random() < 0.3:
        convert_model_to_external_data(model, rng.random() < 0.5, location or "shared", THRESHOLD)
        options = {}
    else:
        options = rng.choice(
            [
                {},
                {"save_as_external_data": True},
                {"save_as_external_data": True, "all_tensors_to_one_file": False},
                {"max_shard_bytes": 100},
            ]
        )
    zonnx.save(model, path, location=location, size_threshold=THRESHOLD, **options)


@pytest.mark.parametrize("seed", range(25))
def test_every_model_keeps_its_weights(tmp_path, seed):
    rng = random.Random(seed)
    names = rng.sample(NAMES, rng.choice([2, 5]))
    saved = {}
    for _ in range(8):
        path = tmp_path / rng.choice(names)
        model, saved[path] = random_model(rng, saved)
        save_in_random_layout(rng, model, path)
        assert {path: weights_of(zonnx.load(path)) for path in saved} == saved
    assert not [name for name in listing(tmp_path) if name.endswith(".tmp")]
