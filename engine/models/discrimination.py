"""The AUROC that steers a fit. Reported figures come from `engine.validation`."""

import numpy as np

from engine.models.training import Floats, Training


def training_auroc(scores: Floats, training: Training) -> float:
    """Weighted, each class against the rest, averaged. `scores` has a column for each class."""
    each = []
    for code in range(scores.shape[1] == 2, scores.shape[1]):
        ranks, case = np.unique(scores[:, code], return_inverse=True)[1], training.y == code
        cases, others = (np.bincount(ranks, training.weights * side) for side in (case, ~case))
        each.append(cases @ (others.cumsum() - others / 2) / (cases.sum() * others.sum()))
    return float(np.mean(each))
