"""Synthetic held-out predictions, made without fitting anything."""

import numpy as np
from scipy.special import expit

from engine.catalogue.methods import method_named
from engine.cohort.outcomes.observed import Outcomes
from engine.validation.comparison import ValidationResult
from engine.validation.estimates import HeldOut


def held(y, risks, folds=0, weights=1.0, groups=None, **options):
    """One hold-out unless told otherwise. `risks` and `folds` may have a row for each repeat."""
    y, risks = np.asarray(y, np.intp), np.atleast_2d(risks).astype(float)
    return HeldOut(
        np.stack([1 - risks, risks], axis=2),
        np.broadcast_to(folds, risks.shape),
        Outcomes(y, np.broadcast_to(weights, y.shape).astype(float)),
        np.arange(len(y)) if groups is None else np.asarray(groups),
        **options,
    )


def drawn(n_rows=400, seed=0, signal=1.2, centre=-1.0):
    """Outcomes, and their true log odds."""
    rng = np.random.default_rng(seed)
    log_odds = centre + signal * rng.normal(size=n_rows)
    return (rng.random(n_rows) < expit(log_odds)).astype(np.intp), log_odds


def five_folds(y):
    folds = np.empty(len(y), np.intp)
    folds[np.argsort(y, kind="stable")] = np.arange(len(y)) % 5
    return folds


def validated(name, y, log_odds, n_variables=30, folds=None):
    held_out = held(y, expit(log_odds), five_folds(y) if folds is None else folds)
    return ValidationResult(method_named(name), held_out, [f"x{at}" for at in range(n_variables)], [], 0.0)
