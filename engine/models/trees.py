"""Fitted trees as flat arrays, whichever library grew them: quick to store, to load and to walk."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from engine.arrays import Codes, Floats, Mask
from engine.models.base import Classifier

Singles = NDArray[np.float32]
Nodes = NDArray[np.void]

# A row goes right if its value is above the threshold. Both of a leaf's children are 0.
NODE = np.dtype([("column", "u4"), ("threshold", "f4"), ("left", "u4"), ("right", "u4")])

# As many rows as stay in the cache while every tree is walked.
_BLOCK = 512
_LARGEST = float(np.finfo(np.float32).max)


class TreeClassifier(Classifier):
    """Base class of the tree ensembles: `nodes_`, each node's `values_`, and each tree's first in `roots_`."""

    def _keep(self, sizes: Sequence[int], *, values: Floats, **fields: NDArray[Any]) -> None:
        """Store the trees, given all their nodes end to end, numbered within each tree, -1 for no child."""
        self.roots_ = np.cumsum([0, *sizes[:-1]])
        first, inner = np.repeat(self.roots_, sizes), fields["left"] >= 0
        self.nodes_, self.values_ = np.zeros(len(first), NODE), np.ascontiguousarray(values)
        for child in ("left", "right"):
            self.nodes_[child] = inner * (fields[child] + first)
        self.nodes_["column"] = inner * fields["column"]
        # Rounded down, which sends every single-precision value the same way as before.
        nearest = fields["threshold"].astype(np.float32)
        self.nodes_["threshold"] = np.where(
            nearest > fields["threshold"], np.nextafter(nearest, -np.inf), nearest
        )

    def _sums(self, X: Floats, asked: Mask | None = None) -> Floats:
        """The sum of each row's leaves, over every tree or only where asked[tree, row]."""
        sums = np.zeros((len(X), self.values_.shape[1]))
        add_leaves(self.nodes_, self.values_, self.roots_, single(X), sums, asked)
        return sums

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Load and check the trees. The kernel checks no index, so a damaged file must not reach it."""
        super().__setstate__(state)
        if "nodes_" in state:
            nodes, roots, places = self.nodes_, self.roots_, np.arange(len(self.values_))
            inner = nodes["left"] > 0
            if not (
                nodes.dtype == NODE
                and roots.dtype.kind == "i"
                and len(nodes) == len(places)
                and ((roots >= 0) & (roots < len(nodes))).all()
                and (nodes["column"] < self.n_features_in_).all()
                and all(
                    ((nodes[to] > places) & (nodes[to] < len(nodes)))[inner].all() for to in ("left", "right")
                )
            ):
                raise ValueError("The stored trees are damaged.")


def single(X: Floats) -> Singles:
    """X in single precision, as trees are grown. A value beyond its range stays above every threshold."""
    return np.clip(X, -_LARGEST, _LARGEST, out=np.empty(X.shape, np.float32), casting="same_kind")


def add_leaves(
    nodes: Nodes, values: Floats, roots: Codes, X: Singles, sums: Floats, asked: Mask | None = None
) -> None:
    """Add each row's leaves to `sums`, over every tree or only where asked[tree, row]."""
    _add_leaves(nodes, values, roots, X, np.empty((0, 0), bool) if asked is None else asked, sums)


@njit(inline="always")
def child(node: Any, value: float) -> int:
    """The child that a value goes to. By arithmetic, since a branch would often be mispredicted."""
    return np.uint32(node.left + (node.right - node.left) * np.uint32(value > node.threshold))  # type: ignore[return-value]


@njit(nogil=True, cache=True)
def _add_leaves(nodes: Nodes, values: Floats, roots: Codes, X: Singles, asked: Mask, sums: Floats) -> None:
    """A block of rows descends a tree together, a level at a time, so that no load waits for the last."""
    reached, rows, walking = (
        np.empty(_BLOCK, np.uint32),
        np.empty(_BLOCK, np.uint32),
        np.empty(_BLOCK, np.uint32),
    )
    for start in range(0, len(X), _BLOCK):
        block, totals = X[start : start + _BLOCK], sums[start : start + _BLOCK]
        for tree, root in enumerate(roots):
            n_rows = 0
            for row in range(len(block)):
                rows[n_rows] = walking[n_rows] = row
                reached[row] = root
                n_rows += len(asked) == 0 or asked[tree, start + row]
            n_walking = n_rows if nodes[root].left else 0
            while n_walking:
                kept = np.uint64(0)
                for at in range(n_walking):
                    walker = walking[at]
                    node = nodes[reached[walker]]
                    below = child(node, block[walker, node.column])
                    reached[walker], walking[kept] = below, walker
                    kept += np.uint64(nodes[below].left != 0)
                n_walking = np.int64(kept)  # type: ignore[assignment]
            for output in range(values.shape[1]):
                for at in range(n_rows):
                    totals[rows[at], output] += values[reached[rows[at]], output]
