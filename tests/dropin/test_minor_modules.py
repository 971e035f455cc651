"""The modules that only stand in for onnx's: its extension, its scripts and its shape checks."""

import sys

import numpy as np
import pytest

import zonnx
from tests.support.small_models import function_of, model_of, value
from zonnx import helper
from zonnx import onnx_cpp2py_export as extension
from zonnx.bin.checker import check_model
from zonnx.reference import shape_annotation_checker as annotations

_RELU = function_of("F", helper.make_node("Relu", ["i"], ["o"]))
_MODEL = model_of(
    helper.make_node("F", ["x"], ["h"], domain="local"),
    helper.make_node("Softsign", ["h"], ["y"]),
    functions=[_RELU],
)
_BYTES = _MODEL.SerializeToString()


def _operators(encoded):
    return [node.op_type for node in zonnx.load_from_string(encoded).graph.node]


def test_the_extension_s_functions_take_and_give_bytes():
    extension.checker.check_model(_BYTES, True, False, False)
    inferred = extension.shape_inference.infer_shapes(_BYTES, False, True, False)
    assert list(zonnx.load_from_string(inferred).graph.value_info) == [value("h")]
    types = [value("x").type.SerializeToString()]
    infer_function = extension.shape_inference.infer_function_output_types
    assert infer_function(_RELU.SerializeToString(), types, []) == types

    converted = extension.version_converter.convert_version(_BYTES, 18)
    assert zonnx.load_from_string(converted).opset_import[0].version == 18

    inliner = extension.inliner
    assert _operators(inliner.inline_local_functions(_BYTES, False)) == ["Relu", "Softsign"]
    assert _operators(inliner.inline_selected_functions(_BYTES, [], True)) == ["Relu", "Softsign"]
    assert "Softsign" not in _operators(inliner.inline_selected_functions2(_BYTES, [], True))


def test_the_extension_s_parser_reports_instead_of_raising():
    succeeded, problem, encoded = extension.parser.parse_model(
        extension.printer.model_to_text(_BYTES)
    )
    assert (succeeded, problem, _operators(encoded)) == (True, b"", ["F", "Softsign"])
    succeeded, problem, _ = extension.parser.parse_node("y = ")
    assert not succeeded and b"line 1" in problem


def test_the_parser_takes_the_default_domain_s_empty_name():
    assert zonnx.parser.parse_node("z = .Custom(x)") == zonnx.parser.parse_node("z = Custom(x)")


def test_check_model_exits_only_for_a_fault(tmp_path, monkeypatch):
    path = tmp_path / "model.onnx"
    monkeypatch.setattr(sys, "argv", ["check-model", str(path)])
    zonnx.save(_MODEL, path)
    check_model()
    zonnx.save(model_of(helper.make_node("Relu", ["nowhere"], ["y"])), path)
    with pytest.raises(SystemExit, match="1"):
        check_model()


def test_a_named_size_is_bound_across_checks():
    declared, bindings = value("x", shape=["N", 2, None]).type, annotations.SymbolBindings()
    annotations.check_value_against_type(declared, np.zeros((3, 2, 9), np.float32), bindings, "x")
    annotations.check_shape(declared.tensor_type.shape, (3, 2, 1), bindings, "y")
    for shape, problem in ((4, 2, 1), "N was 3"), ((3, 5, 1), "is 5, and not 2"), ((3,), "rank 3"):
        with pytest.raises(annotations.ShapeAnnotationError, match=problem):
            annotations.check_shape(declared.tensor_type.shape, shape, bindings, "y")
