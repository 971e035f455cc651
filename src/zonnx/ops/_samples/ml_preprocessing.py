from collections.abc import Iterator
from typing import Any

import numpy as np

from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats, ints

_WORDS = np.array([["b", "é"], ["z", "a"]], object)


@samples("ai.onnx.ml.Binarizer")
def binarizer_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("threshold", [floats(rng, 3, 4)], {"threshold": 0.25})


@samples("ai.onnx.ml.Imputer")
def imputer_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = np.where(rng.random((3, 2)) < 0.5, floats(rng, 3, 2), np.float32("nan"))
    yield Sample("nan", [x], {"imputed_value_floats": [1.0, 2.0], "replaced_value_float": np.nan})
    yield Sample("integers", [rng.integers(0, 2, (2, 3))], {"imputed_value_int64s": [9]})


@samples("ai.onnx.ml.Normalizer")
def normalizer_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 4, 3)
    x[0] = 0
    for norm in "MAX", "L1", "L2":
        yield Sample(norm.lower(), [x], {"norm": norm})


@samples("ai.onnx.ml.Scaler")
def scaler_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("by_feature", [floats(rng, 3, 2)], {"offset": [1.0, 2.0], "scale": [0.5, 3.0]})
    yield Sample("integers", [rng.integers(0, 9, (2, 3))], {"offset": [1.0], "scale": [0.5]})


@samples("ai.onnx.ml.ArrayFeatureExtractor")
def array_feature_extractor_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("columns", [floats(rng, 2, 3, 4), ints(3, 0)])
    yield Sample("one_row", [_WORDS.ravel(), rng.integers(0, 4, (3, 1))])


@samples("ai.onnx.ml.FeatureVectorizer")
def feature_vectorizer_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("pad_and_cut", [floats(rng, 2, 1), floats(rng, 2, 3)], {"inputdimensions": [2, 2]})


@samples("ai.onnx.ml.CategoryMapper")
def category_mapper_samples(rng: np.random.Generator) -> Iterator[Sample]:
    table = {"cats_strings": ["a", "b", "é"], "cats_int64s": [4, 2, 0]}
    yield Sample("to_integers", [_WORDS], table | {"default_int64": -7})
    yield Sample("to_strings", [rng.integers(0, 5, 6)], table | {"default_string": "?"})


@samples("ai.onnx.ml.LabelEncoder")
def label_encoder_samples(rng: np.random.Generator) -> Iterator[Sample]:
    classes = {"classes_strings": ["a", "b", "é"]}
    yield Sample("positions", [_WORDS], classes, opset=1)
    yield Sample("by_position", [rng.integers(0, 5, 6)], classes, opset=1)
    yield Sample("strings", [_WORDS], {"keys_strings": ["a", "é"], "values_int64s": [5, 6]})
    table: dict[str, Any] = {"keys_floats": [np.nan, 2.0], "values_strings": ["none", "two"]}
    yield Sample("nan", [np.array([2, np.nan, 1], np.float32)], table)
    table = {"keys_tensor": ints(1, 2), "values_tensor": floats(rng, 2)}
    yield Sample("tensors", [ints(2, 3, 1)], table | {"default_tensor": floats(rng, 1)})


@samples("ai.onnx.ml.OneHotEncoder")
def one_hot_encoder_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("strings", [_WORDS], {"cats_strings": ["é", "a", "b"]})
    yield Sample("floats", [rng.integers(0, 4, 5).astype(np.float32)], {"cats_int64s": [3, 1, 0]})


@samples("ai.onnx.ml.CastMap")
def cast_map_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = dict(zip([3, 0], 10 * floats(rng, 2), strict=True))
    for target in "FLOAT", "INT64", "STRING":
        yield Sample(target.lower(), [x], {"cast_to": f"TO_{target}"})
    yield Sample("sparse", [x], {"map_form": "SPARSE", "max_map": 5})


@samples("ai.onnx.ml.DictVectorizer")
def dict_vectorizer_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = dict(zip("ca", floats(rng, 2), strict=True))
    yield Sample("floats", [x], {"string_vocabulary": list("abc")})
    yield Sample("integers", [{"b": 4}], {"string_vocabulary": list("abc")})


@samples("ai.onnx.ml.ZipMap")
def zip_map_samples(rng: np.random.Generator) -> Iterator[Sample]:
    yield Sample("strings", [floats(rng, 3, 2)], {"classlabels_strings": ["no", "yes"]})
    yield Sample("one_row", [floats(rng, 2)], {"classlabels_int64s": [4, 2]})
