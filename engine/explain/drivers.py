"""The main drivers of many patients' risks at once, which SHAP would take too long to give."""

import numpy as np
from scipy.special import expit, logit

from engine.explain.predictor import Predictor
from engine.models.training import Floats

# The rows predicted in all, and the variables that are tried however long the list.
_BUDGET, _FEWEST_VARIABLES = 300_000, 15
_MOST_STAND_INS = 8


def quick_contributions(predictor: Predictor, rows: Floats, code: int) -> Floats:
    """[row, variable]: how far the risk moves when that one value is swapped, less the same for the background.

    Where a model adds up its variables' effects in log odds, this ranks them as SHAP does in log odds. For a
    long list, only the most influential variables are tried.
    """

    def log_odds(some: Floats) -> Floats:
        return logit(predictor.probabilities(some)[:, code].clip(1e-6, 1 - 1e-6))

    background, everyone = predictor.background, np.vstack([rows, predictor.background])
    passes = _BUDGET // len(everyone)
    n_variables = min(rows.shape[1], max(_FEWEST_VARIABLES, passes))
    n_values = int(np.clip(passes // max(n_variables, 1), 1, _MOST_STAND_INS))
    stand_ins = np.sort(background, axis=0)[
        ((np.arange(n_values) + 0.5) / n_values * len(background)).astype(int)
    ]
    own, moves = log_odds(everyone), np.zeros(everyone.shape)
    for at in range(n_variables):
        values, counts = np.unique(stand_ins[:, at], return_counts=True)
        swapped = np.tile(everyone, (len(values), 1))
        swapped[:, at] = np.repeat(values, len(everyone))
        moves[:, at] = own - counts @ log_odds(swapped).reshape(len(values), -1) / n_values
    moves = moves[: len(rows)] - predictor.background_weights @ moves[len(rows) :]
    # From log odds to risk, midway between this patient and the average one.
    midway = expit((own[: len(rows)] + predictor.background_weights @ own[len(rows) :]) / 2)
    return moves * (midway * (1 - midway))[:, None]
