"""Forest importance, then stepwise addition."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np

from engine.arrays import Codes
from engine.models.base import Selector
from engine.models.correlation import strongest_correlations, without_duplicates
from engine.models.discrimination import training_auroc
from engine.models.encoding import Encoder
from engine.models.forest import ForestClassifier
from engine.models.published.forest_importance import permutation_importance
from engine.models.training import Seed, Training, fit_on, generator
from engine.optimizers.progress import Step, annotated, record

PUBLISHED = {"randomised": False, "keep": "fewest", "n_steps": None}
"""The settings under which `ForestStepwiseSelector` selects as the paper does."""
RANDOMISED: dict[str, Any] = {"splitter": "random", "shrinkage": 75.0}
"""The extremely randomised forest of the validated method."""


@dataclass(eq=False, repr=False)
class ForestStepwiseSelector(Selector):
    """Stepwise variable selection, in order of a forest's out-of-bag permutation importance.

    From the liver transplant paper. Of two variables that correlate above 0.9, only the higher ranked is
    added. Our decisions: importance is on the log loss and not accuracy; each step's AUROC is out of bag, on
    one row for each patient; and a set within one standard error of the best is kept.

    Parameters
    ----------
    max_features
        The most variables to keep.
    n_estimators
        Trees in the forest that ranks. Each step grows half as many.
    random_state
        Seeds every random choice.
    n_steps
        How many sizes to try, spaced geometrically. None tries them all.
    fixed_size
        Whether to keep the largest size, whatever its AUROC.
    keep
        Among the sizes within one standard error of the best, "most" or, as published, "fewest" variables.
    randomised
        Whether the trees are extremely randomised, and not the paper's random forest.
    max_rows
        A larger cohort is sampled down to this.
    categorical
        Positions of the columns that hold category codes.
    forced
        Positions of the variables that are always kept.

    Attributes
    ----------
    support_
        Whether each variable was chosen.
    importances_, ranking_
        Each variable's importance, and the order in which they are added.
    sizes_, aurocs_
        The sizes tried, and their AUROCs.
    subsets_, merits_
        The support as a set of one subset, and the importances, for a `Consensus`.
    history_
        One `Step` for each iteration of the search.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(120, 4))
    >>> y = X[:, 2] > 0
    >>> ForestStepwiseSelector(1, 20, random_state=0).fit(X, y).get_support(indices=True).tolist()
    [2]
    """

    max_features: int = 20
    n_estimators: int = 200
    random_state: Seed = None
    _: KW_ONLY
    n_steps: int | None = None
    fixed_size: bool = False
    keep: Literal["most", "fewest"] = "most"
    randomised: bool = True
    max_rows: int = 5_000
    categorical: Sequence[int] = ()
    forced: Sequence[int] = ()

    @property
    def size_limit(self) -> int:
        return self.max_features

    def _forest(self, n_estimators: int, leaf: int | None) -> ForestClassifier:
        settings = RANDOMISED if self.randomised else {"min_samples_leaf": leaf}
        return ForestClassifier(n_estimators, random_state=self.random_state, **settings)

    def _fit(self, training: Training) -> None:
        if self.max_features < 1:
            raise ValueError(f"max_features must be at least 1, not {self.max_features}.")
        training = training.one_row_each(self.random_state).at_most(self.max_rows, self.random_state)
        encoder = fit_on(Encoder(self.categorical, "robust"), training)
        training, variable = training.with_features(encoder.transform(training.X)), encoder.variable_
        forest = fit_on(self._forest(self.n_estimators, None), training)
        self.importances_ = permutation_importance(forest, training, variable, generator(self.random_state))

        forced, varies = (
            np.isin(np.arange(self.n_features_in_), self.forced),
            np.bincount(variable, encoder.factor_) > 0,
        )
        order = np.lexsort((-self.importances_, ~varies, ~forced))[
            : max(1, np.count_nonzero(varies | forced))
        ]
        correlations = strongest_correlations(training.X, variable, training.weights)
        self.ranking_ = without_duplicates(order, correlations, int(forced.sum()))
        self.sizes_ = self._sizes(max(1, int(forced.sum())))

        self.history_: list[Step] = []
        self.aurocs_ = np.empty(len(self.sizes_))
        for step, size in enumerate(self.sizes_):
            rows = training.with_features(training.X[:, np.isin(variable, self.ranking_[:size])])
            forest = fit_on(self._forest(max(1, self.n_estimators // 2), 5), rows)
            self.aurocs_[step] = training_auroc(forest.held_out_proba_, rows)
            leader = self.sizes_[self.aurocs_[: step + 1].argmax()]
            with annotated(chosen=self.ranking_[:leader].tolist()):
                record(self.history_, len(self.sizes_), [1 - self.aurocs_[step]], 0.0)
        best = self.aurocs_.max()
        good_enough = self.aurocs_ >= best - _standard_error(
            best, int(np.bincount(training.y).min()), len(training)
        )
        size = (
            self.sizes_[-1] if self.fixed_size else self.sizes_[good_enough][-1 if self.keep == "most" else 0]
        )
        self.support_ = np.isin(np.arange(self.n_features_in_), self.ranking_[:size])
        self.subsets_, self.merits_ = self.support_[None], self.importances_

    def _sizes(self, least: int) -> Codes:
        most = max(least, min(self.max_features, len(self.ranking_)))
        if self.n_steps is None or most - least < self.n_steps:
            return np.arange(least, most + 1)
        return np.unique(np.geomspace(max(least, 2), most, self.n_steps).round().astype(np.intp))


def _standard_error(auroc: float, cases: int, rows: int) -> float:
    """The standard error of an AUROC, by Hanley and McNeil (1982)."""
    others, square = rows - cases, auroc**2
    spread = (cases - 1) * (auroc / (2 - auroc) - square) + (others - 1) * (2 * square / (1 + auroc) - square)
    return float(np.sqrt(max(auroc - square + spread, 0) / (cases * others)))
