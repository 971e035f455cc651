"""What the classifiers and regressors of ai.onnx.ml share: rows of features, labels and scores."""

from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from zonnx import _dims
from zonnx._dims import Dim
from zonnx._graph.types import TensorType
from zonnx._storage.element_types import BY_TYPE_STRING, ElementType
from zonnx.ops._arrays import Array
from zonnx.ops._shapes import require, require_one_of

FLOAT, INT64, STRING = (BY_TYPE_STRING[name] for name in ("float", "int64", "string"))

POST_TRANSFORMS = "NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"
"""In the order of their numbers in TreeEnsemble."""


def row_count(x: TensorType) -> Dim:
    require(x.rank in (None, 1, 2), "the input must be a row of features, or a batch of rows")
    return _dims.unknown() if x.shape is None else x.shape[0] if x.rank == 2 else 1


def one_of(ints: Sequence[int] | None, strings: Sequence[str] | None, what: str) -> Array:
    """Labels or categories, which are given either as integers or as strings."""
    require(bool(ints) != bool(strings), f"give {what} either as integers or as strings")
    return np.array(strings, object) if strings else np.array(ints, np.int64)


def element_of(labels: Array) -> ElementType:
    return STRING if labels.dtype == object else INT64


def classifier_types(x: TensorType, labels: Array, scores: Dim) -> tuple[TensorType, TensorType]:
    rows = row_count(x)
    return TensorType(element_of(labels), (rows,)), TensorType(FLOAT, (rows, scores))


def as_rows(x: Array) -> Array:
    return np.atleast_2d(x).astype(np.float64)


def logistic(scores: Array) -> Array:
    return np.exp(-np.logaddexp(0, -scores))


def transformed(scores: Array, post_transform: str) -> Array:
    require_one_of("post_transform", post_transform, POST_TRANSFORMS)
    if post_transform == "LOGISTIC":
        return logistic(scores)
    if post_transform == "PROBIT":
        return _probit(scores)
    if post_transform == "NONE":
        return scores
    weights = np.exp(scores - scores.max(1, keepdims=True))
    if post_transform == "SOFTMAX_ZERO":
        is_zero = np.abs(scores) <= 1e-7
        # A row of nothing but zeros favours no class.
        weights[is_zero & ~is_zero.all(1, keepdims=True)] = 0
    return np.asarray(weights / weights.sum(1, keepdims=True))


def both_classes(score: Array, *, is_probability: bool = False) -> Array:
    """A binary classifier may compute only the second class's score."""
    return np.stack([is_probability - score, score], 1)


def _probit(probabilities: Array) -> Array:
    inside = (probabilities > 0) & (probabilities < 1)
    result = np.select([probabilities == 0, probabilities == 1], [-np.inf, np.inf], np.nan)
    result[inside] = np.fromiter(map(NormalDist().inv_cdf, probabilities[inside].tolist()), float)
    return result
