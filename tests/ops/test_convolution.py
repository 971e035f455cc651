from tests.support.operators import family_tests

TestConvolution = family_tests("Conv", "ConvTranspose", "Col2Im")
