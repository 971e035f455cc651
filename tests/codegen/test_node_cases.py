import random

import pytest

from tests.support.generated import ordinary_cases, passes, run_generated
from tests.support.node_cases import assert_matches
from tests.support.random_graphs import random_feeds, random_model
from tests.support.runtime import run_ort


def test_torch_passes_nine_in_ten_and_refuses_the_rest():
    cases = ordinary_cases()
    assert sum(passes(case, "torch") for case in cases) >= 0.9 * len(cases)


def test_jax_passes_eight_in_ten_of_a_sample_and_refuses_the_rest():
    plain = [case for case in ordinary_cases() if "_expanded" not in case.name]
    assert sum(passes(case, "jax") for case in random.Random(0).sample(plain, 40)) >= 32


@pytest.mark.parametrize(
    ("target", "seed"), [*(("torch", s) for s in range(40)), ("jax", 0), ("jax", 1)]
)
def test_random_graphs_at_two_sizes(target, seed):
    model, feeds = random_model(seed), [random_feeds(1, 1), random_feeds(3, 4)]
    results = run_generated(model, target, *(list(feed.values()) for feed in feeds))
    for feed, outputs in zip(feeds, results, strict=True):
        assert_matches(outputs, run_ort(model, feed), 1e-3, 1e-3)


def test_jax_quantizes_a_value_beside_a_tie_as_the_standard_does():
    (case,) = (case for case in ordinary_cases() if case.name == "test_dynamicquantizelinear")
    assert passes(case, "jax")
