"""Clinical variables to the columns that a learner needs: filled in, one-hot and scaled."""

from collections.abc import Sequence
from itertools import batched
from typing import Any, Literal, Self

import numpy as np
from numba import njit
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from engine.arrays import Codes, Floats, Mask
from engine.models.training import checked_rows, checked_weights

Scaling = Literal["none", "standard", "min-max", "max-abs", "robust"]

MAX_LEVELS = 30
_LEAST_GAPS = 10
_CELLS_A_BATCH = 250_000
_SQUARABLE = 1e150
# Two patients in different categories are as far apart as two typical patients on a standardised number.
_CATEGORY_GAP = np.sqrt(2)


class Encoder(TransformerMixin, BaseEstimator):
    """A transformer that fills gaps with the mean (the mode for categories), expands categories, and scales.

    Only a category's commonest levels get a column. Columns that are constant or empty in training become 0.
    scikit-learn's imputer and one-hot encoder take no weights, and cost milliseconds a call in a nest.

    Parameters
    ----------
    categorical
        Positions of the columns that hold category codes.
    scaling
        "none", "standard", "min-max", "max-abs" or "robust". "robust" centres on the median and
        compresses the tails with arcsinh, so that one mistyped lab value cannot swamp a distance.
    flag_gaps
        Adds a column, after the rest, for each pattern of gaps that is not rare.

    Attributes
    ----------
    fill_
        What fills each variable's gaps.
    variable_, level_
        The variable behind each output column, and its category code (NaN for a number).
    centre_, factor_, compressed_
        Each output column's scaling, and whether arcsinh follows it.
    flagged_
        The variables whose gaps have a column.

    Examples
    --------
    >>> Encoder(scaling="min-max").fit_transform([[1.0], [float("nan")], [5.0]]).ravel().tolist()
    [0.0, 0.5, 1.0]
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
        if not weights.all():
            rows, weights = rows[weights > 0], weights[weights > 0]
        blank = np.isnan(rows)
        is_category = np.isin(np.arange(rows.shape[1]), self.categorical) & ~blank.all(axis=0)
        # A few variables at a time, so that the working copies stay small.
        size, learnt = max(1, _CELLS_A_BATCH // len(rows)), []
        for kind, learn in ((~is_category, self._learn_numbers), (is_category, self._learn_categories)):
            for variables in batched(np.flatnonzero(kind), size, strict=False):
                learnt.append(learn(rows.T[list(variables)], weights, np.array(variables)))
        fill, variable, *by_column = map(np.concatenate, zip(*learnt, strict=True))
        self.fill_, order = (
            fill[is_category.argsort(kind="stable").argsort()],
            variable.argsort(kind="stable"),
        )
        self.variable_, self.level_, self.centre_, self.factor_, self.compressed_ = (
            each[order] for each in (variable, *by_column)
        )
        self.flagged_ = np.empty(0, np.intp)
        if self.flag_gaps:
            gaps = np.minimum(*(np.einsum("r,rc->c", weights, side) for side in (blank, ~blank)))
            # Tests ordered together share their gaps, and one flag serves them all.
            patterns, firsts = map(bytes, np.packbits(blank, axis=0).T), dict[bytes, int]()
            distinct = np.array([firsts.setdefault(each, at) == at for at, each in enumerate(patterns)])
            self.flagged_ = np.flatnonzero(distinct & (gaps >= _LEAST_GAPS))
        return self

    def _learn_numbers(self, lines: Floats, weights: Floats, variables: Codes) -> tuple[NDArray[Any], ...]:
        """The fitted attributes of these variables, from a line of values for each."""
        blank = np.isnan(lines.T)
        known = ~blank * weights[:, None]
        fill = _mean(np.where(blank, 0, lines.T), known)
        scales = self._scales(np.where(blank, fill, lines.T), known, np.zeros(len(fill), bool))
        return fill, variables, np.full(len(fill), np.nan), *scales

    def _learn_categories(self, lines: Floats, weights: Floats, variables: Codes) -> tuple[NDArray[Any], ...]:
        """As for numbers. Each code stands once, with the weight of all its rows."""
        fill, levels, tallies = np.empty(len(lines)), [], []
        for at, line in enumerate(lines):
            seen = ~np.isnan(line)
            codes = np.unique(line[seen])
            totals = np.bincount(codes.searchsorted(line[seen]), weights[seen])
            commonest = codes[np.argsort(-totals, kind="stable")]
            fill[at] = commonest[0]
            levels.append(codes[1:] if len(codes) == 2 else np.sort(commonest[:MAX_LEVELS]))
            tallies.append((codes, totals))
        table = np.tile(fill, (max(len(codes) for codes, _ in tallies), 1))
        known = np.zeros(table.shape)
        for at, (codes, totals) in enumerate(tallies):
            table[: len(codes), at], known[: len(codes), at] = codes, totals
        widths, level = [len(each) for each in levels], np.concatenate(levels)
        own = np.repeat(np.arange(len(lines)), widths)
        scales = self._scales(1.0 * (table[:, own] == level), known[:, own], np.repeat(widths, widths) > 1)
        return fill, variables[own], level, *scales

    def _scales(self, columns: Floats, known: Floats, indicator: np.ndarray) -> tuple[NDArray[Any], ...]:
        """Each column's centre and factor, and whether it is compressed."""
        low, high = columns.min(axis=0), columns.max(axis=0)
        centre = _mean(columns, known)
        spread = np.sqrt(_mean((columns - centre) ** 2, known))
        two_valued = ((columns == low) | (columns == high) | (known == 0)).all(axis=0)
        which = ~two_valued & known.any(axis=0) & (self.scaling == "robust")
        if which.any():
            lower, centre[which], upper = _quartiles(columns.T[which], known.T[which])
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
        return centre, np.divide(1.0, spread, out=np.zeros(len(low)), where=varies), which

    def transform(self, X: ArrayLike) -> Floats:
        rows = np.require(checked_rows(self, X), requirements=["C", "W"])
        columns = np.empty((len(rows), len(self.variable_) + len(self.flagged_)))
        scales = self.centre_, self.factor_, self.compressed_
        _encode(rows, columns, self.variable_, self.fill_[self.variable_], self.level_, *scales)
        columns[:, len(self.variable_) :] = np.isnan(rows[:, self.flagged_])
        return columns

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


# Bounds are checked, since a stored model may be damaged.
@njit(nogil=True, cache=True, boundscheck=True)
def _encode(
    rows: Floats,
    columns: Floats,
    variable: Codes,
    fill: Floats,
    level: Floats,
    centre: Floats,
    factor: Floats,
    compressed: Mask,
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


def _quartiles(lines: Floats, weights: Floats) -> list[Floats]:
    """Each line's weighted quartiles, as NumPy's "inverted_cdf" gives them, but without its loop over lines."""
    order, each = lines.argsort(axis=1), np.arange(len(lines))
    reached = np.take_along_axis(weights, order, axis=1).cumsum(axis=1)
    reached /= reached[:, -1:]
    return [lines[each, order[each, (reached >= share).argmax(axis=1)]] for share in (0.25, 0.5, 0.75)]


def _mean(columns: Floats, weights: Floats) -> Floats:
    total = weights.sum(axis=0)
    return np.einsum("rc,rc->c", columns, weights) / np.where(total > 0, total, 1)
