from tests.support.operators import family_tests

TestSampling = family_tests("GridSample", "AffineGrid", "DeformConv")
