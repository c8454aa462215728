"""A random forest that keeps its out-of-bag predictions."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils import check_random_state

from engine.arrays import Codes, Floats, Mask
from engine.models.training import Seed, Training
from engine.models.trees import TreeClassifier, single

# Past this many rows, more rows for each tree cost time and add little.
MAX_ROWS_A_TREE = 10_000


@dataclass(eq=False, repr=False)
class ForestClassifier(TreeClassifier):
    """A random forest that keeps its out-of-bag predictions.

    Its trees are those of scikit-learn's `RandomForestRegressor` on the class indicators, whose squared error
    is the Gini impurity. On a small cohort, that class spends three quarters of its time around the trees.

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
        self.seeds_ = check_random_state(self.random_state).randint(2**31 - 1, size=self.n_estimators)
        X, indicators = single(training.X), np.eye(len(self.classes_))[training.y]
        # With two classes, one indicator says all.
        indicators = indicators[:, 1] if len(self.classes_) == 2 else indicators
        leaf = self.min_samples_leaf or max(3, min(len(X), MAX_ROWS_A_TREE) // 400)
        state = np.random.RandomState(0)
        grower = DecisionTreeRegressor(
            splitter=self.splitter,
            max_depth=self.max_depth,
            min_samples_leaf=leaf,
            max_features="sqrt",
            monotonic_cst=np.ones(X.shape[1], int) if self.monotone else None,
            random_state=state,
        )
        grown, unseen = [], np.empty((self.n_estimators, len(X)), bool)
        with config_context(assume_finite=True):
            for tree, drawn in enumerate(self._bags(training)):
                state.seed(self.seeds_[tree])
                with config_context(skip_parameter_validation=tree > 0):
                    grown.append(grower.fit(X, indicators, drawn, check_input=False).tree_)
                unseen[tree] = drawn == 0
        self._keep(
            [tree.node_count for tree in grown],
            values=np.concatenate([tree.value[:, :, 0] for tree in grown]),
            column=np.concatenate([tree.feature for tree in grown]),
            threshold=np.concatenate([tree.threshold for tree in grown]),
            left=np.concatenate([tree.children_left for tree in grown]),
            right=np.concatenate([tree.children_right for tree in grown]),
        )
        if self.shrinkage:
            self._shrink(np.concatenate([tree.weighted_n_node_samples for tree in grown]))
        self.held_out_proba_ = None
        # A row is not out of the bag while another row of the same patient is in it.
        if not training.has_repeats:
            votes = self.by_class(self._sums(training.X, unseen), unseen.sum(axis=0)) + 1e-6 * training.prior
            self.held_out_proba_ = votes / votes.sum(axis=1, keepdims=True)

    def _shrink(self, sizes: Floats) -> None:
        """Shrink each node's step from its parent, the more the fewer rows that had. A level at a time."""
        grown, level = self.values_.copy(), self.roots_
        while len(level := level[self.nodes_["left"][level] > 0]):
            parents, level = np.tile(level, 2), np.r_[self.nodes_["left"][level], self.nodes_["right"][level]]
            kept = sizes[parents, None] / (sizes[parents, None] + self.shrinkage)
            self.values_[level] = self.values_[parents] + kept * (grown[level] - grown[parents])

    def _bags(self, training: Training) -> Iterator[Floats]:
        """How often each tree draws each row, with odds in proportion to its weight."""
        n_rows, n_drawn = len(training), min(len(training), MAX_ROWS_A_TREE)
        reached, even = training.weights.cumsum(), np.all(training.weights == 1)
        # Reseeding a generator is twenty times quicker than making one.
        state = np.random.RandomState(0)
        for seed in self.seeds_:
            state.seed(seed)
            if even:
                rows = state.randint(0, n_rows, n_drawn)
            else:
                rows = reached[:-1].searchsorted(np.sort(state.random_sample(n_drawn)) * reached[-1], "right")
            yield np.bincount(rows, minlength=n_rows).astype(float)

    def unseen(self, training: Training) -> Mask:
        """The training rows that each tree never saw, by [tree, row]."""
        return np.array([drawn == 0 for drawn in self._bags(training)])

    def by_class(self, sums: Floats, n_trees: Codes | int) -> Floats:
        """Sums of `values_` as votes, with a column for each class."""
        return sums if sums.shape[1] > 1 else np.c_[np.maximum(n_trees - sums[:, 0], 0), sums]

    def _probabilities(self, X: Floats) -> Floats:
        return self.by_class(self._sums(X), len(self.roots_)) / len(self.roots_)
