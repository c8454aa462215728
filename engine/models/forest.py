"""A random forest that keeps its out-of-bag predictions."""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np

from engine.arrays import Codes, Floats, Mask
from engine.models.growing import Rules, binned, grow
from engine.models.training import Seed, Training, generator
from engine.models.trees import Singles, TreeClassifier, single

# Past this many rows, more rows for each tree cost time and add little.
MAX_ROWS_A_TREE = 10_000
_DEEPEST = 1_000


@dataclass(eq=False, repr=False)
class ForestClassifier(TreeClassifier):
    """A random forest that keeps its out-of-bag predictions.

    Its trees are grown as scikit-learn's `RandomForestRegressor` grows them on the class indicators, whose
    squared error is the Gini impurity, except that a column with over 256 values is cut only at quantiles.

    Parameters
    ----------
    n_estimators
        The number of trees.
    min_samples_leaf
        The fewest rows in a leaf. None is 3, or more in a large cohort.
    random_state
        Seeds every random choice.
    max_depth
        The most splits on a path. None sets no limit.
    splitter
        "random" draws each threshold at random, which makes extremely randomised trees.
    shrinkage
        Hierarchical shrinkage: a split among this many rows keeps half of its effect.
    monotone
        Whether the second of two classes must grow likelier with every column.

    Attributes
    ----------
    nodes_, values_, roots_
        The fitted trees, as `TreeClassifier` keeps them.
    held_out_proba_
        Each training row's out-of-sample probabilities, or None if a patient has several rows.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(120, 4))
    >>> y = X[:, 2] > 0
    >>> model = ForestClassifier(20, random_state=0).fit(X, y)
    >>> model.predict([[0, 0, -2, 0], [0, 0, 2, 0]]).tolist()
    [False, True]
    """

    n_estimators: int = 200
    min_samples_leaf: int | None = None
    random_state: Seed = None
    max_depth: int | None = None
    _: KW_ONLY
    splitter: Literal["best", "random"] = "best"
    shrinkage: float = 0.0
    monotone: bool = False

    def _fit(self, training: Training) -> None:
        if self.n_estimators < 1:
            raise ValueError(f"n_estimators must be at least 1, not {self.n_estimators}.")
        if self.monotone and len(self.classes_) > 2:
            raise ValueError("Only a forest of two classes can be monotone.")
        rng, (n_rows, n_columns) = generator(self.random_state), training.X.shape
        self.seed_ = int(rng.integers(2**31))
        # With two classes, one indicator says all.
        indicators = np.eye(len(self.classes_), dtype=np.float32)[:, int(len(self.classes_) == 2) :][
            training.y
        ]
        rules = Rules(
            columns_a_tree=n_columns,
            columns_a_node=int(np.sqrt(n_columns)),
            max_depth=int(self.max_depth or _DEEPEST),
            least_rows=int(self.min_samples_leaf or max(3, min(n_rows, MAX_ROWS_A_TREE) // 400)),
            random_cuts=self.splitter == "random",
            monotone=bool(self.monotone),
        )
        bags = self._bags(training)
        trees = grow(binned(single(training.X)), bags, indicators[None], rules, int(rng.integers(2**31)))
        self.nodes_, self.values_, self.roots_ = trees.nodes.copy(), trees.values.copy(), trees.roots
        if self.shrinkage:
            self._shrink(trees.weights)
        self.held_out_proba_ = None
        # A row is not out of the bag while another row of the same patient is in it.
        if not training.has_repeats:
            unseen = bags == 0
            votes = self.by_class(self._sums(training.X, unseen), unseen.sum(axis=0)) + 1e-6 * training.prior
            self.held_out_proba_ = votes / votes.sum(axis=1, keepdims=True)

    def _shrink(self, sizes: Floats) -> None:
        """Shrink each node's step from its parent, the more the fewer rows that had. A level at a time."""
        grown, level = self.values_.copy(), self.roots_
        while len(level := level[self.nodes_["left"][level] > 0]):
            parents, level = np.tile(level, 2), np.r_[self.nodes_["left"][level], self.nodes_["right"][level]]
            kept = sizes[parents, None] / (sizes[parents, None] + self.shrinkage)
            self.values_[level] = self.values_[parents] + kept * (grown[level] - grown[parents])

    def _bags(self, training: Training) -> Singles:
        """How often each tree draws each row, by [tree, row], with odds in proportion to its weight."""
        rng, n_rows = np.random.default_rng(self.seed_), len(training)
        shape = self.n_estimators, min(n_rows, MAX_ROWS_A_TREE)
        if np.all(training.weights == 1):
            drawn = rng.integers(n_rows, size=shape)
        else:
            reached = training.weights.cumsum()
            drawn = reached[:-1].searchsorted(np.sort(rng.random(shape)) * reached[-1], "right")
        bags = np.empty((self.n_estimators, n_rows), np.float32)
        for bag, rows in zip(bags, drawn, strict=True):
            bag[:] = np.bincount(rows, minlength=n_rows)
        return bags

    def unseen(self, training: Training) -> Mask:
        """The training rows that each tree never saw, by [tree, row]."""
        return self._bags(training) == 0

    def by_class(self, sums: Floats, n_trees: Codes | int) -> Floats:
        """Sums of `values_` as votes, with a column for each class."""
        return sums if sums.shape[1] > 1 else np.c_[np.maximum(n_trees - sums[:, 0], 0), sums]

    def _probabilities(self, X: Floats) -> Floats:
        return self.by_class(self._sums(X), len(self.roots_)) / len(self.roots_)
