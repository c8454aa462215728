"""Clinical variables to the columns that a learner needs: filled in, one-hot and scaled."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from engine.models.training import Codes, Floats, checked_rows, checked_weights

Scaling = Literal["none", "standard", "min-max", "max-abs", "robust"]

MAX_LEVELS = 30
_LEAST_GAPS = 10
_SQUARABLE = 1e150
# Two patients in different categories are as far apart as two typical patients on a standardised number.
_CATEGORY_GAP = np.sqrt(2)


class Encoder(TransformerMixin, BaseEstimator):
    """Fills gaps with the mean (the mode for categories), expands categories, and scales.

    `categorical` lists the columns that hold category codes. Only a category's commonest levels get a
    column. Columns that are constant or empty in training become 0. "robust" centres on the median and
    compresses the tails with arcsinh, so that one mistyped lab value cannot swamp a distance.
    `flag_gaps` adds a column, after the rest, for each pattern of gaps that is not rare.

    scikit-learn's imputer and one-hot encoder take no weights, and cost milliseconds a call in a nest.
    """

    def __init__(
        self, categorical: Sequence[int] = (), scaling: Scaling = "standard", flag_gaps: bool = False
    ) -> None:
        self.categorical = categorical
        self.scaling = scaling
        self.flag_gaps = flag_gaps

    def fit(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        rows = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan")
        weights = checked_weights(sample_weight, len(rows))
        rows, weights = rows[weights > 0], weights[weights > 0]
        known = ~np.isnan(rows) * weights[:, None]
        self.fill_ = _mean(rows, known)
        levels = [[np.nan]] * rows.shape[1]
        for column in self.categorical:
            seen = known[:, column] > 0
            if seen.any():
                codes, inverse = np.unique(rows[seen, column], return_inverse=True)
                commonest = codes[np.argsort(-np.bincount(inverse, weights[seen]), kind="stable")]
                self.fill_[column] = commonest[0]
                levels[column] = [codes[1]] if len(codes) == 2 else sorted(commonest[:MAX_LEVELS])
        widths = [len(each) for each in levels]
        self.variable_ = np.repeat(np.arange(rows.shape[1]), widths)
        self.level_ = np.concatenate(levels)
        width = len(self.variable_)
        columns = np.empty((len(rows), width))
        self._expand(
            np.ascontiguousarray(rows), columns, np.zeros(width), np.ones(width), np.zeros(width, bool)
        )
        self._fit_scales(columns, known[:, self.variable_], np.repeat(widths, widths) > 1)
        self.flagged_ = np.empty(0, np.intp)
        if self.flag_gaps:
            gaps = np.minimum(weights @ np.isnan(rows), known.sum(axis=0))
            # Tests ordered together share their gaps, and one flag serves them all.
            distinct = np.unique(np.packbits(np.isnan(rows), axis=0), axis=1, return_index=True)[1]
            self.flagged_ = np.intersect1d(distinct, np.flatnonzero(gaps >= _LEAST_GAPS))
        return self

    def _fit_scales(self, columns: Floats, known: Floats, indicator: np.ndarray) -> None:
        low, high = columns.min(axis=0), columns.max(axis=0)
        centre = _mean(columns, known)
        spread = np.sqrt(_mean((columns - centre) ** 2, known))
        two_valued = ((columns == low) | (columns == high) | (known == 0)).all(axis=0)
        self.compressed_ = np.zeros(len(low), bool)
        if self.scaling == "robust":
            self.compressed_ = ~two_valued & known.any(axis=0)
            which = self.compressed_
            if which.any():
                lower, centre[which], upper = np.quantile(
                    columns[:, which], [0.25, 0.5, 0.75], 0, weights=known[:, which], method="inverted_cdf"
                )
                # A normal variable's quartiles are 1.349 standard deviations apart.
                spread[which] = np.where(upper > lower, (upper - lower) / 1.349, spread[which])
        if self.scaling in ("standard", "robust"):
            # By their range: standardising would let a rare flag outweigh everything else.
            spread[two_valued] = (high - low)[two_valued] * np.where(indicator, 1, 1 / _CATEGORY_GAP)[
                two_valued
            ]
        elif self.scaling == "min-max":
            centre, spread = low, high - low
        elif self.scaling == "max-abs":
            centre, spread = np.zeros(len(low)), np.maximum(-low, high)
        else:
            centre, spread = np.zeros(len(low)), np.ones(len(low))
        varies = (high - low > 1e-12 * np.abs(high)) & (spread > 0)
        self.centre_ = centre
        self.factor_ = np.divide(1.0, spread, out=np.zeros(len(low)), where=varies)

    def transform(self, X: ArrayLike) -> Floats:
        rows = np.require(checked_rows(self, X), requirements="CW")
        columns = np.empty((len(rows), len(self.variable_) + len(self.flagged_)))
        self._expand(rows, columns, self.centre_, self.factor_, self.compressed_)
        columns[:, len(self.variable_) :] = np.isnan(rows[:, self.flagged_])
        return columns

    def _expand(self, rows: Floats, columns: Floats, *scales: NDArray[Any]) -> None:
        _encode(rows, self.variable_, self.fill_[self.variable_], self.level_, *scales, columns)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


# Bounds are checked, since a stored model may be damaged.
@njit(nogil=True, cache=True, boundscheck=True)
def _encode(
    rows: Floats,
    variable: Codes,
    fill: Floats,
    level: Floats,
    centre: Floats,
    factor: Floats,
    compressed: NDArray[np.bool_],
    columns: Floats,
) -> None:
    """In one pass, since explaining a patient encodes tens of thousands of rows."""
    for row in range(len(rows)):
        for column in range(len(variable)):
            value = rows[row, variable[column]]
            value = fill[column] if np.isnan(value) else value
            value = value if np.isnan(level[column]) else 1.0 * (value == level[column])
            value = (value - centre[column]) * factor[column]
            if compressed[column]:
                # arcsinh, in a third of the C library's time.
                size = min(abs(value), _SQUARABLE)
                value = np.copysign(np.log(size + np.sqrt(size * size + 1)), value)
            columns[row, column] = value


def _mean(columns: Floats, weights: Floats) -> Floats:
    total = weights.sum(axis=0)
    return (np.nan_to_num(columns) * weights).sum(axis=0) / np.where(total > 0, total, 1)
