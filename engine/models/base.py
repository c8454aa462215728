"""Base classes that give every estimator the same `fit(X, y, sample_weight, groups)`."""

from typing import Any, NamedTuple, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from engine.arrays import Codes, Floats
from engine.models.training import Seed, Training, checked_rows, checked_training


class VariableUse(NamedTuple):
    """Which of the cohort's columns a fitted model uses, by position.

    `inputs` are those that a prediction needs, an imputer's included. `chosen` are those that selection
    gave to the classifier. Those in `informative_missingness` predict by being blank.
    """

    inputs: Codes
    chosen: Codes
    informative_missingness: Codes


@runtime_checkable
class FittedModel(Protocol):
    """What validation, explanation and the bedside ask of a fitted method, besides `predict_proba`."""

    def variable_use(self) -> VariableUse: ...


def variable_use(model: object) -> VariableUse:
    """The baseline, which is scikit-learn's `DummyClassifier`, uses no variable."""
    return model.variable_use() if isinstance(model, FittedModel) else VariableUse(*np.empty((3, 0), np.intp))


@runtime_checkable
class CurveModel(Protocol):
    """A fitted model that gives the whole curve, up to `last_time_`, and not only the risk at the horizon."""

    @property
    def last_time_(self) -> float: ...

    def predict_cumulative_incidence(self, X: ArrayLike, times: ArrayLike) -> Floats:
        """[row, time, cause], with the event first and then each competing event."""


def inputs_of(part: object, otherwise: Any) -> Any:
    """The columns that a fitted estimator reads, if it lists them in `inputs_`. A library's own does not."""
    return getattr(part, "inputs_", otherwise)


def held_out_of(part: object) -> Floats | None:
    """A fitted estimator's out-of-sample probabilities for its training rows, if it kept any."""
    return getattr(part, "held_out_proba_", None)


class Learner(BaseEstimator):
    """Subclasses write `_fit`, which gets checked rows, class codes, weights and patients."""

    accepts_missing = False
    random_state: Seed

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Rows with the same `groups` value are one patient, and are never split by an inner fold."""
        training, places = checked_training(self, X, y, sample_weight, groups)
        self._fit(training)
        # `_fit` saw the rows merged, sorted and without those of weight 0.
        if (held_out := held_out_of(self)) is not None:
            self.held_out_proba_: Floats | None = np.where(places[:, None] < 0, np.nan, held_out[places])
        return self

    def _fit(self, training: Training) -> None:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.accepts_missing
        tags.target_tags.required = True
        return tags


class Classifier(ClassifierMixin, Learner):
    """Subclasses also write `_probabilities`, with a column for each class.

    One that predicts its own training rows out of sample as it fits may keep those probabilities in
    `held_out_proba_`, which spares the calibration its refits. After `fit`, it has a row for each row
    of `X`, in the same order, and NaN where the weight was 0 or the row was not held out.
    """

    def predict_proba(self, X: ArrayLike) -> Floats:
        return self._probabilities(checked_rows(self, X))

    def predict(self, X: ArrayLike) -> NDArray[np.generic]:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _probabilities(self, X: Floats) -> Floats:
        raise NotImplementedError


class Selector(SelectorMixin, Learner):
    """Subclasses set `support_` and `history_`. Columns are clinical variables, and may have gaps."""

    accepts_missing = True
    support_: NDArray[np.bool_]

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return self.support_
