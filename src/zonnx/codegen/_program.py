"""What a target makes of a model."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from numpy.typing import NDArray

WEIGHTS_FILE = "weights.safetensors"


class Program(NamedTuple):
    source: str
    weights: Mapping[str, NDArray[Any]]
    """Views of the model's own tensors, in any layout."""


class UnsupportedError(ValueError):
    """The target cannot express some of a model. `reasons` has a line for each node or value."""

    def __init__(self, message: str, reasons: tuple[str, ...] = ()) -> None:
        super().__init__(message)
        self.reasons = reasons
