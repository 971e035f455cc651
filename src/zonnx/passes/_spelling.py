"""Names in messages: lists of them, and what a wrong one may have meant."""

from collections.abc import Collection

from zonnx._text.spelling import nearest

_SHOWN = 12


def listed(names: Collection[str]) -> str:
    shown = ", ".join(repr(name) for name, _ in zip(names, range(_SHOWN), strict=False))
    return shown + (f" and {len(names) - _SHOWN:,} more" if len(names) > _SHOWN else "")


def no_such(what: str, name: str, known: Collection[str]) -> ValueError:
    """`what` is the start of the message, such as "the model has no input"."""
    if meant := nearest(name, known):
        return ValueError(f"{what} {name!r}: did you mean {meant!r}?")
    return ValueError(f"{what} {name!r}" + (f": it has {listed(known)}" if known else ""))
