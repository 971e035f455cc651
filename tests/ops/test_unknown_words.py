"""A string attribute that chooses among modes is never taken for one of them if it is none."""

import copy

import pytest

from zonnx import defs, helper
from zonnx._workbench.cases import Case, cases_of
from zonnx.codegen import UnsupportedError, generate
from zonnx.ops._registry import join_name

FREE_TEXT = "default_string", "delimiter", "equation", "locale", "pattern", "value_string", "y"
# These matter only for some types or inputs, which the operators' first samples may not have.
SELDOM_READ = "keep_aspect_ratio_policy", "kernel_type", "round_mode"
CHOICES = [
    (join_name(schema.domain, schema.name), name)
    for schema in defs.get_all_schemas()
    for name, attribute in schema.attributes.items()
    if attribute.type.name == "STRING" and name not in FREE_TEXT + SELDOM_READ
]


@pytest.mark.parametrize(("operator", "attribute"), CHOICES)
def test_an_unknown_word_is_refused(operator, attribute, tmp_path):
    case = cases_of(operator)[0]
    model = copy.deepcopy(case.model)
    (node,) = model.graph.node
    others = [stated for stated in node.attribute if stated.name != attribute]
    del node.attribute[:]
    node.attribute.extend([*others, helper.make_attribute(attribute, "odd")])
    with pytest.raises(ValueError, match=f"{attribute} .*'odd'"):
        Case(case.name, model, case.feeds).run()
    for target in "torch", "jax":
        with pytest.raises(UnsupportedError):
            generate(model, target, tmp_path)
