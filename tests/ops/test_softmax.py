from tests.support.operators import family_tests

TestSoftmax = family_tests("Softmax", "LogSoftmax", "Hardmax")
