"""SHAP values across the cohort: which variables move a model's risks, and which way."""

from dataclasses import replace

import numpy as np

from engine.cohort.description import Cohort
from engine.explain.predictor import Predictor
from engine.explain.shapley import explain
from engine.recipe.base import Spec

PATIENTS = 120
# Each patient gets every sixth background row, in turn: noisier for one, and unbiased over all.
_THINNING = 6


class Overview(Spec):
    """`rows` are positions in the cohort, and `contributions` is [row, variable], in the model's order."""

    variables: list[int]
    rows: list[int]
    contributions: list[list[float]]

    @property
    def importance(self) -> np.ndarray:
        return np.abs(self.contributions).mean(axis=0)


def overview(predictor: Predictor, cohort: Cohort, seed: int) -> Overview:
    rows = np.random.default_rng(seed).permutation(len(cohort.y))[:PATIENTS]
    contributions = []
    for turn, row in enumerate(cohort.X[rows][:, predictor.inputs]):
        # Mirrored in turn, so that no thinned background is all low risk or all high.
        place = np.arange(len(predictor.background)) % (2 * _THINNING)
        kept = np.minimum(place, 2 * _THINNING - 1 - place) == turn % _THINNING
        weights = predictor.background_weights[kept]
        thinned = replace(
            predictor, background=predictor.background[kept], background_weights=weights / weights.sum()
        )
        contributions.append(explain(thinned, row, effort=0.7).contributions.tolist())
    return Overview(variables=predictor.inputs.tolist(), rows=rows.tolist(), contributions=contributions)
