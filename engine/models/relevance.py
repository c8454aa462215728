"""A quick screen of how each column relates to an outcome: in a line, through a bend, or with a partner."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Floats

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
    X = X - shares @ X
    squares = X**2
    variance = shares @ squares
    # What the line cannot express, which for a flag is nothing.
    bends = squares - variance - X * (shares @ (squares * X)) / (variance + _TINY)
    each = []
    for outcome in (outcomes - shares @ outcomes).T:
        pull = shares * outcome / np.sqrt(shares @ outcome**2 + _TINY)
        pair = ((X.T * pull) @ X) ** 2 / (
            (squares.T * np.maximum(shares, pull**2 / shares)) @ squares + _TINY
        )
        np.fill_diagonal(pair, 0)
        each.append(
            [(pull @ X) ** 2 / (variance + _TINY), (pull @ bends) ** 2 / (shares @ bends**2 + _TINY), pair]
        )
    # Rounded so that the order of a sum, which may differ by CPU, never steers a search.
    return Relevance(*(np.max(kind, axis=0).round(10) for kind in zip(*each, strict=True)))
