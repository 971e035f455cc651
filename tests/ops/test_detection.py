from tests.support.operators import family_tests

TestDetection = family_tests("RoiAlign", "MaxRoiPool", "NonMaxSuppression", "ImageDecoder")
