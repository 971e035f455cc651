from tests.support.operators import family_tests

TestResize = family_tests("Resize", "Upsample")
