"""zonnx beside the real onnx and protobuf, without the drop-in."""

import copy
import inspect
import random

import numpy as np
import onnx
import pytest
from google.protobuf import json_format, text_format

import zonnx
from tests.support import random_messages
from zonnx._messages import foreign

_TEXT = """
    <ir_version: 10, opset_import: ["": 18, "local": 1]>
    g (float[N, 2] x) => (float[N, 2] y) <float[2] w = {1, 2}> {
        sum = Add(x, w)
        y = local.Twice(sum)
    }
    <domain: "local", opset_import: ["": 18]>
    Twice (a) => (b) { b = Add(a, a) }
"""
_CALLS = """
checker.check_model(model, full_check=True)
checker.find_problems(model=model)
checker.check_node(model.graph.node[0])
shape_inference.infer_shapes(model)
shape_inference.infer_function_output_types(model.functions[0], [model.graph.input[0].type], [])
shape_inference.infer_node_outputs(defs.get_schema("Add"), model.functions[0].node[0], types)
version_converter.convert_version(model, 21)
inliner.inline_local_functions(model)
simplify(model)
compose.add_prefix(model, "p_")
compose.add_prefix(model, "p_", inplace=True) is model
utils.Extractor(model).extract_model(["x"], ["y"])
printer.to_text(model)
ir.to_proto(ir.from_proto(model))
helper.make_model(model.graph, opset_imports=model.opset_import, functions=model.functions)
helper.make_graph(model.graph.node, "g", list(model.graph.input), tuple(model.graph.output))
helper.set_model_props(model, {"k": "v"})
numpy_helper.to_array(model.graph.initializer[0]).tolist()
reference.ReferenceEvaluator(model).run(None, {"x": np.ones((1, 2), np.float32)})[0].tolist()
save(model, path), path.read_bytes()
"""


def _random_pair(seed):
    encoded = random_messages.encoding(random.Random(seed), "ModelProto")
    return zonnx.ModelProto.FromString(encoded), onnx.ModelProto.FromString(encoded)


@pytest.mark.parametrize("seed", random_messages.seeds(20))
def test_conversion_keeps_every_byte(seed):
    ours, theirs = _random_pair(seed)
    assert type(zonnx.to_onnx(ours)) is onnx.ModelProto
    assert zonnx.to_onnx(ours).SerializeToString() == theirs.SerializeToString()
    assert zonnx.from_onnx(theirs).SerializeToString() == ours.SerializeToString()


def test_nested_types_convert_and_other_things_do_not():
    theirs = onnx.TensorShapeProto.Dimension(dim_value=3)
    assert zonnx.from_onnx(theirs) == zonnx.TensorShapeProto.Dimension(dim_value=3)
    assert zonnx.to_onnx(zonnx.from_onnx(theirs)) == theirs
    for convert in zonnx.from_onnx, zonnx.to_onnx:
        with pytest.raises(TypeError, match="takes an ONNX message, not bytes"):
            convert(b"")


def test_a_message_too_large_for_protobuf_is_converted_by_fields(monkeypatch):
    monkeypatch.setattr(foreign, "PROTOBUF_LIMIT", 4)
    assert zonnx.to_onnx(zonnx.parser.parse_model(_TEXT)) == onnx.parser.parse_model(_TEXT)


@pytest.mark.parametrize("call", _CALLS.strip().splitlines())
def test_functions_take_onnx_s_messages(call, tmp_path):
    def outcome(model):
        scope = {name: getattr(zonnx, name) for name in ("inliner", "ir", "reference", *dir(zonnx))}
        scope |= {"model": model, "np": np, "path": tmp_path / "m.onnx"}
        scope["types"] = {"a": model.graph.input[0].type}
        return eval(call, scope), model.SerializeToString()

    assert outcome(onnx.parser.parse_model(_TEXT)) == outcome(zonnx.parser.parse_model(_TEXT))


def test_what_a_function_changes_is_written_back(tmp_path):
    model = onnx.parser.parse_model(_TEXT)
    model.graph.initializer[0].CopyFrom(onnx.numpy_helper.from_array(np.ones(2, np.float32), "w"))
    onnx.save(copy.deepcopy(model), tmp_path / "m", save_as_external_data=True, size_threshold=0)
    bare = onnx.load(tmp_path / "m", load_external_data=False)
    zonnx.load_external_data_for_model(bare, tmp_path)
    assert bare.graph.initializer[0].raw_data == model.graph.initializer[0].raw_data


def test_a_model_that_is_only_read_keeps_its_children():
    model = onnx.parser.parse_model(_TEXT)
    node = model.graph.node[0]
    zonnx.checker.check_model(model)
    node.name = "held"
    assert model.graph.node[0].name == "held"


def test_wrapped_functions_show_their_own_signature():
    assert next(iter(inspect.signature(zonnx.save).parameters)) == "proto"
    assert zonnx.save.__name__ == "save_model" and zonnx.save.__doc__.startswith("Saves")


@pytest.mark.parametrize("seed", random_messages.seeds(20))
def test_protobuf_s_formats_work_on_zonnx_s_messages(seed):
    ours, theirs = _random_pair(seed)
    formats = [
        (text_format.MessageToString, text_format.Parse),
        (json_format.MessageToJson, json_format.Parse),
    ]
    for write, read in formats:
        text = write(theirs)
        assert write(ours) == text
        try:
            expected = read(text, onnx.ModelProto()).SerializeToString()
        except text_format.ParseError:
            continue  # protobuf cannot read back a string that is not UTF-8
        assert read(text, zonnx.ModelProto()).SerializeToString() == expected
