from collections.abc import Iterator
from typing import Any

import numpy as np

from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample


def _texts(*texts: str) -> Any:
    return np.array(texts, object)


@samples("StringConcat")
def string_concat_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("broadcast", [_texts("a", "é")[:, None], _texts("", "x", "yz")])
    yield Sample("scalars", [np.array("a", object), np.array("b", object)])


@samples("StringSplit")
def string_split_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = _texts("a,b,,c", " one  two three", ",")
    yield Sample("whitespace", [x], outputs=2)
    yield Sample("limited", [x], {"delimiter": ",", "maxsplit": int(rng.integers(1, 4))}, outputs=2)


@samples("StringNormalizer")
def string_normalizer_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x, exact = _texts("The", "the", "End"), {"is_case_sensitive": 1, "locale": "C"}
    yield Sample("stopwords", [x], exact | {"stopwords": ["the"], "case_change_action": "UPPER"})
    yield Sample("nothing_left", [x[None]], {"stopwords": ["the", "end"], "locale": "C"})


@samples("RegexFullMatch")
def regex_full_match_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = _texts("a.b", "a1b", "aéb", "ab", "")
    patterns = r"a\wb", r"a[[:digit:][:punct:]]b", r"\Qa.\Eb\z", r"(?<first>a)\x{e9}?b"
    for number, pattern in enumerate(patterns):
        yield Sample(f"pattern_{number}", [x], {"pattern": pattern})


@samples("TfIdfVectorizer")
def tf_idf_samples(rng: np.random.Generator) -> Iterator[Sample]:
    pool = [0, 1, 2, 0, 1, 2, 2, 1, 0, 1]
    grams = {"ngram_counts": [0, 3, 7], "ngram_indexes": [0, 1, 2, 3, 4, 5], "max_gram_length": 3}
    for mode in "TF", "IDF", "TFIDF":
        options = {
            "mode": mode,
            "min_gram_length": int(rng.integers(1, 3)),
            "max_skip_count": int(rng.integers(0, 3)),
            "weights": rng.random(6).tolist(),
        }
        tokens = rng.integers(0, 4, (2, 12))
        yield Sample(mode.lower(), [tokens], grams | options | {"pool_int64s": pool})
    words = _texts(*map(str, tokens[0]))
    yield Sample("strings", [words], grams | options | {"pool_strings": list(map(str, pool))})
