"""A whole method as one estimator: impute, select, encode, balance, classify."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone

from engine.arrays import Floats
from engine.models.balancing import Balancing, balanced
from engine.models.base import Classifier, VariableUse, held_out_of, inputs_of
from engine.models.encoding import Encoder, Scaling
from engine.models.training import Seed, Training, fit_on


class ClinicalPipeline(Classifier):
    """Imputation, selection, encoding, balancing and a classifier, fitted as one estimator.

    It takes one column for each clinical variable, with gaps as NaN and categories as codes. Unlike
    scikit-learn's Pipeline, it carries weights and patients through resampling, and keeps track of which
    columns are categories after selection.

    Parameters
    ----------
    classifier : estimator
        Any classifier with `predict_proba` or `decision_function`.
    imputer : transformer, optional
        Fills gaps before selection. Without one, the encoder fills them with the mean or the mode.
    selector : selector, optional
        Chooses among the usable variables, and any in its `forced` parameter.
    scaling : {"standard", "robust", "min-max", "max-abs", "none"}
        How numbers are scaled; see `Encoder`.
    flag_gaps : bool
        Whether to add a missingness indicator for each pattern of gaps that is not rare.
    balancing : {"none", "undersample", "smote", "class-weights"}
        Applied to the training rows, after encoding.
    categorical : sequence of int
        The columns that hold category codes.
    usable : sequence of int, optional
        The columns that may predict, by default all. The imputer may read the others.
    random_state : int or RandomState, optional
        Seeds the balancing.

    Attributes
    ----------
    imputer_, selector_, encoder_, classifier_ : estimator or None
        The fitted steps.
    chosen_ : ndarray of int
        The columns that reach the encoder.
    inputs_ : ndarray of int
        The columns that a prediction needs.
    held_out_proba_ : ndarray of shape (n_rows, n_classes) or None
        The classifier's own out-of-sample probabilities, unless selection or balancing would bias them.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> X = [[31, 0, 7], [45, 1, 2], [np.nan, 2, 5], [62, 1, 4], [70, 2, 9], [77, 0, 1]]
    >>> pipeline = ClinicalPipeline(LogisticRegression(), categorical=[1], usable=[0, 1])
    >>> pipeline.fit(X, [0, 0, 0, 1, 1, 1]).inputs_.tolist()
    [0, 1]
    >>> pipeline.predict([[80, 1, np.nan]]).tolist()
    [1]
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
        self._choose(training)
        training = balanced(self._encode(training), self.balancing, self.random_state)
        self.classifier_ = self._fitted_classifier(training)
        self._find_inputs()
        unsteered = self.selector is None and self.balancing == "none"
        self.held_out_proba_ = held_out_of(self.classifier_) if unsteered else None

    def _fitted_selector(self, training: Training) -> Any:
        return fit_on(clone(self.selector), training)

    def _fitted_classifier(self, training: Training) -> Any:
        return fit_on(clone(self.classifier), training)

    def _choose(self, training: Training) -> None:
        """Fit the imputer and the selector."""
        self.imputer_ = self.selector_ = None
        if self.imputer is not None:
            self.imputer_ = fit_on(clone(self.imputer), training)
            training = training.with_features(self.imputer_.transform(training.X))
        columns = np.arange(self.n_features_in_)
        usable = np.isin(columns, columns if self.usable is None else self.usable)
        if self.selector is not None:
            # Blanked and not dropped, so that the selector's column numbers stay the cohort's.
            self.selector_ = self._fitted_selector(
                training.with_features(np.where(usable, training.X, np.nan))
            )
            allowed = usable | np.isin(columns, self.selector.get_params().get("forced", ()))
            # When nothing usable varies, a selector cannot tell those columns from the blanked ones.
            chosen = self.selector_.get_support() & allowed
            usable = chosen if chosen.any() else columns == usable.argmax()
        self.chosen_ = np.flatnonzero(usable)

    def _encode(self, training: Training) -> Training:
        """Fit the encoder, and give the rows as the classifier sees them."""
        training = training.with_features(self._chosen(training.X))
        categorical = np.flatnonzero(np.isin(self.chosen_, self.categorical)).tolist()
        self.encoder_ = fit_on(Encoder(categorical, self.scaling, self.flag_gaps), training)
        return training.with_features(self.encoder_.transform(training.X))

    def _find_inputs(self) -> None:
        # A classifier may read only some of its columns, and an imputer may read others.
        used = self.chosen_[np.unique(self.encoder_.variable_[inputs_of(self.classifier_, slice(None))])]
        self.inputs_ = np.union1d(used, inputs_of(self.imputer_, used)).astype(np.intp)

    def variable_use(self) -> VariableUse:
        return VariableUse(self.inputs_, self.chosen_, self.chosen_[self.encoder_.flagged_])

    def encoded(self, X: Floats) -> Floats:
        """The columns that the classifier sees."""
        return self.encoder_.transform(self._chosen(X))

    def _chosen(self, X: Floats) -> Floats:
        X = X if self.imputer_ is None else self.imputer_.transform(X)
        return X if len(self.chosen_) == X.shape[1] else X.take(self.chosen_, axis=1)

    def _probabilities(self, X: Floats) -> Floats:
        if hasattr(self.classifier_, "predict_proba"):
            return self.classifier_.predict_proba(self.encoded(X)).astype(np.float64)
        margins = self.classifier_.decision_function(self.encoded(X))
        return softmax(np.c_[np.zeros(len(X)), margins] if margins.ndim == 1 else margins, axis=1)
