"""A quick choice of a fixed number of variables, for a short bedside form."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from engine.models.base import Selector
from engine.models.encoding import Encoder
from engine.models.training import Training, fit_on

# In rows. It keeps a rare flag, or the small difference between two near-duplicates, from winning on luck.
_RIDGE = 20.0


@dataclass(eq=False, repr=False)
class ForwardSelector(Selector):
    """Forward selection: adds, one at a time, the variable that most improves a ridge fit of the classes.

    One covariance matrix serves every step, so it is quick enough to repeat for each length of form.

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
        encoder = fit_on(Encoder(self.categorical, "robust"), training)
        variable, n_columns = encoder.variable_, len(encoder.variable_)
        joint = np.c_[encoder.transform(training.X), np.eye(len(self.classes_))[training.y]]
        left = np.cov(joint, rowvar=False, aweights=training.weights, ddof=0)
        left[range(n_columns), range(n_columns)] += _RIDGE / len(training)
        free = np.bincount(variable, encoder.factor_) > 0
        self.support_, waiting = np.zeros(self.n_features_in_, bool), list(self.forced)
        while waiting or not self.support_.any() or (free.any() and self.support_.sum() < self.n_features):
            gains = (left[:n_columns, n_columns:] ** 2).sum(axis=1) / np.maximum(
                left.diagonal()[:n_columns], 1e-12
            )
            # A category counts by its best level, so that having many levels is no advantage.
            best = (
                waiting.pop() if waiting else variable[np.where(free[variable], gains.round(12), -1).argmax()]
            )
            self.support_[best], free[best] = True, False
            for column in np.flatnonzero(variable == best):
                left -= np.outer(left[column], left[column]) / max(left[column, column], 1e-12)
