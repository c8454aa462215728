import doctest

import numpy as np
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

from engine.models import CalibratedClassifier, ClinicalPipeline, calibration, pipeline
from engine.models.base import variable_use


@pytest.mark.parametrize("module", [calibration, pipeline])
def test_the_examples_run(module):
    failed, tried = doctest.testmod(module)
    assert tried > 0
    assert failed == 0


def test_a_fitted_model_says_which_variables_it_uses():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(80, 4)), np.arange(80) % 2
    X[:20, 3] = np.nan
    inner = ClinicalPipeline(LogisticRegression(), flag_gaps=True, usable=[1, 3])
    use = variable_use(CalibratedClassifier(inner, 0).fit(X, y))
    assert [each.tolist() for each in use] == [[1, 3], [1, 3], [3]]
    assert [each.tolist() for each in variable_use(DummyClassifier().fit(X, y))] == [[], [], []]
