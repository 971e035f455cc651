"""What a generated script may call."""

import itertools
from typing import Any

import numpy as np


def merged(message: Any, **fields: Any) -> Any:
    """Adds the fields that the helper has no argument for."""
    message.MergeFrom(type(message)(**fields))
    return message


def split_strings(joined: np.ndarray, bounds: np.ndarray) -> list[bytes]:
    text = joined.tobytes()
    return [text[start:end] for start, end in itertools.pairwise(bounds.tolist())]
