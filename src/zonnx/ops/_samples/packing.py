from collections.abc import Iterator
from typing import Any

import numpy as np

from zonnx.ops._arrays import Array
from zonnx.ops._families._gguf_blocks import FORMATS
from zonnx.ops._families.bit_packing import pack
from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample


def _codes(rng: np.random.Generator) -> Iterator[tuple[str, Array, dict[str, Any], int]]:
    """A name, codes, the attributes that Pack and Unpack share, and the type of the words."""
    bits, axis = int(rng.integers(1, 9)), int(rng.integers(-2, 2))
    yield (
        "bits",
        rng.integers(2**bits, size=(5, 7), dtype=np.uint8),
        {"bits": bits, "axis": axis},
        2,
    )
    yield (
        "ternary",
        rng.integers(3, size=(2, 23), dtype=np.uint8),
        {"radix": 3, "group_size": 5, "axis": 1},
        12,
    )
    yield (
        "widest",
        rng.integers(3, size=50, dtype=np.uint8),
        {"radix": 3, "group_size": 39, "axis": 0},
        2,
    )
    yield "empty", np.zeros((2, 0), np.uint8), {"bits": bits, "axis": axis}, 12


@samples("Pack")
def pack_samples(rng: np.random.Generator) -> Iterator[Sample]:
    for name, codes, attributes, word in _codes(rng):
        yield Sample(name, [codes], {**attributes, "output_type": word})


@samples("Unpack")
def unpack_samples(rng: np.random.Generator) -> Iterator[Sample]:
    for name, codes, attributes, word in _codes(rng):
        stated: dict[str, Any] = dict.fromkeys(["bits", "radix", "group_size"]) | attributes
        count = np.int64(codes.shape[attributes["axis"]])
        words = pack(codes, output_type=word, **stated)
        yield Sample(name, [words, count], attributes, constants=[1] if word == 2 else [])


@samples("DequantizePacked")
def dequantize_packed_samples(rng: np.random.Generator) -> Iterator[Sample]:
    for index, name in enumerate(rng.choice(list(FORMATS), 4, replace=False).tolist()):
        elements, layout, _ = FORMATS[name]
        # Bytes below 64 keep every scale finite.
        payload = rng.integers(64, size=2 * layout.itemsize, dtype=np.uint8)
        attributes = {"format": name, "shape": [2, elements], "output_dtype": 11 if index else 1}
        yield Sample(name.removeprefix("gguf:"), [payload], attributes, constants=[0][: index % 2])
