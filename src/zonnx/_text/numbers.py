"""Numbers to and from decimal text, exactly. Long lists take no Python step per element."""

import math
import re
from array import array
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import TypeVar

_T = TypeVar("_T")

FLOAT_MAX = 3.4028234663852886e38

_CHUNK = 1 << 16
# A longer list is data that nobody reads: it gets the digits that always suffice, not the fewest.
_READABLE = 64
_NEGATIVE_ZERO = re.compile(r"-0(?![.\d])")


def chunks(values: Sequence[_T]) -> Iterator[Sequence[_T]]:
    """Slices that bound how many Python numbers exist at once."""
    return (values[start : start + _CHUNK] for start in range(0, len(values), _CHUNK))


def to_float32(number: float) -> float:
    return array("f", (number,))[0]


def spell_float(number: float) -> str:
    """Few digits that give this float32 back, whether or not the reader goes through a double."""
    return _spell_finite(number) if number and math.isfinite(number) else spell_double(number)


@lru_cache(1024)  # attributes repeat a few values many times
def _spell_finite(number: float) -> str:
    for digits in 6, 7, 8:
        text = f"{number:.{digits}g}"
        read = float(text)
        if to_float32(read) == number and abs(read) <= FLOAT_MAX and not _is_tie(read):
            return text
    return repr(number) if abs(number) == FLOAT_MAX else f"{number:.9g}"


def spell_double(number: float) -> str:
    if math.isnan(number):
        return "-nan" if math.copysign(1, number) < 0 else "nan"
    text = repr(number)
    return text if text == "-0.0" else text.removesuffix(".0")  # some read `-0` as the integer


def spell_floats(values: Sequence[float], separator: str, *, double: bool) -> str:
    if len(values) <= _READABLE:
        return separator.join(map(spell_double if double else spell_float, values))
    return separator.join(_spell_chunk(chunk, separator, double) for chunk in chunks(values))


def spell_integers(values: Sequence[int], separator: str) -> str:
    if len(values) <= _READABLE:
        return separator.join(map(str, values))
    return separator.join(_format_each("%d", chunk, separator) for chunk in chunks(values))


def read_float(text: str) -> float:
    """A double that rounds to the float32 nearest to `text`.

    The nearest double will not do if it lies halfway between two floats and `text` does not.
    """
    number = float(text)
    if not _is_tie(number) or Decimal(text) == Decimal(number):
        return number
    return math.nextafter(number, math.inf if Decimal(text) > Decimal(number) else -math.inf)


def read_floats(texts: Sequence[str]) -> Sequence[float]:
    """`read_float` of each."""
    if len(texts) <= _READABLE:
        return list(map(read_float, texts))
    import numpy as np

    numbers = list(map(float, texts))
    wide = np.array(numbers)
    with np.errstate(over="ignore", invalid="ignore"):
        mirrored = 2 * wide - wide.astype(np.float32)
        ties = (mirrored != wide) & (mirrored.astype(np.float32) == mirrored)
    for index in np.flatnonzero(ties).tolist():
        numbers[index] = read_float(texts[index])
    return numbers


def _is_tie(number: float) -> bool:
    mirrored = 2 * number - to_float32(number)
    return mirrored != number and to_float32(mirrored) == mirrored and math.isfinite(mirrored)


def _spell_chunk(values: Sequence[float], separator: str, double: bool) -> str:
    text = _format_each("%r" if double else "%.9g", values, separator)
    if "nan" in text:  # which has lost its sign
        return separator.join(map(spell_double, values))
    if not double:
        text = text.replace(f"{FLOAT_MAX:.9g}", repr(FLOAT_MAX))  # protobuf's JSON refuses more
    return _NEGATIVE_ZERO.sub("-0.0", text) if 0 in values else text


def _format_each(form: str, values: Sequence[float], separator: str) -> str:
    return separator.join([form] * len(values)) % tuple(values)
