import numpy as np

from tests.support.operators import family_tests
from tests.support.single_node import case_of

TestSoftmax = family_tests("Softmax", "LogSoftmax", "Hardmax")


def test_rows_far_from_zero_keep_their_precision():
    x = np.float32([[0], [-13], [-100], [80], [1000]]) + np.float32([0, -1, -30])
    wanted = np.exp([0, -1, -30]) / np.exp([0, -1, -30]).sum()
    for rows in (x, *x):
        (result,) = case_of("Softmax", rows).run()
        np.testing.assert_allclose(result, np.broadcast_to(wanted, rows.shape), rtol=1e-6)


def test_log_softmax_shares_among_ties():
    (result,) = case_of("LogSoftmax", np.float32([5, 5, -np.inf, 5])).run()
    np.testing.assert_allclose(np.exp(result), [1 / 3, 1 / 3, 0, 1 / 3], rtol=1e-6)
