"""Generated code against the evaluator's kernels, on each operator's own samples."""

from contextlib import suppress

from tests.support.generated import run_generated
from tests.support.node_cases import assert_matches
from zonnx import defs
from zonnx._workbench.cases import cases_of
from zonnx.codegen import UnsupportedError


def test_torch_gives_the_kernels_results_or_refuses():
    names = {schema.name for schema in defs.get_all_schemas() if not schema.domain}
    steady = (name for name in names if not name.startswith(("Random", "Bernoulli", "Multinomial")))
    cases, passed = [case for name in sorted(steady) for case in cases_of(name)], 0
    for case in cases:
        with suppress(UnsupportedError):
            (outputs,), wanted = run_generated(case.model, "torch", case.feeds.values()), case.run()
            is_half = any(getattr(array, "itemsize", 0) == 2 for array in wanted)
            assert_matches(outputs, wanted, *((2e-2, 2e-2) if is_half else (1e-3, 1e-4)))
            passed += 1
    assert passed >= 0.9 * len(cases)
