import numpy as np
import pytest

from tests.support.operators import family_tests
from tests.support.single_node import case_of

TestStrings = family_tests(
    "RegexFullMatch", "StringConcat", "StringNormalizer", "StringSplit", "TfIdfVectorizer"
)


def matches(pattern, *texts):
    return case_of("RegexFullMatch", np.array(texts, object), pattern=pattern).run()[0].tolist()


@pytest.mark.timeout(20)
def test_a_pattern_takes_linear_time():
    assert matches("(a+)+b", "a" * 100_000, "aab") == [False, True]


def test_patterns_mean_what_they_do_in_re2():
    assert matches(r"\p{Greek}+", "λόγος", "logos") == [True, False]
    assert matches("(?i)é", "É") == [True]
    assert matches("a{,2}", "a", "a{,2}") == [False, True]


def test_a_pattern_that_re2_lacks_is_refused_quietly(capfd):
    with pytest.raises(ValueError, match=r"cannot use the pattern .*invalid escape"):
        matches(r"(a)\1", "aa")
    assert not capfd.readouterr().err
