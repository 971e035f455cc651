import numpy as np
import pytest

from tests.support.operators import family_tests
from tests.support.single_node import assert_converts, case_of, shape_from_symbols
from zonnx._workbench.cases import cases_of

TestPooling = family_tests(
    "MaxPool",
    "AveragePool",
    "LpPool",
    "GlobalMaxPool",
    "GlobalAveragePool",
    "GlobalLpPool",
    "MaxUnpool",
    faulty_node_cases={
        "3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True": (
            "it has no pads, yet counts what ceil_mode pushes past the input; onnxruntime does not"
        )
    },
)


def test_no_window_starts_in_the_end_padding():
    x = np.array([[[1.0, 2.0, 3.0]]])
    case = case_of("MaxPool", x, kernel_shape=[2], strides=[2], pads=[1, 1], ceil_mode=1)
    assert case.run()[0].ravel().tolist() == [1, 3]
    assert shape_from_symbols(case, [1, 1, "h"])[2] == "h // 2 + 1"


def test_an_index_never_points_at_padding():
    x = np.full((1, 1, 2), -128, np.int8)
    _, indices = case_of("MaxPool", x, kernel_shape=[2], pads=[1, 1], outputs=2).run()
    assert indices.ravel().tolist() == [0, 0, 1]


def test_pads_count_but_the_overhang_does_not():
    window = {"kernel_shape": [3], "strides": [2], "pads": [1, 0], "ceil_mode": 1}
    (y,) = case_of("AveragePool", np.full((1, 1, 3), 3.0), count_include_pad=1, **window).run()
    assert y.ravel().tolist() == [2, 3]


@pytest.mark.parametrize("operator", ["MaxPool", "AveragePool", "LpPool"])
def test_ceil_mode_goes_to_opset_9(operator):
    cases = [case for seed in range(4) for case in cases_of(operator, seed) if "ceil" in case.name]
    assert cases
    for case in cases:
        assert_converts(case, 9)
