"""The look-ups behind `zonnx.defs`, which calls this module `C`."""

from copy import copy
from typing import Any, overload

from zonnx import _core, _signatures
from zonnx._core import SchemaError
from zonnx._signatures import OpSchema

__all__ = [
    "OpSchema",
    "SchemaError",
    "deregister_schema",
    "get_all_schemas",
    "get_all_schemas_with_history",
    "get_schema",
    "has_schema",
    "register_schema",
    "schema_version_map",
    "set_domain_to_version",
]


@overload
def has_schema(op_type: str, domain: str = "") -> bool: ...
@overload
def has_schema(op_type: str, max_inclusive_version: int, domain: str = "") -> bool: ...
def has_schema(op_type: str, *arguments: Any, **keywords: Any) -> bool:
    """Whether the operator exists, at that opset if one is given. Deprecated ones count."""
    return _find(op_type, *_opset_and_domain(*arguments, **keywords)) is not None


@overload
def get_schema(op_type: str, domain: str = "") -> OpSchema: ...
@overload
def get_schema(op_type: str, max_inclusive_version: int, domain: str = "") -> OpSchema: ...
def get_schema(op_type: str, *arguments: Any, **keywords: Any) -> OpSchema:
    """The version in force at an opset, or else the newest. Raises SchemaError if there is none."""
    opset, domain = _opset_and_domain(*arguments, **keywords)
    if schema := _find(op_type, opset, domain):
        return copy(schema)
    problem = f"No schema registered for {op_type!r} in domain {domain!r}"
    if versions := _signatures.history(op_type, domain):
        problem += f" at opset {opset}: its first version is {versions[0].since_version}"
    raise SchemaError(problem)


def get_all_schemas() -> list[OpSchema]:
    """The newest version of every operator."""
    newest = {(schema.domain, schema.name): schema for schema in _signatures.everything()}
    return list(map(copy, newest.values()))


def get_all_schemas_with_history() -> list[OpSchema]:
    """Every version of every operator, ordered by domain, name and version."""
    return list(map(copy, _signatures.everything()))


def schema_version_map() -> dict[str, tuple[int, int]]:
    """Each domain's first and last opset."""
    return _core.opset_ranges()


def set_domain_to_version(
    domain: str, min_version: int, max_version: int, last_release_version: int = -1
) -> None:
    """Sets a domain's first and last opset. Nothing depends on `last_release_version`."""
    _core.set_opset_range(domain, min_version, max_version)


def register_schema(schema: OpSchema) -> None:
    """Unlike `defs.register_schema`, refuses a version outside its domain's range."""
    first, last = schema_version_map().get(schema.domain, (1, 0))
    if not first <= schema.since_version <= last:
        raise SchemaError(
            f"{schema.name}: domain {schema.domain!r} has no opset {schema.since_version}: "
            "call set_domain_to_version first"
        )
    _signatures.register(schema)


def deregister_schema(op_type: str, version: int, domain: str) -> None:
    """Removes exactly that version. Raises SchemaError if there is none."""
    _signatures.deregister(op_type, version, domain)


def _opset_and_domain(
    max_inclusive_version: int | str | None = None, domain: str | None = None
) -> tuple[int | None, str]:
    if not isinstance(max_inclusive_version, str):
        return max_inclusive_version, domain or ""
    if domain is not None:
        raise TypeError(f"an opset must be an int, not {max_inclusive_version!r}")
    return None, max_inclusive_version


def _find(op_type: str, opset: int | None, domain: str) -> OpSchema | None:
    if opset is None:
        return next(reversed(_signatures.history(op_type, domain)), None)
    return _signatures.find(op_type, opset, domain)
