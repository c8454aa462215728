"""The methods, as scikit-learn estimators, and their catalogue."""

from engine.models.ant_colony import AntColonySelector
from engine.models.bayes_forest import BayesForestClassifier
from engine.models.blend import BlendClassifier
from engine.models.boosting import BoostedClassifier
from engine.models.calibration import CalibratedClassifier
from engine.models.discriminant import GeneticDiscriminant
from engine.models.encoding import Encoder
from engine.models.forest import ForestClassifier
from engine.models.forward_selection import ForwardSelector
from engine.models.genetic_selection import GeneticSelector, RandomSelector
from engine.models.imputers import ScoreBandImputer, TreeImputer
from engine.models.logistic import TunedLogisticClassifier
from engine.models.lssvr import LogLSSVRClassifier, LogLSSVRRegressor
from engine.models.naive_bayes import NaiveBayesClassifier
from engine.models.neighbours.classifier import NeighbourClassifier
from engine.models.pipeline import ClinicalPipeline
from engine.models.probabilistic_network import ProbabilisticNetworkClassifier
from engine.models.stepwise_forest import ForestStepwiseSelector
from engine.models.support_vectors import SupportVectorClassifier

__all__ = [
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
    "ProbabilisticNetworkClassifier",
    "RandomSelector",
    "ScoreBandImputer",
    "SupportVectorClassifier",
    "TreeImputer",
    "TunedLogisticClassifier",
]
