import pytest

import zonnx
from tests.support.weighted import (
    SIZE,
    assert_weights,
    entries_of,
    listing,
    model_bytes,
    put,
    put_model,
)
from zonnx import external_data_helper as external
from zonnx._core import ValidationError


@pytest.fixture
def model():
    return zonnx.load_from_string(model_bytes())


def test_loading_later_gives_the_same_model(tmp_path):
    path = put_model(tmp_path, external=True)
    model = zonnx.load(path, load_external_data=False)
    external.load_external_data_for_tensor(model.graph.initializer[1], tmp_path)
    assert [external.uses_external_data(t) for t in model.graph.initializer] == [True, False, True]
    external.load_external_data_for_model(model, tmp_path)
    assert model == zonnx.load(path)


def test_a_failed_load_changes_no_tensor(tmp_path):
    path = put_model(tmp_path, external=True)
    put(tmp_path / "m.onnx.data", bytes(2 * SIZE))
    model = zonnx.load(path, load_external_data=False)
    with pytest.raises(ValueError, match=r"'w2'.*truncated"):
        external.load_external_data_for_model(model, tmp_path)
    assert model.SerializeToString() == path.read_bytes()


@pytest.mark.parametrize(
    ("options", "files"),
    [
        ({"location": "weights"}, ["weights"]),
        ({"all_tensors_to_one_file": False}, ["w0", "w1", "w2"]),
        ({"size_threshold": SIZE + 1}, []),
    ],
)
def test_marks_tell_each_save_where_to_write(tmp_path, model, options, files):
    external.convert_model_to_external_data(model, **options)
    for _ in range(2):
        zonnx.save(model, tmp_path / "m.onnx")
        assert listing(tmp_path) == ["m.onnx", *files]
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 4 * SIZE
    assert_weights(zonnx.load(tmp_path / "m.onnx"))
    external.convert_model_from_external_data(model)
    assert entries_of(model) == [{}] * 3
    assert_weights(model)


def test_writing_marked_tensors_moves_them_and_keeps_what_the_file_held(tmp_path, model):
    data = put(tmp_path / "weights", b"older")
    external.convert_model_to_external_data(model, location="weights")
    assert external.write_external_data_tensors(model, tmp_path) is model
    assert data.read_bytes().startswith(b"older")
    with pytest.raises(ValueError, match="'w0' has no raw_data"):
        external.convert_model_from_external_data(model)
    external.load_external_data_for_model(model, tmp_path)
    assert_weights(model)


def test_saving_one_tensor_appends_at_its_offset(tmp_path):
    tensor = zonnx.TensorProto(raw_data=b"new")
    data = put(tmp_path / "weights", b"old")
    external.set_external_data(tensor, "weights", offset=5)
    external.save_external_data(tensor, tmp_path)
    info = external.ExternalDataInfo(tensor)
    assert (data.read_bytes(), info.offset, info.length) == (b"old\0\0new", 5, 3)
    with pytest.raises(ValidationError, match="must be between 8"):
        external.save_external_data(tensor, tmp_path)


def test_info_warns_of_unknown_keys_and_refuses_negative_sizes():
    tensor = zonnx.TensorProto(external_data=[{"key": "colour"}, {"key": "offset", "value": "-1"}])
    with pytest.raises(ValueError, match="non-negative"):
        external.ExternalDataInfo(tensor)
    external.remove_external_data_field(tensor, "offset")
    with pytest.warns(UserWarning, match="colour"):
        assert external.ExternalDataInfo(tensor).offset is None
