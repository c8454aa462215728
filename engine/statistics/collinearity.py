"""Columns that repeat others, exactly or nearly."""

import numpy as np

from engine.arrays import Floats, Mask

# A column with less of its variance than this left to itself is a copy, but for rounding.
_OWN_SHARE = 1e-9


def aliased(X: Floats) -> Mask:
    """Which columns are constant, or a linear combination of a constant and the columns before them."""
    left, copies = _correlations(X), np.zeros(X.shape[1], bool)
    for at in range(len(left)):
        copies[at] = left[at, at] < _OWN_SHARE
        if not copies[at]:
            left = left - np.outer(left[at], left[at]) / left[at, at]
    return copies


def variance_inflation(X: Floats, blocks: list[list[int]]) -> Floats:
    """Fox and Monette's generalised factor for each block of columns, for each of its degrees of freedom."""
    correlations = _correlations(X)
    both = correlations, np.linalg.inv(correlations)
    return np.exp(
        [sum(np.linalg.slogdet(each[np.ix_(at, at)])[1] for each in both) / len(at) for at in blocks]
    )


def _correlations(X: Floats) -> Floats:
    # Less its first row, a constant column is exactly zero.
    moved = X - X[0]
    sums = np.ones(len(X)) @ moved
    products = moved.T @ moved - np.outer(sums, sums) / len(X)
    scale = np.sqrt(np.where(np.diag(products) > 0, np.diag(products), np.inf))
    return products / np.outer(scale, scale)
