import numpy as np
import onnx
import pytest

from tests.support.arrays import NUMERIC_TYPES, SHAPES, assert_identical, random_array
from zonnx import TensorProto, helper
from zonnx._storage.arrays import from_array, sparse_to_array, to_array


@pytest.mark.parametrize("type_name", NUMERIC_TYPES)
def test_every_type_is_stored_as_onnx_stores_it(type_name):
    for seed, shape in enumerate(SHAPES):
        whole = random_array(type_name, shape, seed)
        for array in (whole, whole.T, whole[..., ::-2] if shape else whole[()]):
            tensor = from_array(array, "t")
            expected = onnx.numpy_helper.from_array(np.array(array, order="C"), "t")
            assert tensor.SerializeToString() == expected.SerializeToString()
            assert_identical(to_array(tensor), np.asarray(array))


@pytest.mark.parametrize("dtype", ["f2", "f4", "i8", "u2", "c8", "c16"])
def test_byte_order_does_not_matter(dtype):
    array = np.arange(6).reshape(2, 3).T
    assert from_array(array.astype(">" + dtype)) == from_array(array.astype("<" + dtype))


@pytest.mark.parametrize("dtype", [object, "U", "T"])
def test_strings(dtype):
    texts = [["", "é"], ["模型", "a\0b"]]
    tensor = from_array(np.array(texts, dtype))
    expected = onnx.numpy_helper.from_array(np.array(texts, object))
    assert tensor.SerializeToString() == expected.SerializeToString()
    assert_identical(to_array(tensor), np.array(texts, object))


def test_strings_keep_trailing_nuls():
    assert to_array(from_array(np.array([b"a\0", "b\0"], object))).tolist() == ["a\0", "b\0"]


def test_text_that_is_not_utf8_names_the_tensor():
    with pytest.raises(UnicodeDecodeError, match="'words'"):
        to_array(from_array(np.array([b"\xff"], object), "words"))


def test_raw_data_is_viewed_read_only_and_outlives_the_tensor():
    values = np.arange(1 << 16, dtype=np.float32)
    tensor = from_array(values)
    view = to_array(tensor)
    assert np.shares_memory(view, to_array(tensor))
    assert not view.flags.writeable
    tensor.raw_data = b""
    del tensor
    assert_identical(view, values)


def test_a_tensor_does_not_follow_the_array_that_it_was_made_from():
    values = np.ones(1 << 16, np.float32)
    tensor = from_array(values)
    values[:] = 2
    assert set(to_array(tensor)) == {1}


@pytest.mark.parametrize("name", ["w", "we", "wei", "weig"])
def test_parsed_data_is_aligned_wherever_it_lay(name):
    values = np.arange(1 << 16, dtype=np.float64)
    array = to_array(TensorProto.FromString(from_array(values, name).SerializeToString()))
    assert array.flags.aligned
    assert_identical(array, values)


def test_typed_fields_give_an_array_of_the_callers_own():
    tensor = helper.make_tensor("t", TensorProto.FLOAT, [2], [1, 2])
    to_array(tensor)[0] = 5
    assert tensor.float_data == [1, 2]


@pytest.mark.parametrize("type_name", ["FLOAT", "INT4", "FLOAT6E2M3", "COMPLEX64", "STRING"])
@pytest.mark.parametrize(
    "dims", [[2], [9], [-1], [-2, -2], [2**62 + 1, 4], [2**62, 2**62, 0], [4] + [1] * 64]
)
def test_wrong_dims_are_refused(type_name, dims):
    array = np.array(list("abcd")) if type_name == "STRING" else random_array(type_name, (4,))
    raw = from_array(array, "weight")
    for tensor in (raw, helper.make_tensor("weight", raw.data_type, [4], array)):
        tensor.dims[:] = dims
        with pytest.raises(ValueError, match="'weight'"):
            to_array(tensor)


@pytest.mark.parametrize(
    ("fields", "error"),
    [
        ({}, TypeError),
        ({"data_type": 99}, KeyError),
        ({"data_type": 1, "segment": {}}, ValueError),
        ({"data_type": 1, "data_location": TensorProto.EXTERNAL}, ValueError),
    ],
)
def test_unreadable_tensors_are_named(fields, error):
    with pytest.raises(error, match="'weight'"):
        to_array(TensorProto(name="weight", **fields))


def test_external_data_is_read_without_changing_the_tensor(tmp_path):
    (tmp_path / "w.bin").write_bytes(b"?\x78\x0f")
    tensor = TensorProto(data_type=TensorProto.INT4, dims=[3], data_location=TensorProto.EXTERNAL)
    tensor.external_data.add(key="location", value="w.bin")
    tensor.external_data.add(key="offset", value="1")
    before = tensor.SerializeToString()
    assert to_array(tensor, str(tmp_path)).tolist() == [-8, 7, -1]
    assert tensor.SerializeToString() == before


def sparse(values, indices):
    return helper.make_sparse_tensor(
        from_array(np.array(values), "s"), from_array(np.array(indices)), [2, 3]
    )


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_sparse_tensors_become_dense(indices):
    assert sparse_to_array(sparse([7, 8], indices)).tolist() == [[0, 7, 0], [0, 0, 8]]
    assert sparse_to_array(sparse(["a", "b"], indices)).tolist() == [["", "a", ""], ["", "", "b"]]


@pytest.mark.parametrize("indices", [[1, 6], [-1, 2], [[0, 1], [0, 3]], [1], [1.0, 2.0]])
def test_wrong_sparse_indices_are_refused(indices):
    with pytest.raises(ValueError, match="sparse tensor 's'"):
        sparse_to_array(sparse([7, 8], indices))
