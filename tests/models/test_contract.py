"""scikit-learn's own checks, over every exported estimator and with no expected failures."""

from sklearn.linear_model import LogisticRegression
from sklearn.utils.estimator_checks import parametrize_with_checks

from engine import models

SMALL = [
    models.AdditiveClassifier(random_state=0),
    models.AntColonySelector(2, 3, 2, 0),
    models.CalibratedClassifier(models.ClinicalPipeline(LogisticRegression()), random_state=0),
    models.ClinicalPipeline(LogisticRegression()),
    models.BayesForestClassifier(8, 0),
    models.ForestStepwiseSelector(2, 6, 0),
    models.GeneticDiscriminant(30, 30, 0),
    models.GeneticSelector(2, 3, 2, 0),
    models.LogLSSVRClassifier(n_particles=4, n_iterations=4, n_widths=4, random_state=0),
    models.LogLSSVRRegressor(n_particles=4, n_iterations=4, n_widths=4, random_state=0),
    models.NaiveBayesClassifier(),
    models.ProbabilisticNetworkClassifier(0),
    models.RandomSelector(2, 3, 2, 0),
    models.ScoreBandImputer(),
    models.ScoreBandImputer(0, {0: "high"}),
    models.TreeImputer(random_state=0),
    models.BlendClassifier(10, 0),
    models.BoostedClassifier(40, 0),
    models.XGBoostClassifier(40, 0),
    models.SupportVectorClassifier(0),
    models.ForwardSelector(2),
    models.Encoder(),
    models.Encoder(scaling="robust"),
    models.ForestClassifier(8, random_state=0),
    models.NeighbourEnsembleClassifier(4, 0),
    models.NeighbourClassifier(random_state=0),
    models.TunedLogisticClassifier(random_state=0),
]


def test_every_exported_estimator_is_checked():
    assert {type(estimator).__name__ for estimator in SMALL} == set(models.__all__)


@parametrize_with_checks(SMALL)
def test_estimator_follows_scikit_learn(estimator, check):
    check(estimator)
