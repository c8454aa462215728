"""The support vector machine that three of the papers compare with."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import softmax
from sklearn.svm import SVC
from sklearn.utils import gen_batches

from engine.arrays import Floats
from engine.models.balancing import balanced
from engine.models.base import Classifier
from engine.models.distances import squared_distances
from engine.models.training import Seed, Training, generator

# A fit costs more than rows squared, so a larger cohort is dealt out among machines, whose margins are averaged.
ROWS_A_MACHINE, MAX_ROWS = 5_000, 20_000
_BATCH = 128


@dataclass(eq=False, repr=False)
class SupportVectorClassifier(Classifier):
    """scikit-learn's `SVC` with a Gaussian kernel, each class against the rest.

    It predicts by matrix products, ten times quicker than libsvm's row by row. Its probabilities are only
    the margins squashed, until `CalibratedClassifier` corrects them.

    Parameters
    ----------
    random_state
        Seeds every random choice.
    balancing
        "class-weights" gives both sides of each machine the same total weight; "none" does not.

    Attributes
    ----------
    vectors_, duals_, intercepts_
        The support vectors, and their coefficients and the intercept for each class.
    gamma_
        The kernel's coefficient, as `SVC(gamma="scale")` sets it.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(120, 4))
    >>> y = X[:, 2] > 0
    >>> model = SupportVectorClassifier(random_state=0).fit(X, y)
    >>> model.predict([[0, 0, -2, 0], [0, 0, 2, 0]]).tolist()
    [False, True]
    """

    random_state: Seed = None
    balancing: Literal["none", "class-weights"] = "class-weights"

    def _fit(self, training: Training) -> None:
        rows = training.at_most(MAX_ROWS, self.random_state)
        spread = np.cov(rows.X.ravel(), aweights=rows.weights.repeat(rows.X.shape[1]), ddof=0)
        self.gamma_ = float(1 / (rows.X.shape[1] * spread)) if spread > 0 else 1.0
        self.intercepts_ = np.zeros(len(self.classes_))
        duals = np.zeros((len(rows), len(self.classes_)))
        n_parts = -(-len(rows) // ROWS_A_MACHINE)
        by_class = np.lexsort((generator(self.random_state).random(len(rows)), rows.y))
        for code in range(len(self.classes_) == 2, len(self.classes_)):
            sides = Training(rows.X, (rows.y == code).astype(np.intp), rows.weights, rows.groups)
            weights = balanced(sides, self.balancing, None).weights
            # Each part needs both sides.
            n_machines = min(n_parts, int(np.bincount(sides.y).min()))
            for part in (np.sort(by_class[first::n_machines]) for first in range(n_machines)):
                machine = SVC(gamma=self.gamma_).fit(sides.X[part], sides.y[part], weights[part])
                duals[part[machine.support_], code] = machine.dual_coef_[0] / n_machines
                self.intercepts_[code] += machine.intercept_[0] / n_machines
        self.vectors_, self.duals_ = rows.X[duals.any(axis=1)], duals[duals.any(axis=1)]

    def _probabilities(self, X: Floats) -> Floats:
        squares = (squared_distances(X[rows], self.vectors_) for rows in gen_batches(len(X), _BATCH))
        sums = [np.exp((-self.gamma_ * each).clip(-80), dtype=np.float32) @ self.duals_ for each in squares]
        return softmax(np.concatenate(sums) + self.intercepts_, axis=1)
