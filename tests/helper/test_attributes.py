import pytest

from tests.support.same_as_onnx import assert_same_error, assert_same_result
from zonnx import AttributeProto, helper

SINGLES = "0 -2**63 True np.int8(3) 1.1 np.float16(2) 'é' b'\\xff' 'a'*70 tensor sparse graph"


@pytest.mark.parametrize("form", ["{0}", "[{0}, {0}]", "({0},)", "iter([{0}])"])
@pytest.mark.parametrize("value", [*SINGLES.split(), "tensor_type", "make_tensor('',7,[],[1])"])
def test_every_kind_of_value(value, form):
    attribute = f"make_attribute('a', {form.format(value)}, 'doc')"
    assert_same_result(
        f"(a := {attribute}), get_attribute_value(a), printable_attribute(a, subgraphs=True)"
    )
    assert_same_result(f"make_node('Op', [], [], a={form.format(value)})")


@pytest.mark.parametrize(
    "expression",
    [
        "make_attribute('a', [1, 2.5])",
        "make_attribute('a', array)",
        "make_attribute('a', range(3))",
        "make_attribute('a', [1, 2], attr_type=AttributeProto.FLOATS)",
        "make_attribute('a', 1, attr_type=AttributeProto.INT)",
        "make_attribute('a', [], attr_type=AttributeProto.GRAPHS)",
        "make_attribute_ref('a', AttributeProto.INT, 'doc')",
        "make_attribute_ref('a', AttributeProto.INT, ref_attr_name='b')",
        "get_attribute_value(AttributeProto())",
        "get_node_attr_value(make_node('Op', [], [], a=1, b='x'), 'b')",
    ],
)
def test_results(expression):
    assert_same_result(expression)


@pytest.mark.parametrize(
    ("expression", "error"),
    [
        ("make_attribute('a', None)", TypeError),
        ("make_attribute('a', [])", ValueError),
        ("make_attribute('a', [1, 'x'])", ValueError),
        ("make_attribute('a', 2**63)", ValueError),
        ("make_attribute('a', 1, attr_type=AttributeProto.FLOAT)", TypeError),
        ("make_attribute('a', [1.5], attr_type=AttributeProto.INTS)", TypeError),
        ("make_attribute_ref('a', 1, ref_attr_name='')", ValueError),
        ("get_attribute_value(make_attribute_ref('a', 1))", ValueError),
        ("get_node_attr_value(node, 'absent')", ValueError),
    ],
)
def test_errors(expression, error):
    assert_same_error(expression, error)


def test_a_list_is_not_a_single_value():
    with pytest.raises(TypeError, match="'axis'"):
        helper.make_attribute("axis", [1], attr_type=AttributeProto.INT)
