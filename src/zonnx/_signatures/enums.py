"""The enumerations inside OpSchema. Their numbers are those of zonnx/ops.h."""

from enum import Enum, IntEnum


def _qualified_name(member: Enum) -> str:
    return f"{type(member).__name__}.{member.name}"


class _Number(IntEnum):
    __repr__ = __str__ = _qualified_name


class FormalParameterOption(_Number):
    Single = 0
    Optional = 1
    Variadic = 2


class DifferentiationCategory(_Number):
    Unknown = 0
    Differentiable = 1
    NonDifferentiable = 2


class SupportType(_Number):
    COMMON = 0
    EXPERIMENTAL = 1


class AttrType(_Number):
    FLOAT = 1
    INT = 2
    STRING = 3
    TENSOR = 4
    GRAPH = 5
    FLOATS = 6
    INTS = 7
    STRINGS = 8
    TENSORS = 9
    GRAPHS = 10
    SPARSE_TENSOR = 11
    SPARSE_TENSORS = 12
    TYPE_PROTO = 13
    TYPE_PROTOS = 14


class NodeDeterminism(Enum):
    Unknown = 0
    NonDeterministic = 1
    Deterministic = 2

    __repr__ = _qualified_name
