from tests.support.operators import family_tests

TestControlFlow = family_tests("If", "Loop", "Scan")
