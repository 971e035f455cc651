"""Decision trees as flat arrays, into which both of the standard's encodings are read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from zonnx.ops._arrays import Array
from zonnx.ops._shapes import require, require_one_of

MODES = tuple(f"BRANCH_{test}" for test in ("LEQ", "LT", "GTE", "GT", "EQ", "NEQ", "MEMBER"))
"""In the order of their numbers in TreeEnsemble."""
AGGREGATES = "AVERAGE", "SUM", "MIN", "MAX"
MEMBER = MODES.index("BRANCH_MEMBER")

_TESTS = np.less_equal, np.less, np.greater_equal, np.greater, np.equal, np.not_equal
# Rows go through the trees in blocks of about this many (row, tree) pairs.
_BLOCK = 1 << 17


@dataclass(frozen=True)
class Forest:
    """A reference to a node is its index; one to a leaf is `~index`."""

    roots: Array
    features: Array
    modes: Array
    splits: Array
    if_true: Array
    if_false: Array
    missing_is_true: Array
    members: Array
    """For each member of each set, `node + value * 1j`."""
    first_votes: Array
    """Leaf `i` has the votes from `first_votes[i]` up to `first_votes[i + 1]`."""
    targets: Array
    weights: Array

    def scores(self, x: Array, target_count: int, aggregate: str) -> Array:
        require_one_of("aggregate_function", aggregate, AGGREGATES)
        require(
            np.all((self.targets >= 0) & (self.targets < target_count)),
            f"a leaf votes for a target outside 0 to {target_count - 1}",
        )
        rows = np.atleast_2d(x)
        step = max(_BLOCK // max(len(self.roots), 1), 1)
        blocks = np.split(rows, range(step, len(rows), step))
        return np.concatenate([self._tally(b, target_count, aggregate) for b in blocks])

    def _tally(self, rows: Array, target_count: int, aggregate: str) -> Array:
        leaves = self._leaves(rows)
        counts = self.first_votes[leaves + 1] - self.first_votes[leaves]
        skips = self.first_votes[leaves] - (np.cumsum(counts) - counts)
        votes = np.arange(counts.sum()) + np.repeat(skips, counts)
        row_starts = np.repeat(np.arange(len(rows)) * target_count, len(self.roots))
        cells = np.repeat(row_starts, counts) + self.targets[votes]
        size = len(rows) * target_count
        if aggregate in ("MIN", "MAX"):
            totals = np.full(size, np.nan)
            (np.fmin if aggregate == "MIN" else np.fmax).at(totals, cells, self.weights[votes])
            totals[np.isnan(totals)] = 0
        else:
            divisor = len(self.roots) if aggregate == "AVERAGE" else 1
            totals = np.bincount(cells, self.weights[votes], size) / divisor
        return totals.reshape(len(rows), target_count)

    def _leaves(self, rows: Array) -> Array:
        """Takes all rows down all trees at once, a level at a time."""
        reached = np.tile(self.roots, len(rows))
        walking = np.flatnonzero(reached >= 0)
        for _ in range(len(self.features)):
            if not walking.size:
                break
            nodes = reached[walking]
            goes_true = self._test(nodes, rows[walking // len(self.roots), self.features[nodes]])
            reached[walking] = nodes = np.where(
                goes_true, self.if_true[nodes], self.if_false[nodes]
            )
            walking = walking[nodes >= 0]
        require(not walking.size, "a tree has a cycle")
        return ~reached

    def _test(self, nodes: Array, values: Array) -> Array:
        modes, splits = self.modes[nodes], self.splits[nodes]
        passed = self.missing_is_true[nodes] & (values != values)
        for mode in np.flatnonzero(np.bincount(modes)):
            if mode == MEMBER:
                passed |= np.isin(nodes + values * 1j, self.members)
            else:
                passed |= (modes == mode) & _TESTS[mode](values, splits)
        return np.asarray(passed)


def numbers(attributes: Mapping[str, Any], name: str) -> Array:
    """An attribute that is a list of floats or, for more precision, a tensor."""
    tensor = attributes.get(f"{name}_as_tensor")
    return np.asarray((attributes.get(name) or ()) if tensor is None else tensor, np.float64)


def from_numbered_nodes(attributes: Mapping[str, Any], votes: str) -> Forest:
    """The encoding of TreeEnsembleClassifier and TreeEnsembleRegressor.

    `votes` is how the attributes about leaves begin: "class" or "target".
    """

    def integers(name: str) -> Array:
        return np.array(attributes.get(name) or (), np.int64)

    trees = integers("nodes_treeids")
    ids = trees << 32 | integers("nodes_nodeids")
    order = np.argsort(ids)
    codes = {name: code for code, name in enumerate(MODES[:MEMBER])} | {"LEAF": -1}
    unknown = set(attributes["nodes_modes"]) - codes.keys()
    require(not unknown, f"{sorted(unknown)} are not modes of a node")
    modes = np.array([codes[name] for name in attributes["nodes_modes"]], np.int64)
    inner = modes >= 0
    references = np.where(inner, np.cumsum(inner) - 1, np.cumsum(~inner) * -1)

    def refer(in_trees: Array, nodes: Array) -> Array:
        wanted = in_trees << 32 | nodes
        found = order[np.searchsorted(ids, wanted, sorter=order).clip(max=len(ids) - 1)]
        require(np.array_equal(ids[found], wanted), "a tree refers to a node that it lacks")
        return np.asarray(references[found])

    voters = ~refer(integers(f"{votes}_treeids"), integers(f"{votes}_nodeids"))
    by_leaf = np.argsort(voters, kind="stable")
    missing = integers("nodes_missing_value_tracks_true")
    return Forest(
        roots=references[np.sort(np.unique(trees, return_index=True)[1])],
        features=integers("nodes_featureids")[inner],
        modes=modes[inner],
        splits=numbers(attributes, "nodes_values")[inner],
        if_true=refer(trees[inner], integers("nodes_truenodeids")[inner]),
        if_false=refer(trees[inner], integers("nodes_falsenodeids")[inner]),
        missing_is_true=missing[inner] != 0 if missing.size else np.zeros(inner.sum(), bool),
        members=np.zeros(0, complex),
        first_votes=np.searchsorted(voters[by_leaf], np.arange((~inner).sum() + 1)),
        targets=integers(f"{votes}_ids")[by_leaf],
        weights=numbers(attributes, f"{votes}_weights")[by_leaf],
    )


def from_indexed_nodes(attributes: Mapping[str, Any]) -> Forest:
    """The encoding of TreeEnsemble."""

    def branch(side: str) -> Array:
        indices = np.array(attributes[f"nodes_{side}nodeids"], np.int64)
        return np.where(attributes[f"nodes_{side}leafs"], ~indices, indices)

    modes = attributes["nodes_modes"].astype(np.int64)
    require(np.all(modes < len(MODES)), f"nodes_modes must be below {len(MODES)}")
    listed = attributes.get("membership_values")
    listed = np.zeros(0) if listed is None else listed.astype(np.float64)
    ends_set = np.isnan(listed)
    owners = np.flatnonzero(modes == MEMBER)[np.cumsum(ends_set)[~ends_set]]
    missing = attributes.get("nodes_missing_value_tracks_true")
    return Forest(
        roots=np.array(attributes["tree_roots"], np.int64),
        features=np.array(attributes["nodes_featureids"], np.int64),
        modes=modes,
        splits=attributes["nodes_splits"].astype(np.float64),
        if_true=branch("true"),
        if_false=branch("false"),
        missing_is_true=np.array(missing, bool) if missing else np.zeros(len(modes), bool),
        members=owners + listed[~ends_set] * 1j,
        first_votes=np.arange(len(attributes["leaf_targetids"]) + 1),
        targets=np.array(attributes["leaf_targetids"], np.int64),
        weights=attributes["leaf_weights"].astype(np.float64),
    )
