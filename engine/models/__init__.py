"""The methods, as scikit-learn estimators, and their catalogue."""

from engine.models.ant_colony import AntColonySelector
from engine.models.calibration import CalibratedClassifier
from engine.models.encoding import Encoder
from engine.models.forest import ForestClassifier
from engine.models.logistic import TunedLogisticClassifier
from engine.models.neighbours.classifier import NeighbourClassifier
from engine.models.pipeline import ClinicalPipeline

__all__ = [
    "AntColonySelector",
    "CalibratedClassifier",
    "ClinicalPipeline",
    "Encoder",
    "ForestClassifier",
    "NeighbourClassifier",
    "TunedLogisticClassifier",
]
