"""Curves on fixed grids, so that a chart holds no patient's own point."""

import numpy as np
from sklearn.metrics import roc_curve

from engine.arrays import Codes, Floats, Mask
from engine.validation.estimates import HeldOut, Interval, resamples, scorable_folds

GRID = np.linspace(0, 1, 101)
_TOP_RISKS = (0.002, 0.01, 0.05, 0.1, 0.2, 0.5, 1.0)


def roc(held_out: HeldOut, code: int) -> Floats:
    """Sensitivity at each false-alarm rate of GRID, averaged over folds as the AUROC is."""
    curves, sizes = [], []
    for repeat, rows in scorable_folds(held_out, code):
        risks = held_out.probabilities[repeat, rows, code]
        alarms, caught, _ = roc_curve(held_out.y[rows] == code, risks, sample_weight=held_out.weights[rows])
        curves.append(np.interp(GRID, alarms, caught))
        sizes.append(1 if held_out.even_folds else len(rows) * np.var(held_out.y[rows] == code))
    return np.average(curves, axis=0, weights=sizes)


def _ranked(held_out: HeldOut, code: int, repeat: int) -> tuple[Codes, Codes]:
    """The scored rows, and each one's rank from the highest risk, equal for equal risks."""
    rows = np.flatnonzero(held_out.scored[repeat])
    return rows, np.unique(-held_out.probabilities[repeat, rows, code], return_inverse=True)[1]


def _precision_recall(ranks: Codes, event: Mask, weights: Floats) -> tuple[Floats, Floats]:
    caught, flagged = np.bincount(ranks, weights * event).cumsum(), np.bincount(ranks, weights).cumsum()
    return caught / np.maximum(flagged, 1e-300), caught / max(caught[-1], 1e-300)


def precision_recall(held_out: HeldOut, code: int) -> Floats:
    """Precision at each recall of GRID after the first. Folds are pooled, as one has too few events."""
    curves = []
    for repeat in range(len(held_out.folds)):
        rows, ranks = _ranked(held_out, code, repeat)
        precision, recall = _precision_recall(ranks, held_out.y[rows] == code, held_out.weights[rows])
        curves.append(precision[np.searchsorted(recall, GRID[1:] - 1e-12).clip(max=len(recall) - 1)])
    return np.mean(curves, axis=0)


def average_precision(held_out: HeldOut, code: int) -> Interval:
    """With a 95% interval from resampling patients."""
    ranked = [_ranked(held_out, code, repeat) for repeat in range(len(held_out.folds))]

    def area(weights: Floats) -> float:
        curves = (_precision_recall(ranks, held_out.y[rows] == code, weights[rows]) for rows, ranks in ranked)
        return float(np.mean([precision @ np.diff(recall, prepend=0) for precision, recall in curves]))

    draws = [area(held_out.weights * counts[held_out.groups]) for counts in resamples(held_out)]
    return Interval(area(held_out.weights), *np.quantile(draws, [0.025, 0.975]).tolist())


def risk_histogram(held_out: HeldOut, code: int) -> tuple[Floats, Codes]:
    """Edges of risk, and the rows between them by [no event or event, bin], from the first repeat."""
    rows = held_out.scored[0]
    risks, event = held_out.probabilities[0, rows, code], held_out.y[rows] == code
    edges = np.linspace(0, next(top for top in _TOP_RISKS if np.quantile(risks, 0.99) <= top), 11)
    return edges, np.array(
        [np.histogram(risks[side].clip(max=edges[-1]), edges)[0] for side in (~event, event)]
    )
