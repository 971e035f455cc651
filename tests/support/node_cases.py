"""The standard's node cases, which the installed onnx generates. They are cached on disk."""

import pickle
import warnings
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import numpy as np
from filelock import FileLock

import zonnx
from zonnx._storage import element_types

_CACHE = Path(__file__).parents[2] / "build" / f"node-cases-{version('onnx')}.pickle"


class NodeCase(NamedTuple):
    name: str
    encoded: bytes
    inputs: list
    outputs: list
    rtol: float
    atol: float

    @property
    def model(self):
        return zonnx.ModelProto.FromString(self.encoded)


@cache
def node_cases():
    _CACHE.parent.mkdir(exist_ok=True)
    with FileLock(_CACHE.with_suffix(".lock")):
        if not _CACHE.exists():
            partial = _CACHE.with_suffix(".partial")
            partial.write_bytes(pickle.dumps(_generate()))
            partial.replace(_CACHE)
    return [NodeCase(*fields) for fields in pickle.loads(_CACHE.read_bytes())]


def node_cases_of(operator):
    """The cases that consist of one node of this operator."""
    return _by_operator().get(operator, [])


def assert_matches(got, wanted, rtol, atol):
    if isinstance(wanted, list | tuple):
        assert len(got) == len(wanted)
        for got_part, wanted_part in zip(got, wanted, strict=True):
            assert_matches(got_part, wanted_part, rtol, atol)
    elif wanted is None or isinstance(wanted, dict):
        assert got == wanted
    else:
        element = element_types.of_dtype(wanted.dtype)
        assert (element_types.of_dtype(got.dtype), got.shape) == (element, wanted.shape)
        if element.kind == "float":
            rtol = max(rtol, 2**-6) if element.name == "BFLOAT16" else rtol
            np.testing.assert_allclose(got.astype(float), wanted.astype(float), rtol, atol)
        else:
            assert got.tolist() == wanted.tolist()


@cache
def _by_operator():
    found = {}
    for case in node_cases():
        first, *others = case.model.graph.node
        if not others and "_expanded" not in case.name:
            found.setdefault(f"{first.domain}.{first.op_type}".lstrip("."), []).append(case)
    return found


def _generate():
    import onnx
    from onnx.backend.test.case.node import collect_testcases

    def plain(value):
        if isinstance(value, onnx.TensorProto):
            return onnx.numpy_helper.to_array(value)
        if isinstance(value, list | tuple):
            return [plain(item) for item in value]
        if value is None or isinstance(value, dict):
            return value
        array = np.asarray(value)
        return array.astype(object) if array.dtype.kind == "U" else array

    with warnings.catch_warnings(action="ignore"):
        cases = collect_testcases(None)
    return [
        (c.name, c.model.SerializeToString(), *plain(c.data_sets[0]), c.rtol, c.atol) for c in cases
    ]
