"""Holds a backend's results to the expected ones."""

from typing import Any

import numpy as np

from zonnx._runtime.feeds import normalized
from zonnx._runtime.values import describe
from zonnx.ops._arrays import is_float

ANY_VALUE = 1e30
"""The tolerance of random results. It is finite, so that JSON can hold it."""


def assert_similar(wanted: Any, got: Any, rtol: float, atol: float, where: str) -> None:
    if isinstance(wanted, dict):
        _require(isinstance(got, dict) and got.keys() == wanted.keys(), where, got, wanted)
        numbers = (np.array([entry[key] for key in wanted]) for entry in (got, wanted))
        np.testing.assert_allclose(*numbers, rtol, atol, err_msg=where)  # type: ignore[call-overload]
    elif isinstance(wanted, list | tuple):
        _require(isinstance(got, list | tuple) and len(got) == len(wanted), where, got, wanted)
        for index, pair in enumerate(zip(wanted, got, strict=True)):
            assert_similar(pair[0], pair[1], rtol, atol, f"{where}[{index}]")
    elif wanted is None or got is None:
        _require(got is wanted, where, got, wanted)
    else:
        _assert_similar_arrays(normalized(wanted), normalized(got), rtol, atol, where)


def _assert_similar_arrays(wanted: Any, got: Any, rtol: float, atol: float, where: str) -> None:
    is_alike = isinstance(got, np.ndarray) and (got.dtype, got.shape) == (
        wanted.dtype,
        wanted.shape,
    )
    _require(is_alike, where, got, wanted)
    if atol >= ANY_VALUE:
        return
    if is_float(wanted) or wanted.dtype.kind == "c":
        wide = complex if wanted.dtype.kind == "c" else float
        np.testing.assert_allclose(got.astype(wide), wanted.astype(wide), rtol, atol, err_msg=where)
    else:
        np.testing.assert_array_equal(got, wanted, err_msg=where)


def _require(condition: bool, where: str, got: Any, wanted: Any) -> None:
    if not condition:
        raise AssertionError(f"{where} is {describe(got)}, not {describe(wanted)}")
