"""Correlations between clinical variables, some of which span several encoded columns."""

import numpy as np

from engine.arrays import Codes, Floats
from engine.statistics.regression import cross_product

# Variables more alike than this, such as prothrombin time and INR, measure the same thing.
DUPLICATE = 0.9


def covariance(columns: Floats, weights: Floats) -> Floats:
    shares = weights / weights.sum()
    return cross_product(columns, shares, shares @ columns)


def strongest_correlations(columns: Floats, variable: Codes, weights: Floats) -> Floats:
    """The largest absolute correlation between each two variables' columns. `variable` ascends."""
    together = covariance(columns, weights)
    spread = np.sqrt(np.maximum(np.diag(together), 1e-18))
    # Rounded so that the order of a sum, which may differ by CPU, never steers a search.
    correlation = np.minimum(np.abs(together) / np.outer(spread, spread), 1).round(10)
    starts = np.flatnonzero(np.diff(variable, prepend=-1))
    return np.maximum.reduceat(np.maximum.reduceat(correlation, starts, 0), starts, 1)


def without_duplicates(order: Codes, correlations: Floats, always: int = 0) -> Codes:
    """The variables in `order`, less each that duplicates an earlier one. The first `always` stay."""
    kept = order[:always].tolist()
    for variable in order[always:]:
        if not (correlations[variable, kept] > DUPLICATE).any():
            kept.append(variable)
    return np.array(kept, np.intp)


def redundancy(columns: Floats, weights: Floats) -> Floats:
    """How many columns say what each says: its squared correlations summed, less what chance would give."""
    alike = strongest_correlations(columns, np.arange(columns.shape[1]), weights) ** 2
    return np.maximum(alike.sum(axis=1) - (len(alike) - 1) / len(columns), 1)
