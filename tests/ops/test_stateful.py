import numpy as np
import pytest

from tests.support.operators import family_tests
from tests.support.single_node import case_of
from zonnx.ops._sample import floats

TestStateful = family_tests("LinearAttention", "CausalConvWithState")


@pytest.mark.parametrize("cut", [0, 1, 4])
def test_a_carried_state_makes_chunks_equal_the_whole(cut):
    rng = np.random.default_rng(cut)
    x, weight, tokens = floats(rng, 2, 3, 6), floats(rng, 3, 1, 3), floats(rng, 5, 2, 6, 2) / 2

    def convolved(part, past=None):
        return case_of(
            "CausalConvWithState", x[..., part], weight, None, past, outputs=2, dilation=2
        ).run()

    def attended(part, past=None):
        q, k, v, *gates = tokens[:, :, part]
        heads = {"q_num_heads": 2, "kv_num_heads": 2}
        return case_of("LinearAttention", q, k, v, past, *gates, outputs=2, **heads).run()

    for run, axis in (convolved, 2), (attended, 1):
        first, carried = run(slice(cut))
        second, last = run(slice(cut, None), carried)
        whole, state = run(slice(None))
        np.testing.assert_allclose(np.concatenate([first, second], axis), whole, atol=1e-6)
        np.testing.assert_allclose(last, state, atol=1e-6)
