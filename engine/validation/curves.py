"""Curves on fixed grids, so that a chart holds no patient's own point."""

import numpy as np
from sklearn.metrics import roc_curve

from engine.validation.estimates import Floats, HeldOut, scorable_folds

GRID = np.linspace(0, 1, 101)


def roc(held_out: HeldOut, code: int) -> Floats:
    """Sensitivity at each false-alarm rate of GRID, averaged over folds as the AUROC is."""
    curves = []
    for repeat, rows in scorable_folds(held_out, code):
        risks = held_out.probabilities[repeat, rows, code]
        alarms, caught, _ = roc_curve(held_out.y[rows] == code, risks, sample_weight=held_out.weights[rows])
        curves.append(np.interp(GRID, alarms, caught))
    return np.mean(curves, axis=0)
