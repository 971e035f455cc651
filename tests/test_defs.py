import copy
import random

import onnx.defs
import pytest

from zonnx import (
    AttributeProto,
    TensorProto,
    TypeProto,
    _core,
    _signatures,
    defs,
    helper,
    shape_inference,
)
from zonnx.defs import OpSchema, SchemaError

DOMAIN = "test.defs"


@pytest.fixture(autouse=True)
def _empty_domain_afterwards():
    yield
    for schema in _signatures.everything():
        if schema.domain == DOMAIN:
            defs.deregister_schema(schema.name, schema.since_version, DOMAIN)


def test_look_ups_take_their_arguments_either_way():
    assert defs.get_schema("Conv", 17).since_version == 11
    assert defs.get_schema("Conv", max_inclusive_version=10, domain="").since_version == 1
    assert defs.get_schema("Scaler", "ai.onnx.ml").name == "Scaler"
    assert defs.has(op_type="Scaler", domain="ai.onnx.ml")
    assert not defs.has("Scaler")
    assert defs.get_schema("Scatter").deprecated


def test_a_missing_schema_is_explained():
    with pytest.raises(SchemaError, match=r"'Gelu'.* at opset 17: its first version is 20"):
        defs.get_schema("Gelu", 17)


def test_registration_reaches_the_core_and_resets_the_cache():
    assert _signatures.find("Twice", 9, DOMAIN) is None
    for version in 7, 3:
        defs.register_schema(OpSchema("Twice", DOMAIN, version, f"at {version}"))
    assert [row[2] for _, row in _core.signature_history("Twice", DOMAIN)] == [3, 7]
    assert _signatures.find("Twice", 9, DOMAIN).doc == "at 7"
    first, last = defs.C.schema_version_map()[DOMAIN]
    assert first <= 3 and last >= 7

    with pytest.raises(SchemaError, match="Twice-7 is already registered"):
        defs.register_schema(OpSchema("Twice", DOMAIN, 7))
    defs.deregister_schema("Twice", 7, DOMAIN)
    assert _signatures.find("Twice", 9, DOMAIN).doc == "at 3"
    with pytest.raises(SchemaError, match="Twice-7 is not registered"):
        defs.deregister_schema("Twice", 7, DOMAIN)


def test_the_low_level_registration_keeps_to_the_range():
    with pytest.raises(SchemaError, match="has no opset 1000"):
        defs.C.register_schema(OpSchema("Twice", DOMAIN, 1000))
    defs.C.set_domain_to_version(DOMAIN, 1, 1000)
    defs.C.register_schema(OpSchema("Twice", DOMAIN, 1000))
    assert defs.has("Twice", DOMAIN)


def test_every_standard_schema_can_be_registered_elsewhere_unchanged():
    for schema in defs.get_all_schemas():
        original = _core.signature_history(schema.name, schema.domain)[-1][1]
        schema.domain = DOMAIN
        defs.register_schema(schema)
        [(_, row)] = _core.signature_history(schema.name, DOMAIN)
        assert row[2:] == original[2:]


def test_editing_a_result_changes_no_other():
    before = repr(defs.get_schema("Gemm"))
    schema = defs.get_schema("Gemm")
    schema.name = schema.doc = "edited"
    schema.inputs.pop().types.clear()
    schema.type_constraints[0].allowed_type_strs.clear()
    schema.attributes.pop("alpha").default_value.f = 7
    assert repr(defs.get_schema("Gemm")) == before
    assert defs.get_schema("Gemm").inputs[-1].types


def test_the_parts_that_results_share_are_read_only():
    schema = defs.get_schema("Gemm")
    for part, member in [
        (schema.inputs[0], "name"),
        (schema.attributes["alpha"], "required"),
        (schema.type_constraints[0], "type_param_str"),
    ]:
        with pytest.raises(AttributeError, match=f"{member} is read-only"):
            setattr(part, member, "edited")
    assert repr(copy.deepcopy(schema)) == repr(defs.get_schema("Gemm"))


