"""Protobuf's wire format by hand, so that a test's input owes nothing to the code under test."""

import struct

VARINT, FIXED64, DELIMITED, GROUP_START, GROUP_END, FIXED32 = range(6)


def varint(value, width=1):
    """`value` in base 128, padded to at least `width` bytes. A negative one takes ten."""
    value %= 2**64
    count = max(width, -(-value.bit_length() // 7))
    digits = [value >> 7 * place & 0x7F for place in range(count)]
    return bytes([digit | 0x80 for digit in digits[:-1]] + digits[-1:])


def tag(number, wire_type):
    return varint(number * 8 + wire_type)


def integer(number, value):
    return tag(number, VARINT) + varint(value)


def float32(number, value):
    return tag(number, FIXED32) + floats(value)


def delimited(number, *parts):
    """A string, a child or a packed run, joined from `parts`, which are text or bytes."""
    body = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    return tag(number, DELIMITED) + varint(len(body)) + body


def group(number, *parts):
    return b"".join([tag(number, GROUP_START), *parts, tag(number, GROUP_END)])


def floats(*values):
    """The body of a packed run of floats, which is also their raw_data."""
    return struct.pack(f"<{len(values)}f", *values)


def nested(numbers, repeats):
    """An empty message inside the fields `numbers`, outermost first, `repeats` times over."""
    headers, size = [], 0
    for number in reversed(numbers * repeats):
        headers.append(tag(number, DELIMITED) + varint(size))
        size += len(headers[-1])
    return b"".join(reversed(headers))
