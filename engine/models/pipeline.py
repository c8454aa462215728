"""A whole method as one estimator: impute, select, encode, balance, classify."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from engine.models.balancing import Balancing, balanced
from engine.models.base import Classifier
from engine.models.encoding import Encoder, Scaling
from engine.models.training import Floats, Seed, Training, fit_on


class ClinicalPipeline(Classifier):
    """Takes one column for each clinical variable, with gaps as NaN and categories as codes.

    Unlike scikit-learn's Pipeline, it carries weights and patients through resampling, and keeps track
    of which columns are categories after selection. It chooses among the `usable` variables, by default all;
    `inputs_` lists those that it needs.
    """

    accepts_missing = True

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
    ) -> None:
        self.classifier = classifier
        self.imputer = imputer
        self.selector = selector
        self.scaling = scaling
        self.flag_gaps = flag_gaps
        self.balancing = balancing
        self.categorical = categorical
        self.usable = usable
        self.random_state = random_state

    def _fit(self, training: Training) -> None:
        self.imputer_ = self.selector_ = None
        if self.imputer is not None:
            self.imputer_ = fit_on(clone(self.imputer), training)
            training = training.with_features(self.imputer_.transform(training.X))
        usable = np.ones(self.n_features_in_, bool)
        if self.usable is not None:
            usable = np.isin(np.arange(self.n_features_in_), self.usable)
        if self.selector is not None:
            # Blanked and not dropped, so that the selector's column numbers stay the cohort's.
            self.selector_ = fit_on(
                clone(self.selector), training.with_features(np.where(usable, training.X, np.nan))
            )
            allowed = usable | np.isin(np.arange(len(usable)), getattr(self.selector, "forced", ()))
            # When nothing usable varies, a selector cannot tell those columns from the blanked ones.
            chosen = self.selector_.get_support() & allowed
            usable = chosen if chosen.any() else np.arange(len(usable)) == usable.argmax()
        self.chosen_ = np.flatnonzero(usable)
        training = training.with_features(self._chosen(training.X))
        categorical = np.flatnonzero(np.isin(self.chosen_, self.categorical)).tolist()
        self.encoder_ = fit_on(Encoder(categorical, self.scaling, self.flag_gaps), training)
        training = training.with_features(self.encoder_.transform(training.X))
        training = balanced(training, self.balancing, self.random_state)
        self.classifier_ = fit_on(clone(self.classifier), training)

        # A classifier may read only some of its columns, and an imputer may read others.
        read = getattr(self.classifier_, "inputs_", slice(None))
        used = self.chosen_[np.unique(self.encoder_.variable_[read])]
        self.inputs_ = np.union1d(used, getattr(self.imputer_, "inputs_", used)).astype(np.intp)
        unsteered = self.selector is None and self.balancing == "none"
        self.held_out_proba_ = getattr(self.classifier_, "held_out_proba_", None) if unsteered else None

    def encoded(self, X: Floats) -> Floats:
        """The columns that the classifier sees."""
        X = X if self.imputer_ is None else self.imputer_.transform(X)
        return self.encoder_.transform(self._chosen(X))

    def _chosen(self, X: Floats) -> Floats:
        return X if len(self.chosen_) == X.shape[1] else X.take(self.chosen_, axis=1)

    def _probabilities(self, X: Floats) -> Floats:
        if hasattr(self.classifier_, "predict_proba"):
            return self.classifier_.predict_proba(self.encoded(X)).astype(np.float64)
        margins = self.classifier_.decision_function(self.encoded(X))
        return softmax(np.c_[np.zeros(len(X)), margins] if margins.ndim == 1 else margins, axis=1)
