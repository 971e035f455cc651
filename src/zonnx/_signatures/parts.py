"""What an OpSchema lists: formal parameters, attributes and type constraints.

The parts of the standard's schemas have no description of their own: `_description` is None, and
one is put together from their facts when it is read.
"""

import operator
from collections.abc import Sequence
from typing import Any, overload

from zonnx._messages import AttributeProto
from zonnx._signatures import descriptions
from zonnx._signatures.enums import AttrType, DifferentiationCategory, FormalParameterOption


def text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{what} must be a str, not {type(value).__name__}")
    return value


class FormalParameter:
    """An input or output. `type_str` names a type constraint, or is a type itself."""

    __slots__ = (
        "_description",
        "_types",
        "differentiation_category",
        "is_homogeneous",
        "min_arity",
        "name",
        "option",
        "type_str",
    )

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
        self.name = text(name, "name")
        self.type_str = text(type_str, "type_str")
        self.option = FormalParameterOption(param_option)
        self.is_homogeneous = bool(is_homogeneous)
        self.min_arity = operator.index(min_arity)
        self.differentiation_category = DifferentiationCategory(differentiation_category)
        self._description = description
        self._types: frozenset[str] = frozenset()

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

    def _taking(self, types: frozenset[str]) -> "FormalParameter":
        bound = FormalParameter.__new__(FormalParameter)
        for slot in FormalParameter.__slots__:
            setattr(bound, slot, getattr(self, slot))
        bound._types = types
        return bound

    def __repr__(self) -> str:
        facts = keywords(self, "name", "type_str", "description")
        rest = keywords(self, "is_homogeneous", "min_arity", "differentiation_category")
        return f"OpSchema.FormalParameter({facts}, param_option={self.option!r}, {rest})"


class Attribute:
    """An attribute, given by its type or by its default. One with a default is never required."""

    __slots__ = ("_default_value", "_description", "name", "required", "type")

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
        self.name = text(name, "name")
        self.type = AttrType(type if default is None else default.type)
        self.required = bool(required) and default is None
        self._default_value: bytes = b"" if default is None else default.SerializeToString()
        self._description = description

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


class TypeConstraintParam:
    """A type variable, such as `T`, and the types that it may stand for."""

    __slots__ = ("_allowed", "_description", "type_param_str")

    def __init__(
        self, type_param_str: str, allowed_type_strs: Sequence[str], description: str | None = ""
    ) -> None:
        if isinstance(allowed_type_strs, str):
            raise TypeError("allowed_type_strs must be a list of str, not one str")
        self.type_param_str = text(type_param_str, "type_param_str")
        self._allowed = tuple(allowed_type_strs)
        self._description = description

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
