"""A model, and inputs with the outputs that they should give."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from zonnx._messages import ModelProto

__all__ = ["TestCase"]


@dataclass
class TestCase:
    """It has `model` and `data_sets`, or else they are in the folder `model_dir`."""

    name: str
    model_name: str
    url: str | None
    model_dir: str | None
    model: ModelProto | None
    data_sets: Sequence[tuple[Sequence[Any], Sequence[Any]]] | None
    kind: str
    rtol: float
    atol: float
    __test__: bool = False  # or pytest would collect the class
