"""`infer_node_outputs` remembers its answers, which must not show."""

import numpy as np
import pytest

from zonnx import TensorProto, defs, helper, numpy_helper
from zonnx.shape_inference import InferenceError, infer_node_outputs


def _type(*shape):
    return helper.make_tensor_type_proto(TensorProto.FLOAT, shape)


def _reshaped(prefix, shape, to):
    x, target, y = (prefix + name for name in ("x", "to", "y"))
    types = {x: _type(*shape), target: helper.make_tensor_type_proto(TensorProto.INT64, [2])}
    data = {target: numpy_helper.from_array(np.array(to), target)}
    node = helper.make_node("Reshape", [x, target], [y])
    return infer_node_outputs(defs.get_schema("Reshape"), node, types, data)


def test_an_answer_follows_names_types_and_values():
    _reshaped("a", [6], [2, 3])["ay"].Clear()
    assert _reshaped("b", [6], [2, 3]) == {"by": _type(2, 3)}
    assert _reshaped("b", [6], [3, -1]) == {"by": _type(3, 2)}
    assert _reshaped("b", [9], [3, -1]) == {"by": _type(3, 3)}
    for _ in range(2):
        with pytest.raises(InferenceError):
            _reshaped("b", [7], [3, -1])


def test_an_answer_follows_attributes_and_outputs():
    def split(outputs, axis):
        node = helper.make_node("Split", ["x"], outputs, axis=axis)
        return infer_node_outputs(defs.get_schema("Split", 13), node, {"x": _type(6, 6)})

    assert split(["a", "b"], 0) == dict.fromkeys("ab", _type(3, 6))
    assert split(["a", "b"], 1) == dict.fromkeys("ab", _type(6, 3))
    assert split(["a", "b", "c"], 1) == dict.fromkeys("abc", _type(6, 2))


def test_a_rule_set_on_a_copy_of_a_schema_is_used():
    schema, node = defs.get_schema("Relu"), helper.make_node("Relu", ["x"], ["y"])
    assert infer_node_outputs(schema, node, {"x": _type(2)}) == {"y": _type(2)}
    schema.set_type_and_shape_inference_function(lambda c: c.set_output_type(0, _type(5)))
    assert infer_node_outputs(schema, node, {"x": _type(2)}) == {"y": _type(5)}
