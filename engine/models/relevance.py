"""A quick screen of how each column relates to an outcome: in a line, through a bend, or with a partner."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Floats
from engine.statistics.regression import row_blocks

_TINY = 1e-12


class Relevance(NamedTuple):
    """Squared correlations with the outcome: of each column, its square, and its product with each other."""

    line: Floats
    bend: Floats
    pair: Floats

    def beyond_chance(self, n_rows: float) -> Relevance:
        """Bends and pairs less what the best of that many would reach on noise."""
        luck = 2 * np.log(len(self.line) + 1) / n_rows
        return Relevance(self.line, np.maximum(self.bend - luck, 0), np.maximum(self.pair - 2 * luck, 0))

    @property
    def total(self) -> Floats:
        return self.line + self.bend + self.pair.max(axis=1)


def relevance(X: Floats, outcomes: Floats, weights: Floats) -> Relevance:
    """The strongest relation with any column of `outcomes`."""
    shares = weights / weights.sum()
    each = [_with_one(X, outcome, shares) for outcome in (outcomes - shares @ outcomes).T]
    # Rounded so that the order of a sum, which may differ by CPU, never steers a search.
    return Relevance(*(np.max(kind, axis=0).round(10) for kind in zip(*each, strict=True)))


def _with_one(X: Floats, outcome: Floats, shares: Floats) -> Relevance:
    """From sums that one pass over the rows gives. The outcome has a mean of 0."""
    centre, pull = shares @ X, shares * outcome / np.sqrt(shares @ outcome**2 + _TINY)
    roots = np.sqrt(np.maximum(shares, pull**2 / shares))[:, None]
    moments, (products, spreads) = np.zeros((4, X.shape[1])), np.zeros((2, X.shape[1], X.shape[1]))
    for rows in row_blocks(X):
        block, share = X[rows] - centre, shares[rows]
        squares = block**2
        moments += [pull[rows] @ block, share @ squares, share @ (squares * block), share @ squares**2]
        products += (block.T * pull[rows]) @ block
        squares *= roots[rows]
        spreads += squares.T @ squares
    line, variance, third, fourth = moments
    # The part of a column's square that the line cannot express, which for a flag is nothing.
    slope = third / (variance + _TINY)
    left = np.maximum(fourth - variance**2 - 2 * slope * third + slope**2 * variance, 0)
    bend = (products.diagonal() - slope * line) ** 2 / (left + _TINY)
    pair = products**2 / (spreads + _TINY)
    np.fill_diagonal(pair, 0)
    return Relevance(line**2 / (variance + _TINY), bend, pair)
