"""OpSchema to and from the tuples that the extension exchanges."""

from __future__ import annotations

from typing import TYPE_CHECKING

from zonnx._signatures import enums, parts
from zonnx._signatures.schema import OpSchema

if TYPE_CHECKING:
    from zonnx._core import _Attribute, _Parameter, _Signature


def standard_schema(row: _Signature) -> OpSchema:
    name, domain, since_version, inputs, outputs, attributes, constraints, traits = row
    schema = OpSchema(
        name,
        domain,
        since_version,
        inputs=list(map(_parameter, inputs)),
        outputs=list(map(_parameter, outputs)),
        attributes=list(map(_attribute, attributes)),
        type_constraints=[(*constraint, None) for constraint in constraints],
    )
    (
        schema._output_counts,
        schema._allows_other_attributes,
        schema.deprecated,
        experimental,
        determinism,
        schema._function_opsets,
        schema._context_function_opsets,
        schema.has_type_and_shape_inference_function,
        schema.has_data_propagation_function,
    ) = traits
    schema.support_level = enums.SupportType(experimental)
    schema.node_determinism = enums.NodeDeterminism(determinism)
    schema._standard = schema
    return schema


def row_of(schema: OpSchema) -> _Signature:
    return (
        schema.name,
        schema.domain,
        schema.since_version,
        tuple(map(_parameter_row, schema.inputs)),
        tuple(map(_parameter_row, schema.outputs)),
        tuple((a.name, a.type, a.required, a._default_value) for a in schema.attributes.values()),
        tuple((c.type_param_str, c._allowed) for c in schema.type_constraints),
        (
            schema._output_counts,
            schema._allows_other_attributes,
            schema.deprecated,
            bool(schema.support_level),
            schema.node_determinism.value,
            schema._function_opsets,
            schema._context_function_opsets,
            schema.has_type_and_shape_inference_function,
            schema.has_data_propagation_function,
        ),
    )


def _parameter(row: _Parameter) -> parts.FormalParameter:
    name, type_str, option, homogeneous, min_arity, category = row
    return parts.FormalParameter(
        name,
        type_str,
        None,
        param_option=enums.FormalParameterOption(option),
        is_homogeneous=homogeneous,
        min_arity=min_arity,
        differentiation_category=enums.DifferentiationCategory(category),
    )


def _parameter_row(p: parts.FormalParameter) -> _Parameter:
    return p.name, p.type_str, p.option, p.is_homogeneous, p.min_arity, p.differentiation_category


def _attribute(row: _Attribute) -> parts.Attribute:
    name, kind, required, default = row
    attribute = parts.Attribute(name, enums.AttrType(kind), None, required=required)
    return attribute._with(_default_value=default)
