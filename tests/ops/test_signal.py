import numpy as np
import pytest

from tests.support.operators import family_tests
from tests.support.single_node import assert_converts, case_of, shape_from_symbols
from zonnx._workbench.cases import cases_of
from zonnx.ops._shapes import InferenceError

TestSignal = family_tests(
    "DFT", "STFT", "BlackmanWindow", "HammingWindow", "HannWindow", "MelWeightMatrix"
)


def test_frame_counts_are_exact():
    case = case_of("STFT", np.ones((1, 8, 1)), np.int64(2), np.ones(4), constants=[1])
    assert shape_from_symbols(case, ["b", "n", 1], [4]) == ["b", "n // 2 - 1", "3", "2"]
    with pytest.raises(InferenceError, match="a frame is longer than the signal"):
        shape_from_symbols(case, ["b", 3, 1], [4])


@pytest.mark.parametrize("operator", ["DFT", "STFT"])
def test_transforms_of_a_fixed_length_go_to_opset_11(operator):
    computed = "DFT_computed_axis", "DFT_double", "STFT_frame_length"
    for case in cases_of(operator):
        if case.name not in computed:
            assert_converts(case, 11)


def test_hamming_keeps_its_weights_between_opsets():
    for opset, other, edge in (17, 29, 4 / 46), (29, 17, 0.08):
        case = case_of("HammingWindow", np.int64(3), periodic=0, opset=opset)
        assert case.run()[0].tolist() == pytest.approx([edge, 1, edge])
        assert_converts(case, other)
