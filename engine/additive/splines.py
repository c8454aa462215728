"""Restricted cubic splines, as extra columns whose ridge penalty is the spline's roughness."""

import numpy as np

from engine.additive.form import Term
from engine.arrays import Floats

# Harrell's knots. The outer ones lie well inside the data, and the curve is straight beyond them.
_QUANTILES = (0.05, 0.275, 0.5, 0.725, 0.95)
_LEAST_KNOTS, _LEAST_DISTINCT, _LEAST_GAP = 3, 6, 0.03
# So that no knot of a published model is a patient's extreme value.
_BEYOND_THE_KNOTS = 6
# Enough to place the knots.
_MOST_ROWS = 4_000


def spline_basis(z: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The knots, and the mixing matrix that `bends` takes, for a column of about unit spread with no gaps.

    The bends are uncorrelated with each other and with a straight line (the Demmler-Reinsch basis). The
    smoothest has variance 1, and rougher ones less. A column with few distinct values gets none.
    """
    z, weights = z[:: 1 + len(z) // _MOST_ROWS], weights[:: 1 + len(z) // _MOST_ROWS]
    knots, outer = np.empty(0), min(_BEYOND_THE_KNOTS / len(z), 0.5)
    if len(np.unique(z)) >= _LEAST_DISTINCT:
        places = np.clip(_QUANTILES, outer, 1 - outer)
        knots = np.unique(np.quantile(z, places, weights=weights, method="inverted_cdf").round(2))
        # Knots in a clump, as in a column of mixed units, would give bends that cannot be told apart.
        knots = knots[np.diff(knots, prepend=-np.inf) > _LEAST_GAP * np.ptp(knots)]
    if len(knots) < _LEAST_KNOTS:
        return np.empty(0), np.empty((2, 0))
    # Cubic coefficients that sum to 0, also when multiplied by their knots, leave the upper tail straight.
    natural = np.linalg.svd(np.vander(knots, 2).T)[2][2:].T
    powers, share = _powers(z, knots), weights / weights.sum()
    line, curves = powers[:, :2], powers[:, 2:] @ natural
    straight = np.linalg.solve((line.T * share) @ line, (line.T * share) @ curves)
    mixing, curves = np.vstack([-straight, natural]), curves - line @ straight

    grid = np.linspace(knots[0], knots[-1], 100)
    curvature = np.maximum(grid[:, None] - knots, 0) @ natural
    whitening = np.linalg.inv(np.linalg.cholesky(curvature.T @ curvature)).T
    variances, directions = np.linalg.eigh(whitening.T @ (curves.T * share) @ curves @ whitening)
    return knots, mixing @ whitening @ directions[:, ::-1] / np.sqrt(variances[-1])


def bends(z: Floats, knots: Floats, mixing: Floats) -> Floats:
    """[row, bend]: the columns to fit beside z itself."""
    return _powers(z, knots) @ mixing


def spline_term(column: int, slope: float, knots: Floats, mixing: Floats, bent: Floats) -> tuple[float, Term]:
    """A constant and a term, which add up to slope * z + bends(z) @ bent."""
    constant, straight, *cubics = (mixing @ bent).tolist()
    if not any(cubics):
        return 0.0, Term(column=column, slope=slope)
    return constant, Term(column=column, slope=slope + straight, knots=knots.tolist(), cubics=cubics)


def _powers(z: Floats, knots: Floats) -> Floats:
    beyond = np.maximum(z[:, None] - knots, 0)
    return np.c_[np.ones(len(z)), z, beyond * beyond * beyond]
