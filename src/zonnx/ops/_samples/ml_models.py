from collections.abc import Iterator
from typing import Any

import numpy as np

from zonnx.ops._registry import samples
from zonnx.ops._sample import Sample, floats

_TRANSFORMS = "NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO"
_NO_KERNEL = {"kernel_params": [0.0] * 3}
_TESTS = [f"BRANCH_{test}" for test in ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ")]


def _listed(rng: np.random.Generator, count: int) -> list[float]:
    return list(map(float, floats(rng, count)))


@samples("ai.onnx.ml.LinearRegressor")
def linear_regressor_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 4, 3)
    yield Sample("one_target", [x], {"coefficients": _listed(rng, 3)})
    model = {"coefficients": _listed(rng, 6), "intercepts": _listed(rng, 2), "targets": 2}
    for transform in _TRANSFORMS:
        yield Sample(transform.lower(), [x], model | {"post_transform": transform})


@samples("ai.onnx.ml.LinearClassifier")
def linear_classifier_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 5, 2)
    model = {"coefficients": _listed(rng, 6), "intercepts": _listed(rng, 3)}
    for transform in _TRANSFORMS:
        options = {"classlabels_ints": [7, 8, 9], "post_transform": transform}
        yield Sample(transform.lower(), [x], model | options, outputs=2)
    yield Sample("one_row", [x[0]], model | {"classlabels_strings": list("abc")}, outputs=2)
    binary = {"coefficients": _listed(rng, 2), "intercepts": [0.1], "classlabels_ints": [0, 1]}
    yield Sample("one_score", [x], binary, outputs=2)


def _machine(rng: np.random.Generator, kernel: str, vectors: int) -> dict[str, Any]:
    return {
        "kernel_type": kernel,
        "kernel_params": [0.3, 0.5, 3.0],
        "support_vectors": _listed(rng, 2 * vectors),
    }


@samples("ai.onnx.ml.SVMRegressor")
def svm_regressor_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 5, 2)
    yield Sample("no_vectors", [x], {"coefficients": _listed(rng, 2), "rho": [0.2]} | _NO_KERNEL)
    model = {"coefficients": _listed(rng, 4), "n_supports": 4, "rho": [0.2]}
    for kernel in "LINEAR", "POLY", "RBF", "SIGMOID":
        yield Sample(kernel.lower(), [x], model | _machine(rng, kernel, 4))
    yield Sample("one_class", [x], model | _machine(rng, "RBF", 4) | {"one_class": 1})


@samples("ai.onnx.ml.SVMClassifier")
def svm_classifier_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = floats(rng, 6, 2)
    for classes in 2, 4:
        pairs = classes * (classes - 1) // 2
        model = _machine(rng, "RBF", 2 * classes) | {
            "classlabels_ints": list(range(classes)),
            "vectors_per_class": [2] * classes,
            "coefficients": _listed(rng, 2 * classes * (classes - 1)),
            "rho": _listed(rng, pairs),
        }
        yield Sample(f"{classes}_classes", [x], model, outputs=2)
        calibration = {"prob_a": _listed(rng, pairs), "prob_b": _listed(rng, pairs)}
        yield Sample(f"{classes}_probabilities", [x], model | calibration, outputs=2)
    linear = {"classlabels_strings": list("abc"), "coefficients": _listed(rng, 6), "rho": [0.1] * 3}
    yield Sample("no_vectors", [x], linear | _NO_KERNEL, outputs=2)


def _features(rng: np.random.Generator) -> Any:
    x = rng.integers(-2, 3, (8, 3)).astype(np.float32)
    x[0, :2] = np.nan
    return x


