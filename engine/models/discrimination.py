"""The AUROC that steers a fit. Reported figures come from `engine.validation`."""

import numpy as np

from engine.arrays import Floats
from engine.models.training import Training
from engine.statistics import weighted_auroc


def training_auroc(scores: Floats, training: Training) -> float:
    """The weighted AUROC of each class against the rest, averaged. `scores` has a column for each class."""
    codes = range(scores.shape[1] == 2, scores.shape[1])
    return float(np.mean([weighted_auroc(scores[:, c], training.y == c, training.weights) for c in codes]))
