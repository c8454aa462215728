"""Table 1: every variable by outcome."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import special, stats

from engine.arrays import Floats, Mask
from engine.review.tallies import Tallies
from engine.statistics import standardised_difference

_MOST_LEVELS = 12
_FISHER_BELOW = 5


@dataclass(frozen=True)
class Line:
    """`cells` holds one summary for each class, of the rows with the value `level` if it has one.

    The test, difference and blanks stand on a variable's first line only.
    """

    variable: int
    label: str
    cells: list[str]
    level: float | None
    p: float | None = None
    test: str | None = None
    difference: float | None = None
    missing: int | None = None


def table_one_lines(tallies: Tallies, rows: Mask) -> list[Line]:
    """Numbers as median (quartiles), and categories as count (% of those recorded)."""
    rows, lines = rows & tallies.cohort.known, []
    for at, variable in enumerate(tallies.cohort.metadata.variables):
        values, counts, blanks = tallies.of(at, rows)
        totals = counts.sum(axis=1)
        if variable.kind == "number" and not variable.two_valued:
            cells = [_quartiles(values, each) for each in counts]
            evidence = (*_rank_test(counts), _difference_in_means(values, counts), int(blanks.sum()))
            lines.append(Line(at, variable.title, cells, None, *evidence))
            continue
        evidence = (*_count_test(counts), _difference_in_shares(counts), int(blanks.sum()))
        commonest = np.sort(np.argsort(-counts.sum(axis=0), kind="stable")[:_MOST_LEVELS])
        for place, level in enumerate([1] if len(values) == 2 else commonest):
            cells = [
                f"{n:,.0f} ({n / max(total, 1):.0%})"
                for n, total in zip(counts[:, level], totals, strict=True)
            ]
            label = f"{variable.label}: {variable.spell(values[level])}"
            lines.append(Line(at, label, cells, float(values[level]), *(() if place else evidence)))
    return lines


def _sums(counts: Floats, values: np.ndarray) -> np.ndarray:
    # Not `@`: waking BLAS threads for each variable costs far more than the sums.
    return np.einsum("...i,...i", counts, values)


def _quartiles(values: np.ndarray, counts: Floats) -> str:
    reached = counts.cumsum()
    if not len(reached) or not reached[-1]:
        return ""
    place = np.array([0.5, 0.25, 0.75]) * (reached[-1] - 1)
    below, above = (values[np.searchsorted(reached, end(place), "right")] for end in (np.floor, np.ceil))
    quartiles = below + (above - below) * (place % 1)
    return "{} ({} to {})".format(
        *(f"{each:,.0f}" if abs(each) >= 9999 else f"{each:.4g}" for each in quartiles)
    )


def _rank_test(counts: Floats) -> tuple[float | None, str]:
    """Kruskal-Wallis from counts, corrected for ties; for two classes it is Mann-Whitney's normal test."""
    name = "Mann-Whitney" if len(counts) == 2 else "Kruskal-Wallis"
    counts = counts[counts.any(axis=1)]
    tied = counts.sum(axis=0)
    if len(counts) < 2 or np.count_nonzero(tied) < 2:
        return None, name
    ranks = tied.cumsum() - tied / 2 - tied.sum() / 2
    statistic = (
        (tied.sum() - 1) * (_sums(counts, ranks) ** 2 / counts.sum(axis=1)).sum() / _sums(tied, ranks**2)
    )
    return float(special.chdtrc(len(counts) - 1, statistic)), name


def _count_test(counts: Floats) -> tuple[float | None, str]:
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return None, "Chi-squared"
    expected = stats.contingency.expected_freq(counts)
    if counts.shape == (2, 2) and expected.min() < _FISHER_BELOW:
        return float(stats.fisher_exact(counts).pvalue), "Fisher"
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    return float(special.chdtrc(freedom, ((counts - expected) ** 2 / expected).sum())), "Chi-squared"


def _difference_in_means(values: np.ndarray, counts: Floats) -> float | None:
    """The standardised difference, between the two classes that differ most."""
    counts = counts[counts.sum(axis=1) > 1]
    totals = counts.sum(axis=1)
    means = _sums(counts, values) / totals
    variances = _sums(counts, (values - means[:, None]) ** 2) / (totals - 1)
    pairs = [list(pair) for pair in combinations(range(len(counts)), 2) if variances[list(pair)].any()]
    return max((standardised_difference(means[pair], variances[pair]) for pair in pairs), default=None)


def _difference_in_shares(counts: Floats) -> float | None:
    """Yang and Dalton's standardised difference for categories, between the two classes that differ most."""
    counts = counts[counts.any(axis=1)]
    if any(not a @ b for a, b in combinations(counts, 2)):
        # Classes that share no level differ without bound; the pseudo-inverse would call that 0.
        return None
    shares = (counts / counts.sum(axis=1, keepdims=True))[:, np.argsort(-counts.sum(axis=0))[1:100]]
    differences = []
    for a, b in combinations(shares, 2) if shares.shape[1] else ():
        covariance = (np.diag(a + b) - np.outer(a, a) - np.outer(b, b)) / 2
        differences.append(
            float(np.sqrt(max(0, (a - b) @ np.linalg.pinv(covariance, hermitian=True) @ (a - b))))
        )
    return max(differences, default=None)
