"""Writes the codebooks of DequantizePacked, which are constants of the standard, from `onnx`."""

import json

from onnx.reference.ops._gguf_codebooks import CODEBOOKS

TARGET = "src/zonnx/ops/_families/gguf_codebooks.json"
ABOUT = (
    "The IQ codebooks of the ONNX standard's DequantizePacked, which come from GGML (copyright "
    "the ggml authors, MIT licence). A digit is an index into levels, and a word is a row. "
    "Written by tools/export_codebooks.py."
)
DIGITS_PER_LINE = 64


def _rows(width: int, bits: int, hexadecimal: str) -> list[str]:
    digits = "".join(
        str((byte >> shift) % 2**bits)
        for byte in bytes.fromhex(hexadecimal)
        for shift in range(0, 8, bits)
    )
    return [
        " ".join(digits[row : row + width] for row in range(line, line + DIGITS_PER_LINE, width))
        for line in range(0, len(digits), DIGITS_PER_LINE)
    ]


def outputs() -> dict[str, str]:
    books = {
        name.removesuffix("_grid"): {
            "width": width,
            "levels": levels,
            "rows": _rows(width, bits, text),
        }
        for name, (width, levels, bits, text) in CODEBOOKS.items()
    }
    return {TARGET: json.dumps({"about": ABOUT, **books}, indent=1) + "\n"}
