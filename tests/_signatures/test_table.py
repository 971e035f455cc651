"""The table, as it comes out of C++, against the installed onnx."""

import onnx.defs
import pytest

from zonnx import _signatures, defs, helper

SCHEMA_FACTS = """deprecated support_level node_determinism non_deterministic min_input max_input
    min_output max_output has_function has_context_dependent_function function_opset_versions
    context_dependent_function_opset_versions all_function_opset_versions
    has_type_and_shape_inference_function has_data_propagation_function"""
PARAMETER_FACTS = "name type_str types option is_homogeneous min_arity differentiation_category"


def facts(subject, names):
    values = {name: getattr(subject, name) for name in names.split()}
    return {name: (repr(v), v.value) if hasattr(v, "value") else v for name, v in values.items()}


def all_facts(schema):
    return facts(schema, SCHEMA_FACTS) | {
        "inputs": [facts(each, PARAMETER_FACTS) for each in schema.inputs],
        "outputs": [facts(each, PARAMETER_FACTS) for each in schema.outputs],
        "types": [facts(c, "type_param_str allowed_type_strs") for c in schema.type_constraints],
        "attributes": {
            name: (facts(a, "name type required"), a.default_value.SerializeToString())
            for name, a in schema.attributes.items()
        },
    }


def by_key(schemas):
    return {(schema.domain, schema.name, schema.since_version): schema for schema in schemas}


def test_every_fact_equals_onnx():
    ours, theirs = (by_key(module.get_all_schemas_with_history()) for module in (defs, onnx.defs))
    assert ours.keys() == theirs.keys()
    for key, schema in theirs.items():
        assert all_facts(ours[key]) == all_facts(schema), key


@pytest.mark.parametrize("listing", ["get_all_schemas", "get_function_ops"])
def test_listings_equal_onnx(listing):
    assert by_key(getattr(defs, listing)()).keys() == by_key(getattr(onnx.defs, listing)()).keys()


def test_look_ups_equal_onnx_at_every_opset():
    for domain, name, _ in by_key(onnx.defs.get_all_schemas()):
        for opset in range(31):
            exists = onnx.defs.has(name, opset, domain)
            expected = exists and onnx.defs.get_schema(name, opset, domain).since_version
            found = _signatures.find(name, opset, domain)
            assert (found is not None and found.since_version) == expected, (name, opset)


def test_opset_ranges_equal_onnx():
    assert onnx.defs.C.schema_version_map().items() <= defs.C.schema_version_map().items()
    assert defs.onnx_ml_opset_version() == onnx.defs.onnx_ml_opset_version()
    assert _signatures.latest_opset("no.such.domain") == 1


def test_helper_stamps_models_with_the_newest_opset():
    model = helper.make_model(helper.make_graph([], "g", [], []))
    assert model.opset_import[0].version == defs.onnx_opset_version()


def test_schemas_and_their_parts_have_every_member_of_onnx():
    def with_parts(schema):
        return schema, schema.attributes["alpha"], schema.inputs[0], schema.type_constraints[0]

    both = (with_parts(module.get_schema("Elu")) for module in (defs, onnx.defs))
    for ours, theirs in zip(*both, strict=True):
        assert set(dir(theirs)) - set(dir(ours)) <= set(dir(object))


def test_one_object_stands_for_each_signature():
    relu = _signatures.find("Relu", 14)
    assert relu is _signatures.find("Relu", 20, "") is _signatures.history("Relu")[3]
    assert relu in _signatures.everything()


@pytest.mark.parametrize("name", ["", "Relu\0", b"Relu\xff", "relu"])
def test_odd_names_are_unknown(name):
    assert _signatures.find(name, 20) is None
