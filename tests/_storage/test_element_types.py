import numpy as np
import onnx
import pytest

from zonnx import _mapping, helper
from zonnx._storage.element_types import BY_CODE, BY_TYPE_STRING


def test_the_table_has_the_standards_types():
    labels = {code: name for name, code in onnx.TensorProto.DataType.items() if code}
    assert {code: element.name for code, element in BY_CODE.items()} == labels
    castable = onnx.defs.get_schema("Cast").type_constraints[0].allowed_type_strs
    assert {f"tensor({name})" for name in BY_TYPE_STRING if "complex" not in name} == set(castable)
    assert _mapping.TENSOR_TYPE_MAP == onnx._mapping.TENSOR_TYPE_MAP
    assert helper.get_all_tensor_dtypes() == onnx.helper.get_all_tensor_dtypes()


@pytest.mark.parametrize("fact", ["np_dtype", "storage_tensor_dtype", "string", "field"])
def test_facts_agree_with_onnx(fact):
    ours, theirs = (getattr(h, f"tensor_dtype_to_{fact}") for h in (helper, onnx.helper))
    assert [ours(code) for code in BY_CODE] == [theirs(code) for code in BY_CODE]
    with pytest.raises(KeyError):
        ours(0)


def test_dtypes_map_back():
    for code, element in BY_CODE.items():
        assert helper.np_dtype_to_tensor_dtype(element.dtype) == code
    with pytest.raises(ValueError, match="M8"):
        helper.np_dtype_to_tensor_dtype(np.dtype("M8[s]"))
