"""Seeded encodings of any message, spelled in all the ways that the wire format allows."""

import os
import struct

from tests.support import wire
from tools import message_spec

MESSAGES, ENUMS = ({each.name: each for each in kind} for kind in message_spec.read())

INTEGERS = [0, 1, -1, 2, 127, 128, 300, 2**31 - 1, -(2**31), 2**32, 2**63 - 1, -(2**63)]
FLOATS = [0.0, -0.0, 1.0, 0.1, -2.5, 1e-5, 1e-45, 1e30, float("inf"), float("nan")]
TEXTS = ["", "a", "b", "x\0y", "é\n'\"\\", "模型", "fifteen letters", "sixteen  letters", "z" * 200]


def seeds(count):
    """`count` seeds, times ZONNX_TEST_EFFORT for a longer run."""
    return range(count * int(os.environ.get("ZONNX_TEST_EFFORT", "1")))


def encoding(rng, name, depth=3):
    """A valid message called `name`, whose fields repeat and come in any order."""
    fields = [field for field in MESSAGES[name].fields if depth or field.type != "message"]
    chosen = rng.choices(fields, k=rng.randrange(6)) if fields else []
    parts = [_known_field(rng, field, depth) for field in chosen]
    if rng.random() < 0.1:
        parts.insert(rng.randint(0, len(parts)), _unknown_field(rng))
    return b"".join(parts)


def mutated(rng, data):
    """`data` with a few bytes changed, added, dropped or repeated."""
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        start = rng.randint(0, len(data))
        replacement = rng.choice([b"", rng.randbytes(1), b"\x80", b"\0", data[start : start + 8]])
        data[start : start + rng.randrange(3)] = replacement
    return bytes(data)


def _known_field(rng, field, depth):
    if field.type == "message":
        return wire.delimited(field.number, encoding(rng, field.target, depth - 1))
    if field.type in ("string", "bytes"):
        if rng.random() < 0.1:
            return wire.delimited(field.number, rng.randbytes(rng.choice([1, 3, 20, 5000])))
        return wire.delimited(field.number, rng.choice(TEXTS))
    if field.repeated and rng.random() < 0.5:
        run = b"".join(_number(rng, field) for _ in range(rng.randrange(5)))
        return wire.delimited(field.number, run * (600 if rng.random() < 0.02 else 1))
    wire_type = {"float": wire.FIXED32, "double": wire.FIXED64}.get(field.type, wire.VARINT)
    return wire.tag(field.number, wire_type) + _number(rng, field)


def _number(rng, field):
    if field.type in ("float", "double"):
        return struct.pack("<f" if field.type == "float" else "<d", rng.choice(FLOATS))
    choices = [*ENUMS[field.target].values.values(), 99] if field.type == "enum" else INTEGERS
    return wire.varint(rng.choice(choices), width=rng.choice([1, 1, 1, 3, 10]))


def _unknown_field(rng):
    number = rng.choice([31, 32, 100, 2**29 - 1])
    return rng.choice(
        [
            wire.integer(number, rng.choice(INTEGERS)),
            wire.float32(number, rng.choice(FLOATS)),
            wire.tag(number, wire.FIXED64) + rng.randbytes(8),
            wire.delimited(number, rng.choice(TEXTS)),
            wire.group(number, wire.integer(1, 5), wire.group(2)),
        ]
    )
