import json
import shutil

import numpy as np
import onnx
import pytest

import zonnx
from zonnx import TensorProto, helper, numpy_helper


def zeros(name, shape, dtype=np.float32):
    return numpy_helper.from_array(np.zeros(shape, dtype), name)


def model_of(nodes=(), inputs=(), weights=(), sparse=(), functions=()):
    graph = helper.make_graph(nodes, "g", inputs, [], weights, sparse_initializer=sparse)
    return helper.make_model(graph, functions=functions)


@pytest.fixture
def report_on(cli, tmp_path):
    def report(model, *options):
        zonnx.save(model, tmp_path / "model.onnx")
        status, out, err = cli("info", tmp_path / "model.onnx", "--json", *options)
        assert (status, err) == (0, "")
        assert cli("info", tmp_path / "model.onnx", *options).status == 0
        return json.loads(out)

    return report


def test_totals_of_a_published_model_agree_with_onnx(cli, minilm_quantized_path):
    graph = onnx.load(minilm_quantized_path).graph
    held = [a.t for node in graph.node for a in node.attribute if a.HasField("t")]
    arrays = [onnx.numpy_helper.to_array(tensor) for tensor in [*graph.initializer, *held]]
    report = json.loads(cli("info", minilm_quantized_path, "--json").out)
    assert report["parameters"] == sum(array.size for array in arrays)
    assert report["bytes"] == sum(array.nbytes for array in arrays)
    assert report["largest_tensors"][0]["bytes"] == max(array.nbytes for array in arrays)
    assert report["operators"]["Add"] == sum(node.op_type == "Add" for node in graph.node)
    assert report["nodes"] == len(graph.node)


def test_subgraphs_functions_constants_and_sparse_tensors_count(report_on):
    def constant(name, **value):
        return helper.make_node("Constant", [], [name], **value)

    def sparse(name):
        return helper.make_sparse_tensor(zeros(name, 3), zeros("", 3, np.int64), [100, 100])

    inner = helper.make_graph(
        [constant("a", value=zeros("", 50))], "inner", [], [], [zeros("b", 7)]
    )
    loop = helper.make_node("Loop", [], ["y"], body=inner)
    outer = helper.make_graph([loop], "outer", [], [])
    nodes = [
        helper.make_node("Many", [], ["z"], domain="custom", bodies=[outer]),
        constant("c", value_ints=[1, 2]),
        constant("d", value_strings=["é", "abc"]),
        constant("e", sparse_value=sparse("")),
    ]
    function = helper.make_function("custom", "F", [], ["f"], [constant("f", value_float=1.0)], [])
    report = report_on(model_of(nodes, sparse=[sparse("s")], functions=[function]), "--top", 2)

    assert report["operators"] == {"Constant": 5, "Loop": 1, "custom.Many": 1}
    assert (report["subgraphs"], report["functions"]) == (2, 1)
    assert report["types"] == {
        "float": {"tensors": 5, "parameters": 64, "bytes": 64 * 4 + 6 * 8},
        "int64": {"tensors": 1, "parameters": 2, "bytes": 16},
        "string": {"tensors": 1, "parameters": 2, "bytes": 5},
    }
    assert [tensor["bytes"] for tensor in report["largest_tensors"]] == [200, 36]
    assert report["largest_tensors"][0] == {
        "name": "a",
        "type": "float[50]",
        "shape": [50],
        "bytes": 200,
    }


@pytest.mark.parametrize(
    ("element_type", "dims", "size"),
    [
        (TensorProto.INT4, [5], 3),
        (TensorProto.UINT2, [5], 2),
        (TensorProto.FLOAT6E2M3, [5], 4),
        (TensorProto.BOOL, [5], 5),
        (TensorProto.COMPLEX128, [], 16),
        (TensorProto.FLOAT, [2**62, 2**62, 0], 0),
        (99, [5], 0),
    ],
)
def test_bytes_follow_from_type_and_shape(report_on, element_type, dims, size):
    weight = TensorProto(name="w", data_type=element_type, dims=dims)
    assert report_on(model_of(weights=[weight]))["bytes"] == size


@pytest.mark.parametrize("dims", [[-1, -4], [2**62] * 100_000], ids=["negative", "overflowing"])
def test_impossible_dimensions_are_named(cli, tmp_path, dims):
    weight = TensorProto(name="odd", data_type=TensorProto.FLOAT, dims=dims)
    (tmp_path / "model.onnx").write_bytes(model_of(weights=[weight]).SerializeToString())
    status, _, err = cli("info", tmp_path / "model.onnx")
    assert status == 2
    assert "model.onnx" in err
    assert "'odd'" in err
    assert len(err) < 1000


def test_interface(report_on):
    scalar = helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    scores = helper.make_sequence_type_proto(helper.make_map_type_proto(TensorProto.STRING, scalar))
    inputs = [
        helper.make_tensor_value_info("a", TensorProto.INT64, ["batch", None, 0]),
        helper.make_tensor_value_info("b", TensorProto.BFLOAT16, None),
        helper.make_value_info("c", scores),
        helper.make_empty_tensor_value_info("d"),
        helper.make_tensor_value_info("w", TensorProto.FLOAT, [1]),
    ]
    report = report_on(model_of(inputs=inputs, weights=[zeros("w", 1)]))
    assert [(value["type"], value["shape"]) for value in report["inputs"]] == [
        ("int64[batch, ?, 0]", ["batch", None, 0]),
        ("bfloat16[...]", None),
        ("seq(map(string, float[]))", None),
        ("?", None),
    ]
    assert [value["name"] for value in report["inputs_with_defaults"]] == ["w"]


def test_data_files_are_checked_and_not_needed(cli, tmp_path):
    def data_files(path):
        status, out, _ = cli("info", path, "--json")
        assert (status, json.loads(out)["bytes"]) == (0, 4000)
        return json.loads(out)["data_files"]

    path, alone = tmp_path / "model.onnx", tmp_path / "elsewhere" / "model.onnx"
    zonnx.save(model_of(weights=[zeros("w", 1000)]), path, save_as_external_data=True)
    assert data_files(path) == [{"location": "model.onnx.data", "tensors": 1, "problem": None}]

    alone.parent.mkdir()
    shutil.copy(path, alone)
    (missing,) = data_files(alone)
    assert "model.onnx.data" in missing["problem"]

    (alone.parent / "model.onnx.data").write_bytes(bytes(3999))
    (cut,) = data_files(alone)
    assert "3999" in cut["problem"].replace(",", "")


def test_names_stay_text(cli, tmp_path):
    name = "\x1b[2J\x9b[/red]:smile:\u202e\nforged" + "x" * 300
    value = helper.make_tensor_value_info(name, TensorProto.FLOAT, [name])
    model = model_of([helper.make_node(name, [], [])], [value], [zeros(name + "w", 1)])
    model.graph.name = model.producer_name = name
    zonnx.save(model, tmp_path / "model.onnx")

    out = cli("info", tmp_path / "model.onnx").out
    assert out.count(r"\x1b[2J\x9b[/red]:smile:\u202e\nforged" + "x" * 300) == 8
    assert out.replace("\n", "").isprintable()
    assert " \n" not in out
    assert json.loads(cli("info", tmp_path / "model.onnx", "--json").out)["graph"] == name


def test_names_that_are_not_utf8(cli, tmp_path):
    model = model_of([helper.make_node("MARK", [], [])], weights=[zeros("MARK", 1)])
    (tmp_path / "model.onnx").write_bytes(model.SerializeToString().replace(b"MARK", b"caf\xe9"))
    assert cli("info", tmp_path / "model.onnx").out.count(r"caf\xe9") == 3
