"""Small statistics that several packages share."""

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Floats, Mask


def share_below(counts: Floats) -> Floats:
    """For counts by ascending value, the share that lies below each value. Ties count half."""
    return (counts.cumsum() - counts / 2) / counts.sum()


def auroc_of_counts(cases: Floats, others: Floats) -> float:
    """The AUROC, from the weight of cases and of others at each ascending score."""
    return float((cases * share_below(others)).sum() / cases.sum())


def weighted_auroc(scores: Floats, case: Mask, weights: Floats) -> float:
    ranks = np.unique(scores, return_inverse=True)[1]
    return auroc_of_counts(np.bincount(ranks, weights * case), np.bincount(ranks, weights * ~case))


def placements(scores: Floats, case: Mask, weights: Floats) -> Floats:
    """DeLong's placements: the share of the other class that each row is rightly ranked against."""
    ranks = np.unique(scores, return_inverse=True)[1]
    cases, others = (share_below(np.bincount(ranks, weights * side))[ranks] for side in (case, ~case))
    return np.where(case, others, 1 - cases)


def wilson_interval(share: ArrayLike, size: ArrayLike, z: float = 1.96) -> Floats:
    """[low or high, ...]: Wilson's score interval for a share of an effective sample size."""
    share, shrink = np.asarray(share), z**2 / np.asarray(size)
    margin = np.sqrt(shrink * np.maximum(share * (1 - share), 0) + shrink**2 / 4)
    return ((share + shrink / 2 + np.array([-margin, margin])) / (1 + shrink)).clip(0, 1)


def standardised_difference(means: ArrayLike, variances: ArrayLike) -> float:
    """The gap between two means, in pooled standard deviations."""
    return float(np.ptp(np.asarray(means)) / np.sqrt(max(np.mean(np.asarray(variances)), 1e-300)))
