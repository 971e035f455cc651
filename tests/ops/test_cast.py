from tests.support.operators import family_tests

TestCast = family_tests("Cast", "CastLike", "BitCast")
