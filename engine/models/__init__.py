"""The methods, as scikit-learn estimators."""

from engine.models.additive import AdditiveClassifier
from engine.models.blend import BlendClassifier
from engine.models.boosting import BoostedClassifier
from engine.models.calibration import CalibratedClassifier
from engine.models.comparators.extreme_boosting import XGBoostClassifier
from engine.models.comparators.naive_bayes import NaiveBayesClassifier
from engine.models.comparators.probabilistic_network import ProbabilisticNetworkClassifier
from engine.models.comparators.support_vectors import SupportVectorClassifier
from engine.models.encoding import Encoder
from engine.models.forest import ForestClassifier
from engine.models.imputers import ScoreBandImputer, TreeImputer
from engine.models.logistic import TunedLogisticClassifier
from engine.models.neighbours.classifier import NeighbourClassifier
from engine.models.neighbours.ensemble import NeighbourEnsembleClassifier
from engine.models.pipeline import ClinicalPipeline
from engine.models.published.ant_colony import AntColonySelector
from engine.models.published.bayes_forest import BayesForestClassifier
from engine.models.published.discriminant import GeneticDiscriminant
from engine.models.published.lssvr import LogLSSVRClassifier, LogLSSVRRegressor
from engine.models.published.stepwise_forest import ForestStepwiseSelector
from engine.models.selection.forward import ForwardSelector
from engine.models.selection.genetic import GeneticSelector, RandomSelector

__all__ = [
    "AdditiveClassifier",
    "AntColonySelector",
    "BayesForestClassifier",
    "BlendClassifier",
    "BoostedClassifier",
    "CalibratedClassifier",
    "ClinicalPipeline",
    "Encoder",
    "ForestClassifier",
    "ForestStepwiseSelector",
    "ForwardSelector",
    "GeneticDiscriminant",
    "GeneticSelector",
    "LogLSSVRClassifier",
    "LogLSSVRRegressor",
    "NaiveBayesClassifier",
    "NeighbourClassifier",
    "NeighbourEnsembleClassifier",
    "ProbabilisticNetworkClassifier",
    "RandomSelector",
    "ScoreBandImputer",
    "SupportVectorClassifier",
    "TreeImputer",
    "TunedLogisticClassifier",
    "XGBoostClassifier",
]
