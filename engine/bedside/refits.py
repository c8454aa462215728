"""How far a patient's risk could move had the cohort been another sample from the same unit."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy.special import expit, logit, stdtrit

from engine.arrays import Floats
from engine.catalogue.context import FitContext
from engine.catalogue.methods import Method
from engine.cohort.metadata import Cohort
from engine.explain.predictor import Predictor
from engine.models.base import variable_use
from engine.models.training import fit_on
from engine.recipe import Analysis
from engine.validation.tasks import training_for

N_REFITS = 12
_STAND_INS, _FEW_ROWS = 12, 100


def refit(
    method: Method, predictor: Predictor, cohort: Cohort, analysis: Analysis, n_jobs: int = 1
) -> list[Any]:
    """The method again on randomly reweighted patients: Rubin's Bayesian bootstrap.

    Unlike the ordinary bootstrap, it loses no rare class. The variables stay those of the form.
    """
    chosen = variable_use(predictor.model).chosen
    fixed = replace(method, selector=None, only=tuple(np.intersect1d(chosen, predictor.inputs).tolist()))
    training, rng = training_for(method, cohort), np.random.default_rng([analysis.seed, 2])
    fits = []
    for _ in range(N_REFITS):
        weights = training.weights * rng.exponential(size=training.groups.max() + 1)[training.groups]
        model = fixed.build(FitContext(cohort.metadata, analysis, int(rng.integers(2**31))))
        fits.append(delayed(fit_on)(model, replace(training, weights=weights)))
    # Threads share the filters, so one fit that had finished would bring back what another was silencing.
    with warnings.catch_warnings(action="ignore"):
        return Parallel(n_jobs, "threading")(fits)


def risk_range(predictor: Predictor, refits: list[Any], rows: Floats, code: int) -> Floats:
    """[low or high, row], for the risk of one class."""
    return range_of(lambda each, some: each.probabilities(some)[:, code], predictor, refits, rows)


def range_of(
    risks: Callable[[Predictor, Floats], Floats], predictor: Predictor, refits: list[Any], rows: Floats
) -> Floats:
    """[low or high, row, ...]: the displayed risk, plus or minus a 95% spread in log odds.

    The variance is that of the refits plus, as in multiple imputation, that of the values not measured.
    """

    def log_odds(model: Any, some: Floats) -> Floats:
        return logit(risks(replace(predictor, model=model), some).clip(1e-6, 1 - 1e-6))

    variance = np.var([log_odds(model, rows) for model in refits], axis=0, ddof=1)
    if (gaps := np.isnan(rows).any(axis=1)).any():
        step = max(1, len(predictor.background) // _STAND_INS)
        stand_ins, given = predictor.background[step // 2 :: step, None], rows[gaps]
        # A few patients' go in one call, since most of its time is then overhead.
        batches = [stand_ins] if len(given) <= _FEW_ROWS else stand_ins[:, None]
        filled = (np.where(np.isnan(given), each, given).reshape(-1, rows.shape[1]) for each in batches)
        found = np.concatenate([log_odds(predictor.model, each) for each in filled])
        variance[gaps] += found.reshape(len(stand_ins), len(given), *found.shape[1:]).var(axis=0)
    reach = stdtrit(len(refits) - 1, 0.975) * np.sqrt(variance)
    return expit(log_odds(predictor.model, rows) + np.array([-reach, reach]))
