"""Ways to fill in values that were not measured."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from engine.arrays import Floats
from engine.models.training import Seed, checked_rows, checked_weights

Statistic = Literal["mean", "median", "minimum", "maximum", "mode"]

MELD_BANDS = (10, 20, 30, 40)
_WORST: dict[str, Statistic] = {"high": "maximum", "low": "minimum", "both": "mean"}
_TREE_LEAF = 10


class Imputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Base class of the imputers.

    Subclasses write `_fit` and `_fill`. `inputs_` lists the columns that filling others depends on.
    """

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        rows = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        weights = checked_weights(sample_weight, len(rows))
        self._fit(rows[weights > 0], weights[weights > 0])
        return self

    def transform(self, X: ArrayLike) -> Floats:
        return self._fill(checked_rows(self, X))

    def _fit(self, rows: Floats, weights: Floats) -> None:
        raise NotImplementedError

    def _fill(self, rows: Floats) -> Floats:
        raise NotImplementedError

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@dataclass(eq=False, repr=False)
class ScoreBandImputer(Imputer):
    """An imputer that gives a gap the worst value among patients in the same band of a severity score.

    From the liver transplant paper. Our decisions: bands are half open, so 9.5 is in the first; and with an
    empty band, a missing score or no `score_column`, the same rule applies to all the training rows.

    Parameters
    ----------
    score_column
        The severity score's position or name.
    directions
        By column position or name, whether "high" or "low" is worse. Those take the band's maximum or
        minimum, and "both" its mean.
    bands
        The lower edges of all but the first band, or a number of bands of equal size.
    statistic
        What a column without a direction takes. A category always takes its mode.
    categorical
        Positions of the columns that hold category codes.

    Attributes
    ----------
    edges_
        The edges between the bands.
    fill_
        The values by [band, column]. The last row serves patients without a score.

    Examples
    --------
    >>> imputer = ScoreBandImputer(0, {1: "high"}).fit([[8, 1.0], [9, 1.4], [25, 3.0]])
    >>> imputer.transform([[7, float("nan")]]).tolist()
    [[7.0, 1.4]]
    """

    score_column: int | str | None = None
    directions: Mapping[Any, str] | None = None
    bands: Sequence[float] | int = MELD_BANDS
    statistic: Statistic = "mean"
    categorical: Sequence[int] = ()

    def _fit(self, rows: Floats, weights: Floats) -> None:
        statistics = [self.statistic] * rows.shape[1]
        for column, direction in (self.directions or {}).items():
            if direction not in _WORST:
                raise ValueError(f'A direction is "high", "low" or "both", not {direction!r}.')
            statistics[self._position(column)] = _WORST[direction]
        for column in self.categorical:
            statistics[column] = "mode"
        self.inputs_ = np.array(
            [] if self.score_column is None else [self._position(self.score_column)], np.intp
        )
        scores = rows[:, self.inputs_].ravel()
        scores = scores[~np.isnan(scores)]
        self.edges_ = np.empty(0)
        if len(scores) and isinstance(self.bands, int):
            self.edges_ = np.unique(np.quantile(scores, np.arange(1, self.bands) / self.bands))
        elif len(scores):
            self.edges_ = np.sort(np.asarray(self.bands, float))

        def summary(members: np.ndarray) -> Floats:
            return np.array(
                [_summary(*pair, weights[members]) for pair in zip(statistics, rows[members].T, strict=True)]
            )

        band, everyone = self._band(rows), np.nan_to_num(summary(np.ones(len(rows), bool)))
        by_band = np.array([summary(band == each) for each in range(len(self.edges_) + 1)])
        # The last row serves patients without a score.
        self.fill_ = np.vstack([np.where(np.isnan(by_band), everyone, by_band), everyone])

    def _position(self, column: int | str) -> int:
        return list(self.feature_names_in_).index(column) if isinstance(column, str) else column

    def _band(self, rows: Floats) -> np.ndarray:
        scores = rows[:, self.inputs_[0]] if len(self.inputs_) else np.full(len(rows), np.nan)
        return np.where(np.isnan(scores), -1, np.searchsorted(self.edges_, scores, "right"))

    def _fill(self, rows: Floats) -> Floats:
        return np.where(np.isnan(rows), self.fill_[self._band(rows)], rows)


def _summary(statistic: Statistic, values: Floats, weights: Floats) -> float:
    known = ~np.isnan(values)
    values, weights = values[known], weights[known]
    if not len(values):
        return np.nan
    if statistic == "mean":
        return float(values @ weights / weights.sum())
    if statistic in ("minimum", "maximum"):
        return float(values.min() if statistic == "minimum" else values.max())
    distinct, at = np.unique(values, return_inverse=True)
    totals = np.bincount(at, weights)
    if statistic == "mode":
        return float(distinct[totals.argmax()])
    middle = [np.searchsorted(totals.cumsum(), totals.sum() / 2, side) for side in ("left", "right")]
    return float(distinct[middle].mean())


@dataclass(eq=False, repr=False)
class TreeImputer(Imputer):
    """A CART imputer: each column that has gaps is predicted from the others, by a decision tree.

    Parameters
    ----------
    categorical
        Positions of the columns that hold category codes.
    random_state
        Seeds every random choice.

    Attributes
    ----------
    first_guess_
        The imputer that fills the other columns for a tree.
    trees_
        Pairs of a column and its tree.

    Examples
    --------
    >>> rows = [[0, 1.0]] * 10 + [[1, 5.0]] * 10 + [[1, float("nan")]]
    >>> TreeImputer(random_state=0).fit_transform(rows)[-1].tolist()
    [1.0, 5.0]
    """

    categorical: Sequence[int] = ()
    random_state: Seed = None

    def _fit(self, rows: Floats, weights: Floats) -> None:
        self.first_guess_ = ScoreBandImputer(categorical=self.categorical).fit(rows, sample_weight=weights)
        self.inputs_, guessed = np.arange(rows.shape[1]), self.first_guess_.transform(rows)
        self.trees_ = []
        for column, gaps in enumerate(np.isnan(rows).T):
            if gaps.any() and not gaps.all() and rows.shape[1] > 1:
                kind = DecisionTreeClassifier if column in self.categorical else DecisionTreeRegressor
                tree = kind(min_samples_leaf=_TREE_LEAF, max_depth=4, random_state=self.random_state)
                tree.fit(np.delete(guessed[~gaps], column, axis=1), rows[~gaps, column], weights[~gaps])
                self.trees_.append((column, tree))

    def _fill(self, rows: Floats) -> Floats:
        guessed = self.first_guess_.transform(rows)
        filled = guessed.copy()
        for column, tree in self.trees_:
            if (gaps := np.isnan(rows[:, column])).any():
                filled[gaps, column] = tree.predict(np.delete(guessed[gaps], column, axis=1))
        return filled
