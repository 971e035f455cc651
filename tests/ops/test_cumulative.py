from tests.support.operators import family_tests

TestCumulative = family_tests("CumSum", "CumProd", "LogCumSumExp")
