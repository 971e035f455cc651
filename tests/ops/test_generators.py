from tests.support.operators import family_tests

TestGenerators = family_tests("Constant", "ConstantOfShape", "EyeLike", "Range", "Identity")
