"""Gradient-boosted trees, by XGBoost's algorithm."""

from dataclasses import dataclass
from itertools import islice, pairwise

import numpy as np
from scipy.special import softmax

from engine.arrays import Floats
from engine.models.growing import Rules, binned, grow
from engine.models.training import Seed, Training, generator
from engine.models.trees import TreeClassifier, add_leaves, single

DEPTH, BINS, ROW_SHARE, COLUMN_SHARE = 3, 64, 0.7, 0.5
_LEAST_CURVATURE = 1e-16
# Another fold would barely move a calibration curve that has this many rows, and of the rarest class.
_ENOUGH_ROWS, _ENOUGH_CASES = 10_000, 1_000


@dataclass(eq=False, repr=False)
class BoostedClassifier(TreeClassifier):
    """Gradient-boosted trees, shallow and slow to learn, which suits the few events of a clinical cohort.

    Parameters
    ----------
    n_estimators
        Boosting rounds.
    random_state
        Seeds every random choice.
    learning_rate
        The share of each tree's step that is taken.
    n_folds
        If above 0, the trees are also grown without each of this many folds, for `held_out_proba_`.

    Attributes
    ----------
    nodes_, values_, roots_
        The fitted trees, as `TreeClassifier` keeps them.
    intercepts_
        The starting margins.
    held_out_proba_
        Each training row's probabilities from trees that did not see it, or None without folds. The folds stop
        once they hold 10,000 rows and 1,000 of each class, and the other rows have NaN.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(120, 4))
    >>> y = X[:, 2] > 0
    >>> model = BoostedClassifier(40, random_state=0).fit(X, y)
    >>> model.predict([[0, 0, -2, 0], [0, 0, 2, 0]]).tolist()
    [False, True]
    """

    n_estimators: int = 250
    random_state: Seed = None
    learning_rate: float = 0.03
    n_folds: int = 0

    def _fit(self, training: Training) -> None:
        folds = list(training.splits(self.n_folds, self.random_state)) if self.n_folds else []
        # The first fit is the model, and each other leaves out a fold.
        held, rest = np.zeros((1 + len(folds), len(training)), np.bool_), training.prior
        for fit, (_, rows) in enumerate(folds, 1):
            held[fit, rows] = True
            done = training.y[held.any(axis=0)]
            if len(done) >= _ENOUGH_ROWS and (np.bincount(done, minlength=len(rest)) >= _ENOUGH_CASES).all():
                held, rest = held[: fit + 1], np.full(len(rest), np.nan)
                break
        margins = self._boost(training, training.weights * ~held)
        self.held_out_proba_ = None
        if self.n_folds:
            risks = _by_class(margins[held.argmax(axis=0), :, np.arange(len(training))])
            self.held_out_proba_ = np.where(held.any(axis=0)[:, None], risks, rest)

    def _boost(self, training: Training, weights: Floats) -> Floats:
        """Boost one fit for each line of `weights`, and keep the first. Gives margins by [fit, class, row]."""
        rng, X, binary = generator(self.random_state), single(training.X), len(self.classes_) == 2
        bins, n_columns = binned(X, BINS, sparse=True), max(1, int(COLUMN_SHARE * X.shape[1]))
        rules = Rules(n_columns, n_columns, DEPTH, least_weight=1.0, ridge=1.0)
        outcome = np.eye(len(self.classes_))[training.y].T
        logs = np.log(weights @ outcome.T)
        # With two classes, the second's log odds say all.
        starts, outcome = (
            (np.diff(logs), outcome[1:]) if binary else (logs - logs.mean(axis=1)[:, None], outcome)
        )
        margins, kept = np.repeat(starts[..., None], len(X), axis=2), []
        # One shallow tree reads few columns, so they are kept whole.
        lines, X = margins.reshape(-1, len(X), 1), np.asfortranarray(X)
        for seed in rng.integers(2**31, size=self.n_estimators):
            risks = 1 / (1 + np.exp(-margins)) if binary else softmax(margins, axis=1)
            # A Newton step is a least-squares fit of gradient over curvature, weighted by the curvature.
            curvature = np.maximum(risks * (1 - risks) * (1 if binary else 2), _LEAST_CURVATURE)
            drawn = curvature * (weights * (rng.random(len(X)) < ROW_SHARE))[:, None]
            steps = ((outcome - risks) / curvature).astype(np.float32).reshape(lines.shape)
            trees = grow(bins, drawn.astype(np.float32).reshape(-1, len(X)), steps, rules, seed)
            values = trees.values * self.learning_rate
            for at, line in enumerate(lines):
                add_leaves(trees.nodes, values, trees.roots[at : at + 1], X, line)
            for first, last in islice(pairwise([*trees.roots, len(values)]), len(outcome)):
                kept.append((trees.nodes[first:last], values[first:last], first))
        nodes, leaves, firsts = zip(*kept, strict=True)
        sizes = [len(each) for each in nodes]
        self.nodes_, self.roots_ = np.concatenate(nodes), np.cumsum([0, *sizes[:-1]])
        moved = np.repeat(self.roots_ - firsts, sizes) * (self.nodes_["left"] > 0)
        for side in ("left", "right"):
            self.nodes_[side] = self.nodes_[side] + moved
        classes = np.repeat(np.arange(len(sizes)) % len(outcome), sizes)
        self.values_, self.intercepts_ = np.eye(len(outcome))[classes] * np.concatenate(leaves), starts[:1]
        return margins

    def _probabilities(self, X: Floats) -> Floats:
        return _by_class(self._sums(X) + self.intercepts_)


def _by_class(margins: Floats) -> Floats:
    """Probabilities from [row, margin], where two classes have one margin."""
    return softmax(margins if margins.shape[1] > 1 else np.c_[np.zeros(len(margins)), margins], axis=1)
