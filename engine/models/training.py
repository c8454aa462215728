"""Training rows with their weights and patients, and the one way that estimators are fitted on them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_consistent_length, check_random_state, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from engine.arrays import Codes, Floats

Seed = int | np.random.RandomState | None

# Of an average row; without a limit, one tiny weight would fill the memory with copies of the rest.
_MOST_COPIES = 10


@dataclass(frozen=True)
class Training:
    """`y` holds class codes from 0 (a regressor's holds its targets); rows of one patient share a group."""

    X: Floats
    y: NDArray[Any]
    weights: Floats
    groups: Codes

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: NDArray[Any]) -> Training:
        return Training(self.X[rows], self.y[rows], self.weights[rows], self.groups[rows])

    def with_features(self, X: Floats) -> Training:
        """The same rows, described by other columns."""
        return replace(self, X=X)

    @property
    def prior(self) -> Floats:
        return np.bincount(self.y, self.weights) / self.weights.sum()

    @property
    def has_repeats(self) -> bool:
        return len(np.unique(self.groups)) < len(self)

    def at_most(self, n_rows: int, seed: Seed) -> Training:
        """A random sample that takes from the commonest classes first, and so spares a rare event."""
        if len(self) <= n_rows:
            return self
        shuffled = generator(seed).permutation(len(self))
        place_in_class = np.empty(len(self), int)
        for code in np.unique(self.y):
            members = shuffled[self.y[shuffled] == code]
            place_in_class[members] = np.arange(len(members))
        return self.take(np.sort(np.argsort(place_in_class, kind="stable")[:n_rows]))

    def subsample(self, n_cells: int | None, seed: Seed) -> Training:
        """At most this many values: a sample of rows, weighted back to the cohort's class mix."""
        if n_cells is None or self.X.size <= n_cells:
            return self
        sample = self.at_most(n_cells // self.X.shape[1], seed)
        return replace(sample, weights=sample.weights * (self.prior / sample.prior)[sample.y])

    def one_row_each(self, seed: Seed) -> Training:
        """One random row for each patient and class, for out-of-bag figures, which know no patients."""
        if not self.has_repeats:
            return self
        shuffled = generator(seed).permutation(len(self))
        first = np.unique(np.c_[self.groups, self.y][shuffled], axis=0, return_index=True)[1]
        return replace(self.take(np.sort(shuffled[first])), groups=np.arange(len(first)))

    def folds(self, n_folds: int, seed: Seed) -> Codes:
        return assign_folds(self.y, self.groups, n_folds, seed)

    def splits(self, n_folds: int, seed: Seed) -> Iterator[tuple[Codes, Codes]]:
        """Training and held-out rows of each fold that leaves every class something to learn from."""
        folds = self.folds(n_folds, seed)
        for fold in np.unique(folds):
            if np.array_equal(np.unique(self.y[folds != fold]), np.unique(self.y)):
                yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)


def generator(seed: Seed) -> np.random.Generator:
    return np.random.default_rng((_first_draw if isinstance(seed, int) else _draw)(seed))


def _draw(seed: Seed) -> int:
    return check_random_state(seed).randint(2**31 - 1)


# Seeding a RandomState takes as long as a small fit's arithmetic.
_first_draw = lru_cache(_draw)


def assign_folds(y: Codes, groups: Codes, n_folds: int, seed: Seed) -> Codes:
    """Deal whole patients into folds, class by class; a patient counts under their rarest class.

    StratifiedGroupKFold does the like with a Python loop over patients, too slow to nest.
    """
    _, patients = np.unique(groups, return_inverse=True)
    rarity = np.bincount(y).argsort(kind="stable").argsort()
    strata = np.full(patients.max() + 1, len(rarity))
    np.minimum.at(strata, patients, rarity[y])
    dealt = np.lexsort((generator(seed).random(len(strata)), strata))
    return (dealt.argsort() % n_folds)[patients]


