"""SHAP values across the cohort: which variables move a model's risks, and which way."""

from dataclasses import replace

import numpy as np

from engine.cohort.metadata import Cohort
from engine.explain.predictor import Predictor
from engine.explain.shapley import explain
from engine.recipe.base import Spec

PATIENTS = 120
# Each patient gets every sixth background row, in turn: noisier for one, and unbiased over all.
_THINNING = 6


class Overview(Spec):
    """`rows` are positions in the cohort, and `contributions` is [row, variable], in the model's order.

    They explain the event's risk. With more than two classes, `others` holds the rest's, by class code.
    """

    variables: list[int]
    rows: list[int]
    contributions: list[list[float]]
    others: dict[int, list[list[float]]] = {}

    def of_class(self, code: int, event: int) -> Overview | None:
        """None if that class was not worked out, as in a study stored in format 1."""
        if code == event:
            return self
        return self.changed(contributions=self.others[code], others={}) if code in self.others else None

    @property
    def importance(self) -> np.ndarray:
        return np.abs(self.contributions).mean(axis=0)


def overview(predictor: Predictor, cohort: Cohort, seed: int) -> Overview:
    rows = np.random.default_rng(seed).permutation(len(cohort.y))[:PATIENTS]
    metadata = cohort.metadata
    codes = range(len(metadata.classes)) if len(metadata.classes) > 2 else [metadata.event]
    by_class: dict[int, list[list[float]]] = {code: [] for code in codes}
    for turn, row in enumerate(cohort.X[rows][:, predictor.inputs]):
        # Mirrored in turn, so that no thinned background is all low risk or all high.
        place = np.arange(len(predictor.background)) % (2 * _THINNING)
        kept = np.minimum(place, 2 * _THINNING - 1 - place) == turn % _THINNING
        weights = predictor.background_weights[kept]
        thinned = replace(
            predictor, background=predictor.background[kept], background_weights=weights / weights.sum()
        )
        for code, contributions in by_class.items():
            contributions.append(explain(thinned, row, code, effort=0.7).contributions.tolist())
    events = by_class.pop(metadata.event)
    return Overview(
        variables=predictor.inputs.tolist(), rows=rows.tolist(), contributions=events, others=by_class
    )
