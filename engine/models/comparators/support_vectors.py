"""The support vector machine that three of the papers compare with."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import softmax
from sklearn.svm import SVC
from sklearn.utils import gen_batches

from engine.models.balancing import balanced
from engine.models.base import Classifier
from engine.models.training import Floats, Seed, Training

# A fit costs more than rows squared, so a larger cohort is sampled.
MAX_ROWS = 5_000
_BATCH = 128
# Any further out, every kernel value is 0 already.
_FAR = 1e12


@dataclass(eq=False, repr=False)
class SupportVectorClassifier(Classifier):
    """scikit-learn's `SVC` with a Gaussian kernel, each class against the rest.

    It predicts by matrix products, ten times quicker than libsvm's row by row. Its probabilities are only
    the margins squashed, until `CalibratedClassifier` corrects them.
    """

    random_state: Seed = None
    balancing: Literal["none", "class-weights"] = "class-weights"

    def _fit(self, training: Training) -> None:
        rows = training.at_most(MAX_ROWS, self.random_state)
        spread = np.cov(rows.X.ravel(), aweights=rows.weights.repeat(rows.X.shape[1]), ddof=0)
        self.gamma_ = float(1 / (rows.X.shape[1] * spread)) if spread > 0 else 1.0
        self.intercepts_ = np.zeros(len(self.classes_))
        duals = np.zeros((len(rows), len(self.classes_)))
        for code in range(len(self.classes_) == 2, len(self.classes_)):
            sides = Training(rows.X, (rows.y == code).astype(np.intp), rows.weights, rows.groups)
            weights = balanced(sides, self.balancing, None).weights
            machine = SVC(gamma=self.gamma_).fit(sides.X, sides.y, weights)
            duals[machine.support_, code], self.intercepts_[code] = (
                machine.dual_coef_[0],
                machine.intercept_[0],
            )
        self.vectors_, self.duals_ = rows.X[duals.any(axis=1)], duals[duals.any(axis=1)]

    def _probabilities(self, X: Floats) -> Floats:
        X, vectors = X.clip(-_FAR, _FAR), self.vectors_
        # Two more columns make one product give the squared distances.
        left = np.c_[X, np.vecdot(X, X), np.ones(len(X))]
        right = -self.gamma_ * np.c_[-2 * vectors, np.ones(len(vectors)), np.vecdot(vectors, vectors)].T
        margins = [
            np.exp((left[rows] @ right).clip(-80, 0), dtype=np.float32) @ self.duals_
            for rows in gen_batches(len(X), _BATCH)
        ]
        return softmax(np.concatenate(margins) + self.intercepts_, axis=1)
