"""Writes a safetensors file from views. The library would first copy every tensor into memory."""

import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CODES = {
    "bool": "BOOL",
    "bfloat16": "BF16",
    **{f"float{bits}": f"F{bits}" for bits in (16, 32, 64)},
    **{f"int{bits}": f"I{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"U{bits}" for bits in (8, 16, 32, 64)},
}
_PIECE_BYTES = 4 << 20


def write_safetensors(arrays: Mapping[str, NDArray[Any]], path: Path) -> None:
    # The format allows no gaps, so only this order keeps every tensor aligned.
    widest_first = sorted(arrays.items(), key=lambda entry: -entry[1].itemsize)
    entries, offset = {}, 0
    for name, array in widest_first:
        span = offset, (offset := offset + array.nbytes)
        code = _CODES[array.dtype.name]
        entries[name] = {"dtype": code, "shape": array.shape, "data_offsets": span}
    header = json.dumps(entries, separators=(",", ":")).encode()
    header += b" " * (-len(header) % 8)
    with path.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        for _, array in widest_first:
            for piece in _contiguous_pieces(array):
                file.write(piece.reshape(-1).view(np.uint8).data)


def _contiguous_pieces(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    if array.flags.c_contiguous:
        yield array
        return
    rows = max(_PIECE_BYTES // array[:1].nbytes, 1)
    for start in range(0, len(array), rows):
        yield np.ascontiguousarray(array[start : start + rows])
