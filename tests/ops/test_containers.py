from tests.support.operators import family_tests

TestContainers = family_tests(
    *("SequenceEmpty", "SequenceConstruct", "SequenceInsert", "SequenceErase", "SequenceAt"),
    *("SequenceLength", "SplitToSequence", "ConcatFromSequence", "SequenceMap"),
    *("Optional", "OptionalHasElement", "OptionalGetElement"),
)
