import numpy as np
import pytest

from tests.support.operators import family_tests
from tests.support.single_node import assert_converts, case_of
from zonnx._workbench.cases import cases_of

TestNormalization = family_tests(
    "BatchNormalization",
    "InstanceNormalization",
    "LayerNormalization",
    "RMSNormalization",
    "GroupNormalization",
    "MeanVarianceNormalization",
    "LpNormalization",
    "LRN",
)


@pytest.mark.parametrize(
    "operator", ["LayerNormalization", "RMSNormalization", "GroupNormalization"]
)
def test_goes_to_opset_11(operator):
    for case in cases_of(operator):
        if "float16" not in case.name:
            assert_converts(case, 11)


@pytest.mark.parametrize("opset", [13, 21])
def test_old_group_normalization_scales_whole_groups(opset):
    x = np.array([[0.0, 2.0, 5.0, 9.0]])
    inputs = x, np.array([1.0, 10.0]), np.array([0.0, 1.0])
    case = case_of("GroupNormalization", *inputs, num_groups=2, epsilon=0.0, opset=18)
    assert case.run()[0].tolist() == [[-1, 1, -9, 11]]
    assert_converts(case, opset)


@pytest.mark.parametrize(("opset", "outputs"), [(6, 1), (9, 3)])
def test_old_batch_normalization_trains(opset, outputs):
    x, one = np.array([[1.0], [5.0]]), np.ones(1)
    case = case_of(
        "BatchNormalization",
        x,
        one,
        one,
        one,
        one,
        epsilon=0.0,
        momentum=0.5,
        opset=opset,
        outputs=outputs,
    )
    assert [y.ravel().tolist() for y in case.run()] == [[0, 2], [2], [2.5]][:outputs]
    assert_converts(case, 15)


def test_an_even_lrn_window_reaches_further_forward():
    x = np.array([[1.0, 2.0, 3.0]])
    (y,) = case_of("LRN", x, size=2, alpha=2.0, beta=1.0, bias=0.0).run()
    assert y.tolist() == [[1 / 5, 2 / 13, 3 / 9]]
