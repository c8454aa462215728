"""The classifiers whose sums are our own, against the libraries that they stand in for."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from engine.models import SupportVectorClassifier
from engine.models.logistic import PENALTIES, held_out_path
from engine.models.training import Training


@pytest.mark.parametrize("n_classes", [2, 4])
def test_folds_solved_together_are_separate_logistic_regressions(simulated, n_classes):
    X, y = simulated(300, 6, [1, -1], -1)
    y, weights = y + (n_classes - 2) * (X[:, 2] + X[::-1, 3] > 0), 1.0 + np.arange(300) % 3
    training = Training(X, y, weights, np.arange(300))
    splits = list(training.splits(3, 0))
    path = held_out_path(training, [held for _, held in splits])
    for penalty, ours in zip(PENALTIES, path, strict=True):
        for rows, held in splits:
            theirs = LogisticRegression(C=1 / penalty, tol=1e-9).fit(X[rows], y[rows], weights[rows])
            np.testing.assert_allclose(ours[held], theirs.predict_proba(X[held]), atol=0.003)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_support_vector_margins_are_libsvms(simulated, n_classes):
    X, y = simulated(300, 6, [1, -1], -1)
    y = y + (n_classes - 2) * (X[:, 2] > 0)
    ours = SupportVectorClassifier(0).fit(X, y, groups=np.arange(300))
    margins = OneVsRestClassifier(SVC(class_weight="balanced")).fit(X, y).decision_function(X + 0.1)
    theirs = softmax(np.c_[np.zeros(300), margins] if n_classes == 2 else margins, axis=1)
    np.testing.assert_allclose(ours.predict_proba(X + 0.1), theirs, atol=0.001)
