import random
import re

import pytest

from tests.support.conversions import assert_same_results, conversions
from zonnx.version_converter import ConvertError, convert_version


def test_a_sample_of_node_cases_keeps_its_results_or_names_an_opset_that_does():
    sample, refused = random.Random(0).sample(list(conversions()), 600), 0
    for case, opset in sample:
        try:
            converted = convert_version(case.model, opset)
        except ConvertError as error:
            refused += 1
            nearest = int(re.search(r"opset that works is (\d+)", str(error))[1])
            converted = convert_version(case.model, nearest)
            with pytest.raises(ConvertError):
                convert_version(case.model, nearest + (1 if opset > nearest else -1))
        try:
            assert_same_results(converted, case)
        except Exception as error:
            error.add_note(f"{case.name} to opset {opset}")
            raise
    assert 0 < refused < len(sample) / 4
