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
