"""Splits as data: for each repeat, the fold in which each row is held out."""

import numpy as np

from engine.arrays import Codes
from engine.cohort.metadata import Cohort, count_patients
from engine.models.training import assign_folds
from engine.recipe import Analysis

_SMALL_COHORT = 1_000


def make_splits(cohort: Cohort, analysis: Analysis) -> Codes:
    """[repeat, row] fold numbers: stratified, with each patient in one fold."""
    if cohort.folds is not None:
        return cohort.folds[None]
    known = cohort.known
    n_classes = len(cohort.metadata.classes)
    smallest = min(count_patients(cohort.groups[known & (cohort.y == code)]) for code in range(n_classes))
    n_folds = min(analysis.validation.folds, smallest)
    # Rows of unknown outcome are a stratum of their own.
    strata = np.where(known, cohort.y, n_classes)
    seeds = np.random.SeedSequence(analysis.seed).generate_state(n_repeats(len(known), analysis))
    return np.array([assign_folds(strata, cohort.groups, n_folds, int(seed)) for seed in seeds])


def n_repeats(n_rows: int, analysis: Analysis) -> int:
    """The luck of one split matters in a small cohort, which is also cheap to repeat."""
    usual = {"quick": (2, 1), "full": (5, 2)}[analysis.preset]
    return analysis.validation.repeats or usual[n_rows >= _SMALL_COHORT]
