"""The AUROC that steers a fit. Reported figures come from `engine.validation`."""

import numpy as np

from engine.arrays import Floats
from engine.models.training import Training
from engine.statistics import weighted_auroc


def training_auroc(scores: Floats, training: Training) -> float:
    """The weighted AUROC of each class against the rest, averaged. `scores` has a column for each class."""
    codes = range(scores.shape[1] == 2, scores.shape[1])
    return float(np.mean([weighted_auroc(scores[:, c], training.y == c, training.weights) for c in codes]))


def simplest_adequate(held_out: Floats, training: Training) -> int:
    """The candidate to keep, from probabilities by [candidate, row, class] with the simplest first.

    Each step up in complexity must gain more AUROC than luck tends to, given the rarest class's rows.
    """
    if len(held_out) == 1:
        return 0
    margin = 0.1 / np.sqrt(np.bincount(training.y).min())
    aurocs = np.array([training_auroc(each, training) for each in held_out])
    return int(np.argmax(aurocs - margin * np.arange(len(aurocs))))
