"""A fitted model with what it needs to take a new patient's values and explain its answer."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import softmax

from engine.arrays import Codes, Floats, Mask
from engine.cohort.metadata import Cohort, CohortMetadata, Variable
from engine.models.base import variable_use

BACKGROUND_ROWS = 48
_SAMPLED_ROWS = 2_000
_IMPORTANCE_ROWS, _VARIABLES_A_BATCH = 150, 32
# Whatever the cohort's gaps, a patient with this share of the model's inputs is complete enough.
_AMPLE_COVERAGE = 0.5


@dataclass(frozen=True)
class Predictor:
    """Rows have a column for each of the model's `inputs`, which are listed most influential first.

    `background` holds real patients' rows, so a saved predictor is patient data.
    """

    cohort: CohortMetadata
    model: Any
    inputs: Codes
    importance: Floats
    background: Floats
    background_weights: Floats
    least_coverage: float

    @cached_property
    def variables(self) -> list[Variable]:
        return [self.cohort.variables[at] for at in self.inputs]

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    def probabilities(self, rows: Floats) -> Floats:
        return self.model.predict_proba(self._widened(rows))

    def incidence(self, rows: Floats, times: ArrayLike) -> Floats:
        """[row, time, cause], from a model with a curve."""
        return self.model.predict_cumulative_incidence(self._widened(rows), times)

    def _widened(self, rows: Floats) -> Floats:
        X = np.full((len(rows), len(self.cohort.variables)), np.nan)
        X[:, self.inputs] = rows
        return X

    @cached_property
    def informative_missingness(self) -> Mask:
        """The inputs whose being blank is itself a predictor."""
        return np.isin(self.inputs, variable_use(self.model).informative_missingness)

    def coverage(self, rows: Floats) -> Floats:
        """The share of each row's inputs that was measured, weighted by their influence."""
        return 1 - np.isnan(rows) @ self.importance


def make_predictor(model: Any, inputs: list[int], cohort: Cohort, seed: int) -> Predictor:
    rng = np.random.default_rng(seed)
    rows = rng.permutation(np.flatnonzero(cohort.known))[:_SAMPLED_ROWS]
    X, event = cohort.X[rows], cohort.metadata.event

    # Evenly spaced by risk, so that the background's mean risk is close to the cohort's.
    by_risk = np.argsort(model.predict_proba(X)[:, event], kind="stable")
    reached = cohort.weights[rows][by_risk].cumsum()
    marks = (np.arange(BACKGROUND_ROWS) + 0.5) / BACKGROUND_ROWS * reached[-1]
    background = X[by_risk[np.searchsorted(reached, marks)]]
    weights = weights_for_mean(model.predict_proba(background)[:, event], cohort.metadata.event_rate)

    # Influence: how far the probabilities move when a variable is swapped for another patient's.
    few = X[:_IMPORTANCE_ROWS]
    before, influence = model.predict_proba(few), np.empty(len(inputs))
    for start in range(0, len(inputs), _VARIABLES_A_BATCH):
        batch = slice(start, start + _VARIABLES_A_BATCH)
        swapped = np.tile(few, (len(inputs[batch]), 1, 1))
        for at, variable in enumerate(inputs[batch]):
            swapped[at, :, variable] = np.roll(few[:, variable], 1)
        moved = model.predict_proba(swapped.reshape(-1, X.shape[1])).reshape(-1, *before.shape)
        influence[batch] = np.abs(moved - before).sum(axis=2).mean(axis=1) + 1e-9
    order = np.argsort(-influence, kind="stable")
    ranked, importance = np.array(inputs, np.intp)[order], influence[order] / influence.sum()
    coverage = 1 - np.isnan(X[:, ranked]) @ importance
    least = min(_AMPLE_COVERAGE, float(np.quantile(coverage, 0.05)))
    return Predictor(cohort.metadata, model, ranked, importance, background[:, ranked], weights, least)


def weights_for_mean(risks: Floats, mean: float) -> Floats:
    """Near-equal weights under which an explanation starts from the cohort's own event rate."""
    spread = (risks - risks.mean()) / max(risks.std(), 1e-12)

    def gap(tilt: float) -> float:
        return float(softmax(tilt * spread) @ risks - mean)

    return softmax((brentq(gap, -1, 1) if gap(-1) * gap(1) < 0 else 0.0) * spread)
