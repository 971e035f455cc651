import ml_dtypes
import numpy as np
import onnx
import pytest

from tests.support.weighted import listing
from zonnx import helper
from zonnx.model_container import ModelContainer, make_large_model, make_large_tensor_proto

ARRAYS = {
    "#strided": np.arange(12, dtype="f4").reshape(3, 4).T,
    "#packed": np.array([-8, 7, 1], ml_dtypes.int4),
    "#big/endian": np.arange(3, dtype=">i8"),
}


def graph():
    tensors = [
        make_large_tensor_proto(key, key[1:], code, array.shape)
        for (key, array), code in zip(ARRAYS.items(), [1, 22, 7], strict=True)
    ]
    return helper.make_graph([], "g", [], [], tensors)


@pytest.mark.parametrize(("one_file", "file_count"), [(True, 2), (False, 4)])
def test_arrays_are_saved_as_external_data_and_come_back(tmp_path, one_file, file_count):
    path = str(tmp_path / "m.onnx")
    container = make_large_model(graph(), ARRAYS)
    saved = container.save(path, one_file)
    assert saved.SerializeToString() == (tmp_path / "m.onnx").read_bytes()
    assert container.model_proto.graph == graph()
    assert len(listing(tmp_path)) == file_count

    (loaded := ModelContainer()).load(path)
    for index, (tensor, array) in enumerate(
        zip(onnx.load(path).graph.initializer, ARRAYS.values(), strict=True)
    ):
        assert onnx.numpy_helper.to_array(tensor).tolist() == array.tolist()
        assert loaded[f"#t{index}"].tolist() == array.tolist()


def test_missing_and_misnamed_arrays_are_refused():
    with pytest.raises(RuntimeError, match="'#strided'"):
        make_large_model(graph(), {"#other": np.zeros(1)})
    with pytest.raises(ValueError, match="must start with '#'"):
        make_large_model(graph(), {"plain": np.zeros(1)})


def test_graphs_are_listed_with_their_subgraphs():
    node = helper.make_node("If", [], [], then_branch=graph())
    container = make_large_model(helper.make_graph([node], "main", [], []))
    assert [graph.name for graph in container.enumerate_graph_protos()] == ["main", "g"]
