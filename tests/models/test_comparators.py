"""The classifiers whose sums are our own, against the libraries that they stand in for."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

from engine.models import SupportVectorClassifier


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_support_vector_margins_are_libsvms(simulated, n_classes):
    X, y = simulated(300, 6, [1, -1], -1)
    y = y + (n_classes - 2) * (X[:, 2] > 0)
    ours = SupportVectorClassifier(0).fit(X, y, groups=np.arange(300))
    margins = OneVsRestClassifier(SVC(class_weight="balanced")).fit(X, y).decision_function(X + 0.1)
    theirs = softmax(np.c_[np.zeros(300), margins] if n_classes == 2 else margins, axis=1)
    np.testing.assert_allclose(ours.predict_proba(X + 0.1), theirs, atol=0.001)


def test_a_large_cohort_is_shared_among_machines_that_agree_with_one(simulated, monkeypatch):
    X, y = simulated(900, 4, [2, -2], -1)
    whole = SupportVectorClassifier(0).fit(X, y).predict_proba(X)[:, 1]
    monkeypatch.setattr("engine.models.comparators.support_vectors.ROWS_A_MACHINE", 300)
    shared = SupportVectorClassifier(0).fit(X, y)
    assert len(shared.vectors_) > 300
    assert 0.97 < np.corrcoef(whole, shared.predict_proba(X)[:, 1])[0, 1] < 0.9999
