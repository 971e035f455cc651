import numpy as np

from tests.support.operators import family_tests
from tests.support.single_node import assert_converts, case_of
from zonnx._workbench.cases import cases_of
from zonnx.ops._sample import floats

TestSampling = family_tests("GridSample", "AffineGrid", "DeformConv")


def test_grid_sample_goes_to_opset_11():
    for case in cases_of("GridSample"):
        if case.name.endswith(("linear_zeros", "linear_border", "nearest_zeros", "nearest_border")):
            assert_converts(case, 11)


def test_points_far_outside_read_zero():
    grid = np.array([[[1e30], [-1e30], [0.0]]])
    assert case_of("GridSample", np.ones((1, 1, 3)), grid).run()[0].tolist() == [[[0, 0, 1]]]


def test_deform_conv_without_offsets_is_conv():
    rng = np.random.default_rng(0)
    x, w = floats(rng, 1, 2, 3, 4, 5), floats(rng, 2, 2, 2, 2, 2)
    offset = np.zeros((1, 24, 2, 3, 4), np.float32)
    (got,), (wanted,) = case_of("DeformConv", x, w, offset).run(), case_of("Conv", x, w).run()
    np.testing.assert_allclose(got, wanted, atol=1e-5)
