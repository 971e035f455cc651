"""Operator schemas: look-ups, history and registration.

Look-ups return copies, so editing a schema changes nothing until it is registered.
"""

from zonnx import _signatures
from zonnx.onnx_cpp2py_export import defs as C
from zonnx.onnx_cpp2py_export.defs import (
    OpSchema,
    SchemaError,
    deregister_schema,
    get_all_schemas,
    get_all_schemas_with_history,
    get_schema,
)
from zonnx.onnx_cpp2py_export.defs import has_schema as has

__all__ = [
    "AI_ONNX_PREVIEW_DOMAIN",
    "AI_ONNX_PREVIEW_TRAINING_DOMAIN",
    "ONNX_DOMAIN",
    "ONNX_ML_DOMAIN",
    "C",
    "OpSchema",
    "SchemaError",
    "deregister_schema",
    "get_all_schemas",
    "get_all_schemas_with_history",
    "get_function_ops",
    "get_schema",
    "has",
    "onnx_ml_opset_version",
    "onnx_opset_version",
    "register_schema",
]

ONNX_DOMAIN = ""
ONNX_ML_DOMAIN = "ai.onnx.ml"
AI_ONNX_PREVIEW_DOMAIN = "ai.onnx.preview"
AI_ONNX_PREVIEW_TRAINING_DOMAIN = "ai.onnx.preview.training"


def onnx_opset_version() -> int:
    """The newest opset of the standard domain."""
    return _signatures.latest_opset(ONNX_DOMAIN)


def onnx_ml_opset_version() -> int:
    """The newest opset of `ai.onnx.ml`."""
    return _signatures.latest_opset(ONNX_ML_DOMAIN)


def get_function_ops() -> list[OpSchema]:
    """The newest version of each operator, if the standard defines it by a function body."""
    return [schema for schema in get_all_schemas() if schema.all_function_opset_versions]


def register_schema(schema: OpSchema) -> None:
    """Makes a copy of `schema` known to look-ups, the checker and inference.

    Its domain's range of opsets widens to hold it. Raises SchemaError if that version exists.
    """
    _signatures.register(schema)
