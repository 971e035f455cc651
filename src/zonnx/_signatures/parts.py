"""What an OpSchema lists: formal parameters, attributes and type constraints.

The parts of the standard's schemas have no description of their own: `_description` is None, and
one is put together from their facts when it is read.
"""

import operator
from collections.abc import Sequence
from typing import Any, Self, overload

from zonnx._messages import AttributeProto
from zonnx._signatures import descriptions
from zonnx._signatures.enums import AttrType, DifferentiationCategory, FormalParameterOption


def text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a str, not {type(value).__name__}")
    return value


class _Part:
    """Read-only, since every copy of a schema shares it."""

    _description: str | None

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__}.{name} is read-only")

    def _with(self, **changes: object) -> Self:
        part = object.__new__(type(self))
        vars(part).update(vars(self), **changes)
        return part


class FormalParameter(_Part):
    """An input or output. `type_str` names a type constraint, or is a type itself."""

    name: str
    type_str: str
    option: FormalParameterOption
    is_homogeneous: bool
    min_arity: int
    differentiation_category: DifferentiationCategory
    _types: frozenset[str] = frozenset()

    def __init__(
        self,
        name: str,
        type_str: str,
        description: str | None = "",
        *,
        param_option: FormalParameterOption = FormalParameterOption.Single,
        is_homogeneous: bool = True,
        min_arity: int = 1,
        differentiation_category: DifferentiationCategory = DifferentiationCategory.Unknown,
    ) -> None:
        vars(self).update(
            name=text(name, "name"),
            type_str=text(type_str, "type_str"),
            option=FormalParameterOption(param_option),
            is_homogeneous=bool(is_homogeneous),
            min_arity=operator.index(min_arity),
            differentiation_category=DifferentiationCategory(differentiation_category),
            _description=description,
        )

    @property
    def types(self) -> set[str]:
        """The types that it takes. Empty until the parameter is part of a schema."""
        return set(self._types)

    @property
    def description(self) -> str:
        if self._description is not None:
            return self._description
        return descriptions.of_parameter(
            self.type_str, self.option, self.min_arity, self.is_homogeneous
        )

    def __repr__(self) -> str:
        facts = keywords(self, "name", "type_str", "description")
        rest = keywords(self, "is_homogeneous", "min_arity", "differentiation_category")
        return f"OpSchema.FormalParameter({facts}, param_option={self.option!r}, {rest})"


class Attribute(_Part):
    """An attribute, given by its type or by its default. One with a default is never required."""

    name: str
    type: AttrType
    required: bool
    _default_value: bytes

    @overload
    def __init__(
        self, name: str, type: AttrType, description: str | None = "", *, required: bool = True
    ) -> None: ...
    @overload
    def __init__(
        self, name: str, default_value: AttributeProto, description: str | None = ""
    ) -> None: ...
    def __init__(  # type: ignore[misc]  # the second argument has two names
        self,
        name: str,
        type: Any = None,
        description: str | None = "",
        *,
        required: bool = True,
        default_value: AttributeProto | None = None,
    ) -> None:
        if (type is None) == (default_value is None):
            raise TypeError(f"attribute {name!r} needs either a type or a default value")
        default = type if hasattr(type, "SerializeToString") else default_value
        vars(self).update(
            name=text(name, "name"),
            type=AttrType(type if default is None else default.type),
            required=bool(required) and default is None,
            _default_value=b"" if default is None else default.SerializeToString(),
            _description=description,
        )

    @property
    def default_value(self) -> AttributeProto:
        """A new message each time, which is empty if there is no default."""
        return AttributeProto.FromString(self._default_value)

    @property
    def description(self) -> str:
        if self._description is not None:
            return self._description
        return descriptions.of_attribute(self.type, self.required, self.default_value)

    def __repr__(self) -> str:
        facts = keywords(self, "name", "type", "description", "default_value", "required")
        return f"OpSchema.Attribute({facts})"


class TypeConstraintParam(_Part):
    """A type variable, such as `T`, and the types that it may stand for."""

    type_param_str: str
    _allowed: tuple[str, ...]

    def __init__(
        self, type_param_str: str, allowed_type_strs: Sequence[str], description: str | None = ""
    ) -> None:
        if isinstance(allowed_type_strs, str):
            raise TypeError("allowed_type_strs must be a list of str, not one str")
        vars(self).update(
            type_param_str=text(type_param_str, "type_param_str"),
            _allowed=tuple(allowed_type_strs),
            _description=description,
        )

    @property
    def allowed_type_strs(self) -> list[str]:
        return list(self._allowed)

    @property
    def description(self) -> str:
        if self._description is not None:
            return self._description
        return descriptions.of_constraint(self._allowed)

    def __repr__(self) -> str:
        facts = keywords(self, "type_param_str", "allowed_type_strs", "description")
        return f"OpSchema.TypeConstraintParam({facts})"


def keywords(subject: object, *names: str, separator: str = ", ") -> str:
    return separator.join(f"{name}={getattr(subject, name)!r}" for name in names)
