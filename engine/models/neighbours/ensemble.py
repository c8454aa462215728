"""Distance-weighted nearest neighbours, averaged over several subsets of the columns."""

from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
import pandas as pd
from numba import njit
from scipy.special import softmax

from engine.arrays import Codes, Floats, Mask
from engine.models.base import Classifier
from engine.models.calibration import fit_curve
from engine.models.correlation import redundancy
from engine.models.discrimination import simplest_adequate
from engine.models.training import Seed, Training, generator

# Of the kernel, in units of a member's total variance, from the smoothest vote to the most local.
WIDTHS = (1.3, 0.4, 0.15)
# In a larger cohort, each member takes its own even sample.
ROWS_A_MEMBER = 2_500
_TUNING_ROWS = 600
_FOLDS = 10
_MANY_QUERIES, _QUERIES_A_BLOCK = 1_000, 16
# Added to each variance, so that a rare flag does not outweigh everything else.
_LEAST_VARIANCE = 0.15
# Of the log shares, below which they differ by little but rounding.
_LEAST_SPREAD = 1e-3
_FAR, _OUT_OF_REACH = 1e50, 1e200


@dataclass(eq=False, repr=False)
class NeighbourEnsembleClassifier(Classifier):
    """An average of distance-weighted nearest-neighbour votes, each on its own subset of the columns.

    The nearest row has a weight of 1, and the others' weights fall off almost as a Gaussian of their distance.
    That kernel is wide, unless a narrower one is clearly better in cross-validation. Columns are
    standardised, and those that repeat one another share their weight in the distance.

    Parameters
    ----------
    n_members
        How many subsets vote.
    random_state
        Seeds every random choice.
    subsets
        Masks by [subset, column], the best first, such as a search found. None takes random halves.

    Attributes
    ----------
    members_
        The columns of each member, as masks.
    scales_, spreads_
        What each column is multiplied by, and each member's total variance after that.
    width_, slope_, offsets_
        The chosen width of the kernel, and the curve from its votes to probabilities.
    rows_, weights_, ends_
        The training rows in order of class, their weights, and where each class ends.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(120, 4))
    >>> model = NeighbourEnsembleClassifier(random_state=0).fit(X, X[:, 2] > 0)
    >>> model.predict([[0, 0, -2, 0], [0, 0, 2, 0]]).tolist()
    [False, True]
    """

    n_members: int = 12
    random_state: Seed = None
    subsets: Mask | None = None

    def _fit(self, training: Training) -> None:
        if self.n_members < 1:
            raise ValueError(f"n_members must be at least 1, not {self.n_members}.")
        self.prior_, training = training.prior, training.take(training.y.argsort(kind="stable"))
        weights = training.weights
        variances = np.average((training.X - np.average(training.X, 0, weights)) ** 2, 0, weights)
        self.scales_ = ((variances + _LEAST_VARIANCE) * redundancy(training.X, weights)) ** -0.5
        self.members_ = self._members(generator(self.random_state))
        self.spreads_ = np.maximum(self.members_ @ (variances * self.scales_**2), 1e-12)
        self.rows_, self.ends_ = training.X * self.scales_, np.bincount(training.y).cumsum()
        self.weights_ = training.weights / training.weights.mean()

        folds = training.folds(_FOLDS, self.random_state)
        # The sample's groups are its rows' folds.
        n_cells = _TUNING_ROWS * self.n_features_in_
        asked = replace(training, X=self.rows_, groups=folds).subsample(n_cells, self.random_state)
        shares = self._shares(asked.X, WIDTHS, asked.groups, folds)
        best = simplest_adequate(shares, asked)
        # A wide kernel's votes barely leave the class rates. Stretched to log odds, fits of any width are on
        # one scale, so a curve that was fitted to some of them calibrates another.
        logs = np.log(shares[best] / self.prior_)
        spread = max(logs.std(axis=0).max(), _LEAST_SPREAD)
        slope, self.offsets_ = fit_curve(logs / spread, asked, self.prior_)
        self.width_, self.slope_ = WIDTHS[best], slope / spread

    def _members(self, rng: np.random.Generator) -> Mask:
        if self.subsets is None:
            members = rng.random((self.n_members, self.n_features_in_)) < 0.5
        else:
            members = self.subsets[np.linspace(0, len(self.subsets) - 1, self.n_members).astype(int)]
        members[~members.any(axis=1)] = True
        return members

    def _shares(self, queries: Floats, widths: tuple[float, ...], query_folds: Codes, folds: Codes) -> Floats:
        """Each class's geometric mean share of the vote by [width, query, class], from rows of other folds."""
        logs = np.zeros((len(widths), len(queries), len(self.prior_)))
        levels = [pd.factorize(column)[0] for column in queries.T] if len(queries) >= _MANY_QUERIES else []
        for member, columns in enumerate(self.members_):
            rows, weights, ends = self._sample(member)
            # An explanation asks about many rows that differ only in columns which this member ignores.
            asked = alike = np.arange(len(queries))
            if levels:
                asked, alike = _distinct([query_folds + 1, *compress(levels, columns)])
            voters = self.rows_.take(rows, axis=0).compress(columns, axis=1)
            votes = _weighted_votes(
                np.ascontiguousarray(np.vstack([-2 * voters.T, np.vecdot(voters, voters)])),
                weights,
                folds[rows],
                ends,
                np.ascontiguousarray(np.c_[queries[np.ix_(asked, columns)], np.ones(len(asked))]),
                query_folds[asked],
                self.spreads_[member] * np.array(widths),
            )
            # One extra vote is shared out as the classes are, so that no probability is 0 or 1.
            logs += np.log(votes + self.prior_)[:, alike]
        return softmax(logs / len(self.members_), axis=2)

    def _sample(self, member: int) -> tuple[Codes, Floats, Codes]:
        """A member's rows, their weights and their classes' ends. Only the larger classes are thinned."""
        sizes = np.diff(self.ends_, prepend=0)
        strides = (
            -(-sizes * len(sizes) // ROWS_A_MEMBER) if sizes.sum() > ROWS_A_MEMBER else np.ones_like(sizes)
        )
        by_class = [
            np.arange(end - size + member % stride, end, stride)
            for end, size, stride in zip(self.ends_, sizes, strides, strict=True)
        ]
        rows, taken = np.concatenate(by_class), [len(each) for each in by_class]
        return rows, self.weights_[rows] * np.repeat(sizes / taken, taken), np.cumsum(taken)

    def _probabilities(self, X: Floats) -> Floats:
        no_fold, one_fold = np.full(len(X), -1, np.intp), np.zeros(len(self.rows_), np.intp)
        shares = self._shares(X.clip(-_FAR, _FAR) * self.scales_, (self.width_,), no_fold, one_fold)[0]
        return softmax(self.offsets_ + self.slope_ * np.log(shares / self.prior_), axis=1)


def _distinct(levels: list[Codes]) -> tuple[Codes, Codes]:
    """One of each distinct row, and every row's place among those, from each column's codes from 0."""
    alike = np.zeros(len(levels[0]), np.int64)
    for codes in levels:
        # Renumbered before the next digit could overflow.
        alike = alike if alike.max() < 2**31 else pd.factorize(alike)[0]
        alike = alike * (codes.max() + 1) + codes
    alike, keys = pd.factorize(alike)
    asked = np.empty(len(keys), np.intp)
    asked[alike] = np.arange(len(alike))
    return asked, alike


@njit(nogil=True, cache=True, fastmath={"reassoc", "contract", "nnan", "nsz"}, error_model="numpy")
def _weighted_votes(
    rows: Floats,
    weights: Floats,
    folds: Codes,
    ends: Codes,
    queries: Floats,
    query_folds: Codes,
    widths: Floats,
) -> Floats:
    """Votes by [width, query, class]. `rows` is [column, row], in order of class.

    `queries @ rows` must give the squared distances, less any constant for each query.
    """
    votes, block = np.zeros((len(widths), len(queries), len(ends))), np.empty((0, 0))
    for query in range(len(queries)):
        if query % _QUERIES_A_BLOCK == 0:
            block = queries[query : query + _QUERIES_A_BLOCK] @ rows
        squares, own = block[query % _QUERIES_A_BLOCK], query_folds[query]
        for row in range(len(squares) if own >= 0 else 0):
            squares[row] += _OUT_OF_REACH * (folds[row] == own)
        nearest = _OUT_OF_REACH / 2
        for row in range(len(squares)):
            nearest = squares[row] if squares[row] < nearest else nearest
        for at, width in enumerate(widths):
            start, rate = 0, 1 / (16 * width)
            for code, end in enumerate(ends):
                near, heavy, total = squares[start:end], weights[start:end], 0.0
                for row in range(len(near)):
                    # (1 - x / 16)^16 is close to exp(-x), and many times quicker.
                    total += heavy[row] * max(1 - (near[row] - nearest) * rate, 0.0) ** 16
                votes[at, query, code], start = total, end
    return votes
