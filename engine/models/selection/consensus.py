"""A search in several rounds, whose findings are pooled and whose left-out patients calibrate the model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone

from engine.models.balancing import Balancing
from engine.models.base import Selector
from engine.models.discrimination import simplest_adequate
from engine.models.encoding import Scaling
from engine.models.forest import ForestClassifier
from engine.models.neighbours.ensemble import NeighbourEnsembleClassifier
from engine.models.neighbours.selector import NeighbourSelector
from engine.models.pipeline import ClinicalPipeline
from engine.models.training import Seed, Training, fit_on, generator
from engine.optimizers.progress import annotated

ROUNDS = 3
# The least share of the best subsets that a variable must be in.
LEAST_SHARE = 0.15
# Trees this deep suit a weak or smooth signal, which deeper ones bury in noise.
SHALLOW = 3


@dataclass(eq=False, repr=False)
class Consensus(Selector):
    """The variables that are most often in the best subsets of some searches."""

    def of(self, searches: Sequence[Any]) -> Consensus:
        """Pool fitted selectors that have `subsets_`, `merits_` and `size_limit`."""
        self.n_features_in_ = searches[0].n_features_in_
        self.subsets_ = np.concatenate([search.subsets_ for search in searches])
        self.shares_ = np.mean([search.subsets_.mean(axis=0) for search in searches], axis=0)
        merits = np.mean([search.merits_ for search in searches], axis=0)
        # No fewer than a search chose, so that forced variables and a fixed size both hold.
        sizes = self.subsets_.sum(axis=1)
        common = np.count_nonzero(self.shares_ >= LEAST_SHARE)
        size = max(min(common, searches[0].size_limit), sizes.min())
        self.support_ = np.isin(np.arange(self.n_features_in_), np.lexsort((-merits, -self.shares_))[:size])
        return self


class ConsensusPipeline(ClinicalPipeline):
    """A `ClinicalPipeline` whose search runs in rounds, each without a different part of the patients.

    The model is fitted on every row, with the variables that the rounds agree on. Each round's own model
    predicts the patients that it left out, so `held_out_proba_` comes from rows that neither its fit nor
    its search saw, and calibration repeats nothing. With `n_rounds=1` there is one search, on every row.

    The same predictions choose the depth of extremely randomised trees, which `settings_` records.
    """

    def __init__(
        self,
        classifier: Any,
        *,
        imputer: Any = None,
        selector: Any = None,
        scaling: Scaling = "standard",
        flag_gaps: bool = False,
        balancing: Balancing = "none",
        categorical: Sequence[int] = (),
        usable: Sequence[int] | None = None,
        random_state: Seed = None,
        n_rounds: int = ROUNDS,
    ) -> None:
        super().__init__(
            classifier,
            imputer=imputer,
            selector=selector,
            scaling=scaling,
            flag_gaps=flag_gaps,
            balancing=balancing,
            categorical=categorical,
            usable=usable,
            random_state=random_state,
        )
        self.n_rounds = n_rounds

    def _fit(self, training: Training) -> None:
        self._searches: list[Any] = []
        self.settings_: dict[str, Any] = {}
        if self.n_rounds == 1:
            super()._fit(training)
            return
        candidates = self._candidates()
        held_out = np.tile(training.prior, (len(candidates), len(training), 1))
        seeds = generator(self.random_state).integers(2**31, size=self.n_rounds).tolist()
        for at, (rows, held) in enumerate(training.splits(self.n_rounds, self.random_state)):
            one, part = self._round(seeds[at]), training.take(rows)
            one.classifier.set_params(**candidates[0])
            with annotated(round=at + 1):
                held_out[0, held] = fit_on(one, part).predict_proba(training.X[held])
            for candidate, settings in enumerate(candidates[1:], 1):
                one.settings_ = settings
                # On the variables that this round has already found.
                ClinicalPipeline._fit(one, part)
                held_out[candidate, held] = one.predict_proba(training.X[held])
            self._searches += one._searches
        best = simplest_adequate(held_out, training)
        self.settings_ = candidates[best]
        super()._fit(training)
        self.held_out_proba_ = held_out[best]
        del self._searches

    def _candidates(self) -> list[dict[str, Any]]:
        """The classifier's settings that the rounds choose among, the simplest first."""
        forest = self.classifier
        if isinstance(forest, ForestClassifier) and forest.splitter == "random" and forest.max_depth is None:
            return [{"max_depth": SHALLOW}, {"max_depth": None}]
        return [{}]

    def _round(self, seed: int) -> ConsensusPipeline:
        one = clone(self).set_params(n_rounds=1, selector__random_state=seed)
        if self.flag_gaps and isinstance(one.selector, NeighbourSelector):
            # The search scores the columns that the model will see.
            one.selector.flag_gaps = True
        if isinstance(one.classifier, ForestClassifier):
            # Half the trees are enough to calibrate on.
            one.classifier.n_estimators = -(-one.classifier.n_estimators // 2)
        return one

    def _fitted_selector(self, training: Training) -> Any:
        self._searches = self._searches or [super()._fitted_selector(training)]
        return Consensus().of(self._searches)

    def _fitted_classifier(self, training: Training) -> Any:
        classifier = clone(self.classifier).set_params(**self.settings_)
        if self.selector_ is not None and isinstance(classifier, NeighbourEnsembleClassifier):
            variables = self.chosen_[np.r_[self.encoder_.variable_, self.encoder_.flagged_]]
            classifier.subsets = self.selector_.subsets_[:, variables]
        return fit_on(classifier, training)
