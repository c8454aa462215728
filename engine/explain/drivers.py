"""The main drivers of many patients' risks at once, which SHAP would take too long to give."""

import numpy as np

from engine.explain.predictor import Predictor
from engine.models.training import Floats

_MOST_VARIABLES = 15
# The rows predicted for each variable. A short list is compared with every background patient.
_BUDGET = 20_000


def quick_contributions(predictor: Predictor, rows: Floats, code: int) -> Floats:
    """[row, variable]: the risk, less the risk with that one value swapped for other patients' values.

    For a model that adds up its variables' effects, these are the SHAP values. Only the most influential
    variables are tried.
    """
    n_values = int(np.clip(_BUDGET // max(len(rows), 1), 1, len(predictor.background)))
    spaced = ((np.arange(n_values) + 0.5) / n_values * len(predictor.background)).astype(int)
    # NaN sorts last, so a single stand-in is the median, or "not measured" if most patients' is.
    stand_ins = np.sort(predictor.background, axis=0)[spaced]
    risks, contributions = predictor.probabilities(rows)[:, code], np.zeros(rows.shape)
    for at in range(min(rows.shape[1], _MOST_VARIABLES)):
        values, counts = np.unique(stand_ins[:, at], return_counts=True)
        swapped = np.tile(rows, (len(values), 1))
        swapped[:, at] = np.repeat(values, len(rows))
        others = predictor.probabilities(swapped)[:, code].reshape(len(values), -1)
        contributions[:, at] = risks - counts @ others / n_values
    return contributions
