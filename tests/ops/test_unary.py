from tests.support.operators import family_tests
from zonnx.ops._families.unary import FAMILY

TestUnary = family_tests(*FAMILY)
