from tests.support.operators import family_tests

TestStrings = family_tests(
    "RegexFullMatch", "StringConcat", "StringNormalizer", "StringSplit", "TfIdfVectorizer"
)
