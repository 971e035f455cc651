from tests.support.operators import family_tests

TestIndexing = family_tests(
    *("Gather", "GatherElements", "GatherND"),
    *("Scatter", "ScatterElements", "ScatterND", "TensorScatter"),
    *("NonZero", "Compress", "Unique", "TopK", "OneHot", "Trilu", "ReverseSequence"),
)