def test_the_inference_function_is_registered_with_the_schema():
    schema = OpSchema("Twice", DOMAIN, 1)
    assert not schema.has_type_and_shape_inference_function
    defs.register_schema(schema.set_type_and_shape_inference_function(print))
    assert _signatures.find("Twice", 1, DOMAIN)._inference_function is print
    assert defs.get_schema("Twice", DOMAIN).get_type_and_shape_inference_function() is print


def test_an_attribute_takes_a_type_or_a_default():
    default = helper.make_attribute("axes", [1, 2])
    for attribute in (
        OpSchema.Attribute("a", default),
        OpSchema.Attribute("a", default_value=default),
    ):
        assert attribute.default_value == default
        assert (attribute.type, attribute.required) == (AttributeProto.INTS, False)
    assert OpSchema.Attribute("a", type=OpSchema.AttrType.INT).required
    with pytest.raises(TypeError, match="either a type or a default"):
        OpSchema.Attribute("a")


@pytest.mark.parametrize("seed", range(4))
def test_random_constructions_agree_with_onnx(seed):
    types = ["T", "U", "int32", " tensor( float )", "seq(float)", "map(string, seq(double))"]
    types += ["optional(seq(tensor(bool)))", "sparse_tensor(int8)", "opaque(a,b)", "tensor(real)"]

    def construct(cls, parameters):
        options = cls.FormalParameterOption
        inputs = [
            cls.FormalParameter(name, kind, "text", param_option=options(option), min_arity=arity)
            for name, kind, option, arity in parameters
        ]
        try:
            schema = cls("Op", DOMAIN, 1, inputs=inputs, type_constraints=[("T", types[2:5], "")])
        except (ValueError, RuntimeError):
            return "refused"
        return repr(schema), schema.min_input, schema.max_input, [p.types for p in schema.inputs]

    rng = random.Random(seed)
    for _ in range(100):
        parameters = [
            (rng.choice([*"abcdefgh", ""]), rng.choice(types), rng.randrange(3), rng.randrange(3))
            for _ in range(rng.randrange(4))
        ]
        assert construct(OpSchema, parameters) == construct(onnx.defs.OpSchema, parameters)


def test_everything_standard_is_described():
    for schema in defs.get_all_schemas_with_history():
        parts = [*schema.inputs, *schema.outputs, *schema.attributes.values()]
        texts = [schema.doc, *(part.description for part in parts + schema.type_constraints)]
        assert all(text and text.endswith(".") for text in texts), schema.name
    assert defs.get_schema("Gemm").attributes["alpha"].description == "FLOAT, 1 by default."


def test_an_operator_without_a_body_gives_none():
    conv = defs.get_schema("Conv")
    assert conv.function_body.ByteSize() == 0
    assert conv.get_function_with_opset_version(22) == b""
    assert conv.get_context_dependent_function(b"", []) == b""


def test_inference_on_encoded_messages():
    node = helper.make_node("Transpose", ["x"], ["y"]).SerializeToString()
    given = helper.make_tensor_type_proto(TensorProto.FLOAT, [2, 3]).SerializeToString()
    inferred = defs.get_schema("Transpose")._infer_node_outputs(node, {"x": given})
    expected = helper.make_tensor_type_proto(TensorProto.FLOAT, [3, 2])
    assert TypeProto.FromString(inferred["y"]) == expected


def test_a_schema_may_borrow_a_standard_inference_function():
    schema = OpSchema(
        "Flip",
        DOMAIN,
        1,
        inputs=[OpSchema.FormalParameter("x", "float")],
        outputs=[OpSchema.FormalParameter("y", "float")],
        attributes=[OpSchema.Attribute("perm", OpSchema.AttrType.INTS)],
    )
    borrowed = defs.get_schema("Transpose").get_type_and_shape_inference_function()
    defs.register_schema(schema.set_type_and_shape_inference_function(borrowed))
    node = helper.make_node("Flip", ["x"], ["y"], domain=DOMAIN, perm=[0, 2, 1])
    types = {"x": helper.make_tensor_type_proto(TensorProto.FLOAT, [2, 3, 4])}
    inferred = shape_inference.infer_node_outputs(defs.get_schema("Flip", DOMAIN), node, types)
    assert inferred == {"y": helper.make_tensor_type_proto(TensorProto.FLOAT, [2, 4, 3])}
