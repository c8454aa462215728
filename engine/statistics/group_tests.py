"""Tests that groups have the same time to an event.

A row's `cause` is 0 if it was censored, 1 for the event, and more for a competing event.
"""

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Floats
from engine.statistics.regression import ChiSquared, chi_squared


def log_rank(time: Floats, cause: ArrayLike, group: ArrayLike) -> ChiSquared | None:
    """The test of equal hazards of the event. None if no event happened while two groups were at risk."""
    at_risk, events, _ = _counts(time, cause, group)
    total, failed = at_risk.sum(axis=0), events.sum(axis=0)
    share, spread = at_risk / total, failed * _without_replacement(failed, total)
    return _tested(events.sum(axis=1) - share @ failed, np.diag(share @ spread) - share * spread @ share.T)


def gray_test(time: Floats, cause: ArrayLike, group: ArrayLike) -> ChiSquared | None:
    """Gray's (1988) test of equal cumulative incidence of the event, unweighted. None as for `log_rank`."""
    at_risk, events, competing = _counts(time, cause, group)
    failed, divisor = events.sum(axis=0), np.maximum(at_risk, 1)
    free = np.cumprod(1 - (events + competing) / divisor, axis=1)
    free_before = np.c_[np.ones(len(free)), free][:, :-1]
    rises = free_before * events / divisor
    # How many of each group would still be followed had nobody had any event, and of those how many lack this one.
    followed = _ratio(at_risk, free_before)
    exposed, everyone = followed * (1 - rises.cumsum(axis=1) + rises), followed.sum(axis=0)
    score = events.sum(axis=1) - exposed / exposed.sum(axis=0) @ failed

    pooled_rises = failed / everyone
    spared = 1 - pooled_rises.cumsum()
    hazard, covariance = _ratio(pooled_rises, spared + pooled_rises), np.zeros((len(score), len(score)))
    for k in range(len(score)):
        # An event in group k moves the scores at once, and again through every later risk set.
        direct = -followed * followed[k] / everyone
        direct[k] += followed[k]
        passed = np.cumsum(direct * hazard, axis=1)
        later, carried = passed[:, -1:] - passed, _ratio(spared, free[k])
        by_event, by_competing = direct + (1 - carried) * later, carried * later
        events_vary = _ratio(pooled_rises, followed[k]) * _without_replacement(
            failed, everyone * free_before[k]
        )
        others_vary = _ratio(competing[k], followed[k] ** 2) * _without_replacement(competing[k], at_risk[k])
        covariance += by_event * events_vary @ by_event.T + by_competing * others_vary @ by_competing.T
    return _tested(score, covariance)


def _counts(time: Floats, cause: ArrayLike, group: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """Patients at risk, events and competing events, by [group, time of any event]."""
    cause, (names, codes) = np.asarray(cause), np.unique(group, return_inverse=True)
    times = np.unique(time[cause > 0])
    shape = len(names), len(times) + 1
    cells = codes * shape[1] + np.searchsorted(times, time, "right")
    leaving, events, competing = (
        np.bincount(cells, rows, np.prod(shape)).reshape(shape)[:, 1:]
        for rows in (cause >= 0, cause == 1, cause > 1)
    )
    return leaving[:, ::-1].cumsum(axis=1)[:, ::-1], events, competing


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros(below.shape), where=below > 0)


def _without_replacement(drawn: Floats, among: Floats) -> Floats:
    """The hypergeometric factor by which ties shrink a variance."""
    return 1 - np.divide(drawn - 1, among - 1, out=np.zeros(len(drawn)), where=(drawn > 1) & (among != 1))


def _tested(score: Floats, covariance: Floats) -> ChiSquared | None:
    """A group that was never at risk of an event adds no degree of freedom."""
    sizes, directions = np.linalg.eigh(covariance)
    kept = sizes > 1e-10 * max(sizes.max(), 1)
    return (
        chi_squared(((score @ directions[:, kept]) ** 2 / sizes[kept]).sum(), int(kept.sum()))
        if kept.any()
        else None
    )
