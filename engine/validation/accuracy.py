"""The Brier score, and sensitivity, specificity and predictive values at a threshold."""

from dataclasses import replace

import numpy as np

from engine.arrays import Mask
from engine.cohort.metadata import count_patients
from engine.validation.estimates import Estimate, HeldOut, Interval, mean_of


def brier_score(held_out: HeldOut, code: int) -> Estimate:
    return mean_of(held_out, (held_out.probabilities[..., code] - (held_out.y == code)) ** 2)


def accuracy_at(held_out: HeldOut, code: int, threshold: float) -> dict[str, Interval | None]:
    """Each measure by its name, when risks at or above the threshold are flagged. None if it is of nobody."""
    flagged = held_out.probabilities[..., code] >= threshold
    event = np.broadcast_to(held_out.y == code, flagged.shape)
    return {
        "Sensitivity": _share(held_out, flagged, event),
        "Specificity": _share(held_out, ~flagged, ~event),
        "Positive predictive value": _share(held_out, event, flagged),
        "Negative predictive value": _share(held_out, ~event, ~flagged),
    }


def _share(held_out: HeldOut, these: Mask, among: Mask) -> Interval | None:
    """A ratio of two weighted means, with its influences by the delta method."""
    part, whole = mean_of(held_out, these & among), mean_of(held_out, among)
    if whole.value == 0:
        return None
    value = min(part.value / whole.value, 1.0)
    patients = np.mean([count_patients(held_out.groups[rows]) for rows in among & held_out.scored])
    influence = (part.influence - value * whole.influence) / whole.value
    return replace(
        part, value=value, influence=influence, patients=max(round(patients), 1)
    ).proportion_interval()
