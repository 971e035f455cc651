from tests.support.operators import family_tests

TestMatMul = family_tests("MatMul", "Gemm", "GroupedMatMul", "Det", "Einsum")
