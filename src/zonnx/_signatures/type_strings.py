"""Types as signatures spell them, such as `seq(tensor(float))`."""

import re
from functools import cache

from zonnx._messages import TensorProto

_ELEMENTS = "|".join(name.lower() for name, number in TensorProto.DataType.items() if number)
_TYPE = re.compile(
    rf"""(?P<containers> (?: seq\( | optional\( | map\( (?:{_ELEMENTS}), )* )
    (?: (?P<whole> (?:sparse_)?tensor\( (?:{_ELEMENTS}) \) | opaque\( [^()]* \) )
      | (?P<element> {_ELEMENTS} ) )
    (?P<closing> \)* )""",
    re.VERBOSE,
)


@cache
def canonical(text: str) -> str:
    """Without spaces, and with `tensor(float)` for a bare `float`."""
    match = _TYPE.fullmatch("".join(text.split()))
    if not match or match["containers"].count("(") != len(match["closing"]):
        raise ValueError(
            f"{text!r} is neither a type constraint nor a type such as 'tensor(float)'"
        )
    innermost = match["whole"] or f"tensor({match['element']})"
    return match["containers"] + innermost + match["closing"]


@cache
def canonical_set(texts: tuple[str, ...]) -> frozenset[str]:
    return frozenset(map(canonical, texts))