def checked_training(
    estimator: BaseEstimator,
    X: ArrayLike,
    y: ArrayLike,
    sample_weight: ArrayLike | None,
    groups: ArrayLike | None,
) -> tuple[Training, Codes]:
    """Check the arguments of `fit`, and set `classes_` unless the estimator is a regressor.

    Gives the training rows, and the place among them of each row of `X`: -1 if it was dropped.

    Rows of weight 0 are dropped. Without `groups`, identical rows are taken for one patient and merged,
    so a duplicated file gains nothing and a weight of 2 is the same as a row given twice.
    """
    regression = get_tags(estimator).estimator_type == "regressor"
    # A method's parts each check their rows, and scikit-learn's checks take longer than a small fit.
    codes = type(y) is np.ndarray and y.dtype == np.intp and y.ndim == 1 and not regression
    if codes and _plainly_sound(estimator, X) and np.shape(X)[:1] == np.shape(y):
        rows, target = np.ascontiguousarray(X), cast(Codes, y)
        estimator.n_features_in_ = rows.shape[1]
    else:
        rows, target = validate_data(estimator, X, y, y_numeric=regression, order="C", **_checks(estimator))
    weights = checked_weights(sample_weight, len(rows))
    kept = weights > 0
    if not kept.all():
        rows, target, weights = rows[kept], target[kept], weights[kept]
    if not regression:
        if not codes:
            check_classification_targets(target)
        estimator.classes_, target = np.unique(target, return_inverse=True)
        if len(estimator.classes_) < 2:
            raise ValueError("There is only one class, so there is nothing to learn.")
    places = np.where(kept, kept.cumsum() - 1, -1)
    if groups is not None:
        check_consistent_length(kept, groups)
        patients = np.unique(np.asarray(groups)[kept], return_inverse=True)[1]
        return Training(rows, target, weights, patients), places
    patients = np.unique(np.nan_to_num(rows, nan=np.inf), axis=0, return_inverse=True)[1]
    _, first, merged = np.unique(np.c_[patients, target], axis=0, return_index=True, return_inverse=True)
    places[kept] = merged
    summed = np.bincount(merged, weights).astype(float)
    return Training(rows[first], target[first], summed, patients[first]), places


def checked_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, ensure_non_negative=True)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows.")
    if not weights.any():
        raise ValueError("Every sample weight is zero.")
    return weights


def checked_rows(estimator: BaseEstimator, X: ArrayLike) -> Floats:
    """Check the argument of `predict` or `transform`."""
    # A pipeline's parts each check their rows, and scikit-learn's check takes longer than one patient's risk.
    if _plainly_sound(estimator, X) and np.shape(X)[1] == getattr(estimator, "n_features_in_", None):
        return cast(Floats, X)
    check_is_fitted(estimator)
    return validate_data(estimator, X, reset=False, **_checks(estimator))


def _plainly_sound(estimator: BaseEstimator, X: ArrayLike) -> bool:
    """Whether these rows would pass `validate_data` unchanged, their width aside. It words any complaint."""
    return (
        type(X) is np.ndarray
        and X.dtype == np.float64
        and X.size > 0
        and X.ndim == 2
        and not hasattr(estimator, "feature_names_in_")
        and bool(not np.isinf(X).any() if get_tags(estimator).input_tags.allow_nan else np.isfinite(X).all())
    )


def _checks(estimator: BaseEstimator) -> dict[str, Any]:
    allow_nan = get_tags(estimator).input_tags.allow_nan
    return {"dtype": np.float64, "ensure_all_finite": "allow-nan" if allow_nan else True}


_takes: Callable[[type, str], bool] = cache(has_fit_parameter)


def fit_on(estimator: Any, training: Training) -> Any:
    """Fit any estimator, giving it the weights and patients if it takes them.

    A learner that takes no weights sees each row a number of times in proportion to its weight, and
    at least once.
    """
    extras: dict[str, Any] = {}
    if np.any(training.weights != 1):
        if _takes(type(estimator), "sample_weight"):
            extras["sample_weight"] = training.weights
        else:
            unit = max(training.weights.min(), training.weights.mean() / _MOST_COPIES)
            reached = np.round(np.cumsum(np.maximum(training.weights / unit, 1))).astype(int)
            training = training.take(np.repeat(np.arange(len(training)), np.diff(reached, prepend=0)))
    if _takes(type(estimator), "groups"):
        extras["groups"] = training.groups
    return estimator.fit(training.X, training.y, **extras)
