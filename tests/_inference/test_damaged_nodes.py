"""Whatever is wrong with a node, inference raises InferenceError at worst."""

import contextlib
import os
import random

import pytest

from tests.support.node_cases import node_cases
from zonnx import helper
from zonnx.shape_inference import InferenceError, infer_shapes

ODD_VALUES = [-1, 0, 7, 2**62, -(2**63), 0.5, "x", [0], [-5, 2**40], [1.5], ["x"]]


def damage(model, rng):
    (node,), graph = model.graph.node, model.graph
    info = rng.choice(graph.input) if graph.input else graph.output[0]
    tensor = info.type.tensor_type
    match rng.randrange(10):
        case 0 if node.input:
            node.input[rng.randrange(len(node.input))] = ""
        case 1:
            node.input[:] = rng.choices([*node.input, ""], k=rng.randrange(6))
        case 2:
            node.output[:] = [f"out{index}" for index in range(rng.randrange(5))]
        case 3 if node.attribute:
            del node.attribute[rng.randrange(len(node.attribute))]
        case 4 if node.attribute:
            attribute = rng.choice(node.attribute)
            attribute.CopyFrom(helper.make_attribute(attribute.name, rng.choice(ODD_VALUES)))
        case 5:
            sizes = rng.choices([0, 1, 3, "n", None], k=rng.randrange(6))
            info.type.CopyFrom(helper.make_tensor_type_proto(tensor.elem_type or 1, sizes))
        case 6:
            info.type.CopyFrom(helper.make_sequence_type_proto(info.type))
        case 7:
            info.ClearField("type")
        case 8:
            model.opset_import[0].version = rng.randrange(1, 30)
        case _:
            numbers = rng.choices([-2, -1, 0, 1, 3, 2**62], k=rng.randrange(4))
            graph.initializer.append(helper.make_tensor(info.name, 7, [len(numbers)], numbers))
            if info in graph.input:
                graph.input.remove(info)


@pytest.mark.parametrize("seed", range(int(os.environ.get("ZONNX_TEST_EFFORT", "1"))))
def test_damaged_node_cases(seed):
    rng = random.Random(seed)
    escaped = []
    for case in node_cases():
        model = case.model
        if len(model.graph.node) != 1:
            continue
        for output in model.graph.output:
            output.ClearField("type")
        for _ in range(rng.randint(1, 3)):
            damage(model, rng)
        try:
            infer_shapes(model, symbolic=True)
            with contextlib.suppress(InferenceError):
                infer_shapes(model, check_type=True, strict_mode=True, data_prop=True)
        except Exception as error:
            escaped.append((case.name, repr(error)))
    assert escaped == []
