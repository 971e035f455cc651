"""The standard's node cases, taken to other opsets and run there."""

import numpy as np

from tests.support.node_cases import assert_matches, node_cases
from zonnx import _signatures, checker
from zonnx._graph.importer import from_proto
from zonnx._runtime.plan import run
from zonnx.ops._registry import operator_of
from zonnx.version_converter import convert_version

OPSETS = range(7, _signatures.latest_opset() + 1)


def conversions():
    """Each case with each opset but its own. Expanded cases only repeat other operators."""
    for case in node_cases():
        own = {entry.domain: entry.version for entry in case.model.opset_import}.get("")
        if own and "_expanded" not in case.name:
            yield from ((case, opset) for opset in OPSETS if opset != own)


def convert_and_compare(case, opset):
    """Raises ConvertError if the case is refused, and anything else if it comes out wrong."""
    assert_same_results(convert_version(case.model, opset), case)


def assert_same_results(model, case):
    checker.check_model(model, full_check=True)
    results = run(from_proto(model).graph, case.inputs)
    kernels = (operator_of(node).kernel for node in from_proto(case.model).walk())
    if any(kernel and kernel.random for kernel in kernels):
        assert [x.shape for x in results] == [x.shape for x in case.outputs]
    else:
        # A decomposition rounds in other places: a unit or two in the last place of a float16.
        is_half = any(getattr(x, "dtype", None) == np.float16 for x in case.outputs)
        rtol = max(case.rtol, 2**-9) if is_half else case.rtol
        assert_matches(results, case.outputs, rtol, max(case.atol, 1e-6))
