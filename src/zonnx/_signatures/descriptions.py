"""Prose for the standard's schemas: descriptions.txt for operators, and sentences made of facts."""

import os
from collections.abc import Sequence
from functools import cache

from zonnx._messages import AttributeProto
from zonnx._signatures.enums import AttrType, FormalParameterOption


def of_operator(op_type: str, domain: str) -> str | None:
    return _operators().get(f"{domain}.{op_type}" if domain else op_type)


def of_parameter(kind: str, option: FormalParameterOption, min_count: int, alike: bool) -> str:
    if option == FormalParameterOption.Variadic:
        agreement = "all of one type" if alike else "each of any type"
        return f"{min_count} or more values, {agreement} in {kind}."
    article = "An optional" if option == FormalParameterOption.Optional else "A"
    return f"{article} value of type {kind}."


def of_attribute(kind: AttrType, required: bool, default: AttributeProto) -> str:
    if required:
        return f"{kind.name}, required."
    if not default.type:
        return f"{kind.name}, optional."
    values = {
        AttrType.FLOAT: f"{default.f:g}",
        AttrType.INT: default.i,
        AttrType.STRING: repr(default.s.decode()),
        AttrType.FLOATS: list(default.floats),
        AttrType.INTS: list(default.ints),
        AttrType.STRINGS: [string.decode() for string in default.strings],
    }
    return f"{kind.name}, {values[kind]} by default."


def of_constraint(allowed: Sequence[str]) -> str:
    return f"Only {allowed[0]}." if len(allowed) == 1 else f"One of {', '.join(allowed)}."


@cache
def _operators() -> dict[str, str]:
    path = os.path.join(os.path.dirname(__file__), "descriptions.txt")
    with open(path, encoding="utf-8") as lines:
        return dict(line.rstrip().split(": ", 1) for line in lines)
