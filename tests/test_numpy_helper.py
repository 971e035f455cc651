import numpy as np
import pytest

from tests.support.same_as_onnx import assert_same_error, assert_same_result
from zonnx import SequenceProto, helper, numpy_helper


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        ("list", "[]"),
        ("list", "[], 's', SequenceProto.MAP"),
        ("list", "[array, array[:1]], 's'"),
        ("list", "[[array], []]"),
        ("list", "[1, 2]"),
        ("list", "[{1: array}]"),
        ("dict", "{'é': array, 'longer': array}, 'm'"),
        ("dict", "{b'k': 1.5}"),
        ("dict", "{np.int8(-1): array}"),
        ("optional", "None"),
        ("optional", "None, 'o', OptionalProto.SEQUENCE"),
        ("optional", "array, 'o'"),
        ("optional", "[array]"),
        ("optional", "{1: array}"),
    ],
)
def test_containers(kind, arguments):
    assert_same_result(f"(proto := from_{kind}({arguments})), to_{kind}(proto)")


@pytest.mark.parametrize("dtype", ["uint8", "int16", "int32", "int64", "uint64"])
def test_random_integers(dtype):
    assert_same_result(f"create_random_int((2, 3), np.{dtype}, 7)")


@pytest.mark.parametrize(
    ("expression", "error"),
    [
        ("from_array(np.array([1], object))", NotImplementedError),
        ("from_list([array, [array]])", TypeError),
        ("from_list([], dtype=0)", TypeError),
        ("to_list(SequenceProto())", TypeError),
        ("from_dict({})", ValueError),
        ("from_dict({1.5: array})", TypeError),
        ("from_dict({1: array, 'a': array})", TypeError),
        ("from_dict({1: array, 2: np.arange(3)})", TypeError),
        ("to_dict(make_map('m', 7, [1, 2], from_list([array])))", IndexError),
        ("from_optional(None, dtype=9)", TypeError),
        ("create_random_int((1,), np.float32)", TypeError),
    ],
)
def test_errors(expression, error):
    assert_same_error(expression, error)


def test_containers_nest_in_every_way_that_the_format_allows():
    one = np.array([1])
    assert numpy_helper.to_dict(numpy_helper.from_dict({1: [one]})) == {1: [one]}
    optionals = numpy_helper.from_list([one, None], dtype=SequenceProto.OPTIONAL)
    assert numpy_helper.to_list(optionals) == [one, None]
    tensor = numpy_helper.from_array(one)
    sparse = helper.make_sparse_tensor(tensor, tensor, [3])
    [dense] = numpy_helper.to_list(helper.make_sequence("s", SequenceProto.SPARSE_TENSOR, [sparse]))
    assert dense.tolist() == [0, 1, 0]