def _trees(rng: np.random.Generator, votes: str, targets: int, low: float) -> dict[str, Any]:
    """Two trees of two tests and three leaves, and one that is only a leaf."""
    modes = [*rng.choice(_TESTS, 2).tolist(), "LEAF", "LEAF", "LEAF"]
    leaves = [(tree, node) for tree in (0, 1) for node in (2, 3, 4)] + [(2, 0)]
    return {
        "nodes_treeids": [0] * 5 + [1] * 5 + [2],
        "nodes_nodeids": [*range(5), *range(5), 0],
        "nodes_modes": [*modes, *modes, "LEAF"],
        "nodes_featureids": rng.integers(0, 3, 11).tolist(),
        "nodes_values": rng.integers(-1, 2, 11).astype(float).tolist(),
        "nodes_truenodeids": [1, 3, 0, 0, 0] * 2 + [0],
        "nodes_falsenodeids": [2, 4, 0, 0, 0] * 2 + [0],
        "nodes_missing_value_tracks_true": rng.integers(0, 2, 11).tolist(),
        f"{votes}_treeids": [tree for tree, _ in leaves for _ in range(targets)],
        f"{votes}_nodeids": [node for _, node in leaves for _ in range(targets)],
        f"{votes}_ids": [*range(targets)] * len(leaves),
        f"{votes}_weights": rng.uniform(low, 0.33, len(leaves) * targets).tolist(),
    }


@samples("ai.onnx.ml.TreeEnsembleRegressor")
def tree_regressor_samples(rng: np.random.Generator) -> Iterator[Sample]:
    for how in "SUM", "AVERAGE", "MIN", "MAX":
        options = {"n_targets": 2, "aggregate_function": how, "base_values": [1.0, -1.0]}
        yield Sample(how.lower(), [_features(rng)], _trees(rng, "target", 2, -1) | options)
    model = _trees(rng, "target", 1, -1) | {"n_targets": 1}
    model["nodes_values_as_tensor"] = np.array(model.pop("nodes_values"))
    yield Sample("double", [_features(rng).astype(np.float64)], model)


@samples("ai.onnx.ml.TreeEnsembleClassifier")
def tree_classifier_samples(rng: np.random.Generator) -> Iterator[Sample]:
    x = _features(rng)
    for transform in _TRANSFORMS:
        options = {"classlabels_strings": list("abc"), "post_transform": transform}
        yield Sample(transform.lower(), [x], _trees(rng, "class", 3, -1) | options, outputs=2)
    binary: dict[str, Any] = {"classlabels_int64s": [0, 1]}
    yield Sample("binary_forest", [x], _trees(rng, "class", 1, 0) | binary, outputs=2)
    boosted = binary | {"post_transform": "LOGISTIC", "base_values": [0.4]}
    yield Sample("binary_boosted", [x], _trees(rng, "class", 1, -1) | boosted, outputs=2)


@samples("ai.onnx.ml.TreeEnsemble")
def tree_ensemble_samples(rng: np.random.Generator) -> Iterator[Sample]:
    model = {
        "n_targets": 2,
        "tree_roots": [0, 2],
        "nodes_featureids": rng.integers(0, 3, 3).tolist(),
        "nodes_modes": rng.integers(0, 6, 3).astype(np.uint8),
        "nodes_splits": rng.integers(-1, 2, 3).astype(np.float32),
        "nodes_truenodeids": [1, 0, 3],
        "nodes_trueleafs": [0, 1, 1],
        "nodes_falsenodeids": [2, 1, 4],
        "nodes_falseleafs": [1, 1, 1],
        "nodes_missing_value_tracks_true": rng.integers(0, 2, 3).tolist(),
        "leaf_targetids": rng.integers(0, 2, 5).tolist(),
        "leaf_weights": floats(rng, 5),
    }
    for how in range(4):
        yield Sample(f"aggregate_{how}", [_features(rng)], model | {"aggregate_function": how})
    sets = {
        "nodes_modes": np.array([6, 0, 6], np.uint8),
        "membership_values": np.array([1, 2, np.nan, 0, np.nan], np.float32),
    }
    yield Sample("sets", [_features(rng)[1:]], model | sets)
