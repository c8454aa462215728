import numpy as np
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

from engine.models import CalibratedClassifier, ClinicalPipeline
from engine.models.base import variable_use


def test_a_fitted_model_says_which_variables_it_uses():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(80, 4)), np.arange(80) % 2
    X[:20, 3] = np.nan
    inner = ClinicalPipeline(LogisticRegression(), flag_gaps=True, usable=[1, 3])
    use = variable_use(CalibratedClassifier(inner, 0).fit(X, y))
    assert [each.tolist() for each in use] == [[1, 3], [1, 3], [3]]
    assert [each.tolist() for each in variable_use(DummyClassifier().fit(X, y))] == [[], [], []]
