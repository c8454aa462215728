"""A caution where a model that validated as well gives a patient quite another risk."""

from collections.abc import Sequence

import numpy as np

from engine.arrays import Floats
from engine.bedside.assessment import Assessment
from engine.bedside.wording import in_hundred
from engine.explain.predictor import Predictor

# Two risks disagree if they are this far apart, or if one is double the other and they are the second far apart.
_APART, _APART_IF_DOUBLE = 0.10, 0.03


def disagree(first: Floats, second: Floats) -> Floats:
    """The gap between two risks where it would matter, and otherwise 0."""
    gap = abs(first - second)
    return np.where(gap >= np.clip(np.minimum(first, second), _APART_IF_DOUBLE, _APART), gap, 0)


def warn_of_disagreement(
    assessed: Assessment, predictor: Predictor, rivals: Sequence[tuple[str, Predictor]]
) -> None:
    """Names, for each patient, the rival that is furthest off. Each is labelled, and needs no other inputs."""
    given, metadata = np.flatnonzero(~assessed.refused), predictor.cohort
    if not rivals or not len(given):
        return
    X = np.full((len(given), len(metadata.variables)), np.nan)
    X[:, predictor.inputs] = assessed.rows[given]
    theirs = np.array([rival.probabilities(X[:, rival.inputs])[:, metadata.event] for _, rival in rivals])
    gaps = disagree(theirs, assessed.probabilities[given, metadata.event])
    of = f' for "{metadata.classes[metadata.event]}"' if len(metadata.classes) > 2 else ""
    for at in np.flatnonzero(gaps.any(axis=0)):
        furthest = int(gaps[:, at].argmax())
        assessed.warnings[given[at]].append(
            f"The models disagree about this patient: {rivals[furthest][0]}, which validated as well, gives "
            f"{in_hundred(theirs[furthest, at])}{of}."
        )
