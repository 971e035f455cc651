import inspect

import onnx
import pytest

from tests.support.same_as_onnx import assert_same_error, assert_same_result
from zonnx import helper, numpy_helper


@pytest.mark.parametrize(
    ("ours", "theirs"), [(helper, onnx.helper), (numpy_helper, onnx.numpy_helper)]
)
def test_every_function_takes_onnxs_parameters(ours, theirs):
    def parameters(function):
        return [
            (p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()
        ]

    for name, function in vars(theirs).items():
        if name[0] != "_" and getattr(function, "__module__", None) == theirs.__name__:
            assert name in ours.__all__
            assert parameters(getattr(ours, name)) == parameters(function), name


@pytest.mark.parametrize(
    "expression",
    [
        "graph",
        "make_node('', (), iter(['y']), '', '', '', '', z=1, skipped=None, a=2)",
        "make_graph([], '', [], [], None, '', [value], [sparse])",
        "make_function('', 'f', ['x'], ['y'], [node], [make_opsetid('', 1)])",
        "make_function('d', '', [], [], [], [], ['a'], [make_attribute('b', 1)], 'c', '', [value])",
        "make_model(GraphProto())",
        "make_model(graph, opset_imports=[], functions=[FunctionProto()], ir_version=3, domain='')",
        "make_model_gen_version(graph, opset_imports=[make_operatorsetid('ai.onnx.ml', 3)])",
        "make_training_info(graph, [('a', 'b')], GraphProto(), [('c', 'd')])",
        "make_training_info(graph, [], None, None)",
        "VERSION_TABLE, OP_SET_ID_VERSION_MAP",
        "find_min_ir_version_for([make_opsetid('mine', 1), make_opsetid('', 19)], True)",
        "[make_tensor_value_info('', 0, shape) for shape in (None, [], (0, -1, '', None))]",
        "make_sparse_tensor_value_info('x', 1, [1, None], 'doc', ['BATCH', ''])",
        "make_tensor_sequence_value_info('x', 1, ['N'], 'doc', ['BATCH'])",
        "make_value_info('', make_map_type_proto(7, make_sparse_tensor_type_proto(1, [])))",
        "make_optional_type_proto(make_sequence_type_proto(TypeProto()))",
        "make_map('m', 8, [b'k'], make_sequence('s', SequenceProto.SPARSE_TENSOR, [sparse]))",
        "make_optional('o', OptionalProto.OPTIONAL, make_optional('', 0, None))",
        "(m := make_model(graph)), [set_model_props(m, p) for p in ({'a': 'b'}, {'c': 'd'})]",
        "(m := make_model(make_graph([make_node('If', [], [], g=graph)], 'g', [], []))),"
        "strip_doc_string(m)",
        "[printable_type(t) for t in (TypeProto(), make_sequence_type_proto(tensor_type))]",
        "printable_node(make_node('If', ['', 'c'], [], z=1, g=[graph]), '>', subgraphs=True)",
    ],
)
def test_results(expression):
    assert_same_result(expression)


@pytest.mark.parametrize(
    "inputs", ["[]", "[value]", "[make_tensor_value_info('w', 1, [])]", "[value, ValueInfoProto()]"]
)
def test_printable_graph(inputs):
    nodes = "[node, make_node('If', [], ['a', 'b'], g=graph, h=GraphProto())]"
    with pytest.deprecated_call():
        assert_same_result(f"printable_graph(make_graph({nodes}, '', {inputs}, [], [tensor]), '>')")


@pytest.mark.parametrize(
    ("expression", "error"),
    [
        ("make_node('Op', [1], [])", TypeError),
        ("make_graph([value], 'g', [], [])", TypeError),
        ("make_model(graph, nonsense=1)", AttributeError),
        ("make_model(None)", TypeError),
        ("find_min_ir_version_for([make_opsetid('', 1000)])", ValueError),
        ("make_tensor_value_info('x', 1, [1.0])", ValueError),
        ("make_tensor_type_proto(1, [1], ['a', 'b'])", ValueError),
        ("make_sequence('s', 9, [])", TypeError),
        ("make_optional('o', 9, None)", TypeError),
        ("strip_doc_string('text')", TypeError),
    ],
)
def test_errors(expression, error):
    assert_same_error(expression, error)


def test_the_generated_ir_version_covers_the_default_opset():
    assert helper.make_model_gen_version(helper.GraphProto()).ir_version == onnx.IR_VERSION


def test_keys_that_a_map_cannot_hold_are_not_dropped():
    with pytest.raises(TypeError, match="FLOAT"):
        helper.make_map("m", helper.TensorProto.FLOAT, [1.0], helper.SequenceProto())
