"""Tests and standardised differences between groups, from counts by [group, value], and rank correlation."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special, stats

from engine.arrays import Floats
from engine.statistics import standardised_difference

_SMALL_EXPECTED = 5
# As in R's wilcox.test.
_EXACT_BELOW = 50
_SIMULATIONS, _MOST_CELLS_SIMULATED = 2_000, 400


class GroupTest(NamedTuple):
    p: float | None
    name: str


def weighted_sums(counts: Floats, values: Floats) -> Floats:
    # Not `@`: waking BLAS threads for each variable costs far more than the sums.
    return np.einsum("...i,...i", counts, values)


def moments(values: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Each group's mean and variance; NaN where it has too few rows."""
    totals = counts.sum(axis=1)
    with np.errstate(invalid="ignore", divide="ignore"):
        means = weighted_sums(counts, values) / totals
        return means, weighted_sums(counts, (values - means[:, None]) ** 2) / (totals - 1)


def rank_test(counts: Floats) -> GroupTest:
    """Kruskal-Wallis, corrected for ties. For two groups it is Mann-Whitney's, exact if they are small and untied."""
    counts = counts[counts.any(axis=1)]
    name, tied, sizes = (
        "Mann-Whitney" if len(counts) == 2 else "Kruskal-Wallis",
        counts.sum(axis=0),
        counts.sum(axis=1),
    )
    if len(counts) < 2 or np.count_nonzero(tied) < 2:
        return GroupTest(None, name)
    if len(counts) == 2 and sizes.max() < _EXACT_BELOW and tied.max() == 1:
        return GroupTest(float(stats.mannwhitneyu(*map(np.flatnonzero, counts), method="exact").pvalue), name)
    ranks = tied.cumsum() - tied / 2 - tied.sum() / 2
    statistic = (
        (tied.sum() - 1) * (weighted_sums(counts, ranks) ** 2 / sizes).sum() / weighted_sums(tied, ranks**2)
    )
    return GroupTest(float(special.chdtrc(len(counts) - 1, statistic)), name)


def welch_test(values: Floats, counts: Floats) -> GroupTest:
    """Welch's comparison of means, which does not take the variances to be equal."""
    counts = counts[counts.any(axis=1)]
    (means, variances), sizes, k = moments(values, counts), counts.sum(axis=1), len(counts)
    name = "Welch's t" if k == 2 else "Welch's ANOVA"
    if k < 2 or (np.count_nonzero(counts, axis=1) < 2).any():
        return GroupTest(None, name)
    weights = sizes / variances
    spread = ((1 - weights / weights.sum()) ** 2 / (sizes - 1)).sum() / (k**2 - 1)
    between = weights @ (means - np.average(means, weights=weights)) ** 2 / (k - 1)
    return GroupTest(
        float(special.fdtrc(k - 1, 1 / (3 * spread), between / (1 + 2 * (k - 2) * spread))), name
    )


def count_test(counts: Floats) -> GroupTest:
    """Chi-squared. Where counts are too small for it, Fisher's test, or its p by simulation in a larger table."""
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return GroupTest(None, "Chi-squared")
    down, across = counts.sum(axis=1), counts.sum(axis=0)
    expected = np.outer(down, across) / down.sum()
    if counts.shape == (2, 2) and expected.min() < _SMALL_EXPECTED:
        return GroupTest(float(stats.fisher_exact(counts).pvalue), "Fisher")
    statistic = ((counts - expected) ** 2 / expected).sum()
    # Cochran's rule.
    if expected.min() >= 1 and np.mean(expected < _SMALL_EXPECTED) <= 0.2:
        return GroupTest(float(special.chdtrc((len(down) - 1) * (len(across) - 1), statistic)), "Chi-squared")
    if counts.size > _MOST_CELLS_SIMULATED:
        return GroupTest(None, "Too sparse to test")
    tables = stats.random_table.rvs(down, across, size=_SIMULATIONS, random_state=np.random.default_rng(0))
    as_far = ((tables - expected) ** 2 / expected).sum(axis=(1, 2)) >= statistic * (1 - 1e-12)
    return GroupTest(float((1 + as_far.sum()) / (1 + _SIMULATIONS)), "Chi-squared, simulated")


def difference_in_means(values: Floats, counts: Floats) -> float | None:
    """The standardised difference, between the two groups that differ most."""
    means, variances = moments(values, counts[counts.sum(axis=1) > 1])
    pairs = [list(pair) for pair in combinations(range(len(means)), 2) if variances[list(pair)].any()]
    return max((standardised_difference(means[pair], variances[pair]) for pair in pairs), default=None)


def difference_in_shares(counts: Floats) -> float | None:
    """Yang and Dalton's standardised difference for categories, between the two groups that differ most."""
    counts = counts[counts.any(axis=1)]
    if any(not a @ b for a, b in combinations(counts, 2)):
        # Groups that share no level differ without bound; the pseudo-inverse would call that 0.
        return None
    shares = (counts / counts.sum(axis=1, keepdims=True))[:, np.argsort(-counts.sum(axis=0))[1:100]]
    differences = []
    for a, b in combinations(shares, 2) if shares.shape[1] else ():
        covariance = (np.diag(a + b) - np.outer(a, a) - np.outer(b, b)) / 2
        differences.append(
            float(np.sqrt(max(0, (a - b) @ np.linalg.pinv(covariance, hermitian=True) @ (a - b))))
        )
    return max(differences, default=None)


class Correlation(NamedTuple):
    value: float
    low: float
    high: float
    p: float


def correlation(x: Floats, y: Floats, ranks: bool) -> Correlation | None:
    """Spearman's, with Bonett and Wright's 95% interval, or Pearson's with Fisher's."""
    if len(x) < 4 or not (np.ptp(x) and np.ptp(y)):
        return None
    r, p = stats.spearmanr(x, y) if ranks else stats.pearsonr(x, y)
    margin = stats.norm.ppf(0.975) * np.sqrt((1 + r**2 / 2 if ranks else 1) / (len(x) - 3))
    low, high = np.tanh(np.arctanh(np.clip(r, -1 + 1e-15, 1 - 1e-15)) + np.array([-margin, margin]))
    return Correlation(float(r), float(low), float(high), float(p))
