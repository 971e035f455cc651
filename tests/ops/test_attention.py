import numpy as np
import pytest

from tests.support.operators import family_tests
from tests.support.single_node import assert_converts, case_of, shape_from_symbols
from zonnx import _dims
from zonnx._graph.exporter import to_proto
from zonnx._graph.importer import from_proto
from zonnx._inference.engine import infer
from zonnx._inference.policy import BY_NAME
from zonnx._workbench import gate
from zonnx._workbench.cases import Case, cases_of
from zonnx._workbench.comparison import difference
from zonnx.ops._rewrite import NotExpressible
from zonnx.ops._shapes import InferenceError
from zonnx.passes._convert.converter import convert_node

TestAttention = family_tests(
    "Attention",
    "RotaryEmbedding",
    "ai.onnx.preview.FlexAttention",
)

ZEROS, VALUES = np.zeros((1, 1, 2, 2), np.float32), np.eye(2, dtype=np.float32)[None, None]


@pytest.mark.parametrize(("opset", "row"), [(23, [0.5, 0.5]), (24, [1, 0])])
def test_a_mask_one_key_wide_is_broadcast_and_later_padded(opset, row):
    case = case_of("Attention", ZEROS, ZEROS, VALUES, np.ones((2, 1), bool), opset=opset)
    assert case.run()[0].tolist() == [[[row, row]]]


def test_the_raw_products_are_not_capped():
    case = case_of("Attention", ZEROS + 1, ZEROS + 1, VALUES, outputs=4, scale=1.0, softcap=0.5)
    assert case.run()[3].ravel().tolist() == [2] * 4


def test_upgrading_drops_what_opset_25_refuses():
    heads = {"q_num_heads": 1, "kv_num_heads": 1}
    case = case_of("Attention", ZEROS, ZEROS, VALUES, outputs=2, opset=24, **heads)
    (upgraded,) = (variant for variant in gate.Trial(case).variants if variant.name.endswith("25"))
    infer(from_proto(upgraded.model), BY_NAME, strict=True)
    assert difference(upgraded.run(), case.run()) is None
    case.model.opset_import[0].version = 25
    with pytest.raises(InferenceError, match="present_key and present_value come together"):
        infer(from_proto(case.model), BY_NAME, strict=True)


def test_joined_heads_have_exact_sizes():
    case = case_of(
        "Attention",
        np.zeros((1, 2, 4), np.float32),
        ZEROS[0],
        ZEROS[0],
        q_num_heads=2,
        kv_num_heads=1,
    )
    assert shape_from_symbols(case, ["b", "s", 8], ["b", "t", 4], ["b", "t", 6]) == ["b", "s", "12"]
    with pytest.raises(InferenceError, match="head sizes of Q and K differ: 4 and 5"):
        shape_from_symbols(case, ["b", "s", 8], ["b", "t", 5], ["b", "t", 6])


@pytest.mark.parametrize("operator", ["Attention", "RotaryEmbedding"])
def test_goes_to_opset_11(operator):
    for case in cases_of(operator):
        if "float16" not in case.name:
            assert_converts(case, 11)


@pytest.mark.parametrize("opset", [13, 23, 24])
@pytest.mark.parametrize("operator", ["Attention", "RotaryEmbedding"])
def test_converts_when_no_size_is_known(operator, opset):
    for case in cases_of(operator):
        model = from_proto(case.model)
        for value in model.graph.inputs:
            value.type = value.type.with_shape(_dims.unknown() for _ in value.shape)
        for value in model.graph.outputs:
            value.info = None
        infer(model, BY_NAME, strict=True)
        model.opsets[""] = opset
        node = next(iter(model.graph))
        if opset < 23 <= node.opset < 25 and node.attributes.get("is_causal") and node.input(4):
            with pytest.raises(NotExpressible, match="a cache and one query"):
                convert_node(node, model.opsets)
            continue
        convert_node(node, model.opsets)
        assert difference(Case("", to_proto(model), case.feeds).run(), case.run()) is None, (
            case.name
        )
