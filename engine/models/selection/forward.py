"""A quick choice of a fixed number of variables, for a short bedside form."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.models.base import Selector
from engine.models.correlation import covariance
from engine.models.encoding import Encoder
from engine.models.sharing import shared
from engine.models.training import Training, fit_on

# In rows. It keeps a rare flag, or the small difference between two near-duplicates, from winning on luck.
_RIDGE = 20.0
# The path goes this far, so that a run's short forms can all be read from one.
_SHARED_STEPS = 20


@dataclass(eq=False, repr=False)
class ForwardSelector(Selector):
    """Forward selection: adds, one at a time, the variable that most improves a ridge fit of the classes.

    One covariance matrix serves every step.

    Parameters
    ----------
    n_features
        How many variables to choose.
    categorical
        Positions of the columns that hold category codes.
    forced
        Positions of the variables that are always kept.

    Attributes
    ----------
    support_
        Whether each variable was chosen.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(120, 4))
    >>> y = X[:, 2] > 0
    >>> ForwardSelector(1).fit(X, y).get_support(indices=True).tolist()
    [2]
    """

    n_features: int = 8
    categorical: Sequence[int] = ()
    forced: Sequence[int] = ()

    def _fit(self, training: Training) -> None:
        forced = tuple(dict.fromkeys(self.forced))
        size = max(int(self.n_features), len(forced), 1)
        path = _path(training, max(size, _SHARED_STEPS), tuple(self.categorical), forced)
        self.support_ = np.isin(np.arange(self.n_features_in_), path[:size])


@shared
def _path(
    training: Training, n_steps: int, categorical: tuple[int, ...], forced: tuple[int, ...]
) -> list[int]:
    """The variables in the order that they are added, the forced ones first."""
    encoder = fit_on(Encoder(categorical, "robust"), training)
    variable, n_columns = encoder.variable_, len(encoder.variable_)
    joint = np.c_[encoder.transform(training.X), np.eye(len(training.prior))[training.y]]
    left = covariance(joint, training.weights)
    left[range(n_columns), range(n_columns)] += _RIDGE / len(training)
    free = np.bincount(variable, encoder.factor_) > 0
    path, waiting = list[int](), list(forced)
    while waiting or not path or (free.any() and len(path) < n_steps):
        gains = (left[:n_columns, n_columns:] ** 2).sum(axis=1) / np.maximum(
            left.diagonal()[:n_columns], 1e-12
        )
        # A category counts by its best level, so that having many levels is no advantage.
        best = (
            waiting.pop()
            if waiting
            else int(variable[np.where(free[variable], gains.round(12), -1).argmax()])
        )
        path.append(best)
        free[best] = False
        for column in np.flatnonzero(variable == best):
            left -= np.outer(left[column], left[column]) / max(left[column, column], 1e-12)
    return path
