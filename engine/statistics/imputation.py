"""Multiple imputation by chained equations, and Rubin's rules for pooling its results.

Gaps are filled by predictive mean matching, so an imputed value is always one that some patient has. Patients
are reweighted by the Bayesian bootstrap for every draw, in the regression and in the choice of donors alike.
That carries the uncertainty of the imputation model into the spread between imputations.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from engine.arrays import Codes, Floats, Mask
from engine.statistics.regression import solve_symmetric

_DONORS = 10
# Rounds of the chain before its first imputation, and from each to the next.
_BURN_IN, _SPACING = 5, 2


def impute(
    X: Floats, blocks: list[list[int]], outcome: Floats, patients: Codes, count: int, seed: int = 0
) -> Iterator[Floats]:
    """Yields `count` completed copies of `X`.

    Each block lists one variable's columns: a number, or the indicators of all but one of a category's levels.
    `outcome` holds complete columns that describe the outcome; without them, ratios would be pulled towards 1.
    """
    rng = np.random.default_rng(seed)
    table = np.vstack([X.T, outcome.T, np.ones(len(X))]).copy(order="C")
    gaps = [(block, gap) for block in blocks if (gap := np.isnan(X[:, block[0]])).any()]
    for block, gap in gaps:
        table[np.ix_(block, gap)] = X[np.ix_(rng.choice(np.flatnonzero(~gap), gap.sum()), block)].T
    for done in range(count):
        # A lone variable with gaps is predicted from complete ones, so its draws are independent already.
        for _ in range(1 if len(gaps) < 2 else _SPACING if done else _BURN_IN):
            weights = rng.exponential(size=patients.max() + 1)[patients]
            for block, gap in gaps:
                _redraw(table, block, gap, weights, rng)
        yield table[: X.shape[1]].T.copy()


def _redraw(table: Floats, block: list[int], gap: Mask, weights: Floats, rng: np.random.Generator) -> None:
    """A category is drawn one level at a time, each among the rows that took none of the earlier levels."""
    others = np.setdiff1d(np.arange(len(table)), block)
    donors, takers = np.flatnonzero(~gap), np.flatnonzero(gap)
    for column in block:
        table[column, takers] = 0
    for column in block:
        scaled = table.take(donors, axis=1)
        scaled *= np.sqrt(weights[donors])
        products, beta = scaled @ scaled.T, np.zeros(len(table))
        inner = products[np.ix_(others, others)]
        beta[others] = solve_symmetric(
            inner + np.diag(1e-6 * np.diag(inner) + 1e-12), products[others, column]
        )
        predicted, values = beta @ table, table[column]
        values[takers] = values[donors[_matched(predicted[donors], predicted[takers], weights[donors], rng)]]
        if column != block[-1]:
            donors, takers = donors[values[donors] == 0], takers[values[takers] == 0]


def _matched(offered: Floats, wanted: Floats, weights: Floats, rng: np.random.Generator) -> Codes:
    """A donor for each wanted prediction, by weight, from its nearest in rank or from all who tie with it."""
    # Single precision makes ties of predictions that differ only by rounding.
    offered, wanted = offered.astype(np.float32), wanted.astype(np.float32)
    order, asked = np.argsort(offered), np.argsort(wanted)
    ranked, reached = offered[order], np.r_[0, weights[order].cumsum()]
    first, last = (np.searchsorted(ranked, wanted[asked], side) for side in ("left", "right"))
    widen = np.maximum(_DONORS - (last - first) + 1, 0) // 2
    first, last = np.maximum(first - widen, 0), np.minimum(last + widen, len(order))
    drawn, chosen = rng.uniform(reached[first], reached[last]), np.empty(len(wanted), np.intp)
    chosen[asked] = order[np.minimum(np.searchsorted(reached, drawn, "right"), last) - 1]
    return chosen


@dataclass(frozen=True)
class Pooled:
    """Estimates with their standard errors, and the degrees of freedom of Student's t for each."""

    values: Floats
    errors: Floats
    freedom: Floats

    @property
    def limits(self) -> tuple[Floats, Floats]:
        reach = special.stdtrit(self.freedom, 0.975) * self.errors
        return self.values - reach, self.values + reach

    @property
    def p(self) -> Floats:
        return 2 * special.stdtr(self.freedom, -np.abs(self.values / self.errors))


def rubins_rules(estimates: Floats, variances: Floats) -> Pooled:
    """Pools arrays of [imputation, coefficient]. A single row gives the usual Wald interval."""
    count, within = len(estimates), variances.mean(axis=0)
    between = (1 + 1 / count) * estimates.var(axis=0, ddof=1) if count > 1 else np.zeros(len(within))
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        freedom = np.where(between > 0, (count - 1) * (1 + within / between) ** 2, np.inf)
        return Pooled(estimates.mean(axis=0), np.sqrt(within + between), freedom)
