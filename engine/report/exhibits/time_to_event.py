"""Exhibits of a validated model whose outcome has a follow-up time."""

import numpy as np
import pandas as pd

from engine.errors import InputError
from engine.exhibit import Exhibit
from engine.report.evidence import Evidence
from engine.report.exhibits.incidence import curve_exhibits
from engine.report.exhibits.ratios import regression_exhibits
from engine.review.endpoint import Endpoint, cohort_endpoint
from engine.review.group_curves import group_curves
from engine.review.ratios import ratios_of
from engine.validation.comparison import ValidationResult

RISK_GROUPS = ("Lowest third", "Middle third", "Highest third")
_MOST_VARIABLES = 8
_EVENTS_A_VARIABLE = 10


def survival(evidence: Evidence, model: ValidationResult) -> list[Exhibit]:
    """Curves by thirds of held-out risk in the first repeat, and a Cox model of the main variables."""
    outcome = evidence.recipe.outcome
    if outcome is None or outcome.horizon_time is None:
        return []
    endpoint, held_out = cohort_endpoint(evidence.cohort, outcome), model.held_out
    tested, risks = endpoint.take(held_out.folds[0] >= 0).first_rows(), held_out.probabilities[0, :, 1]
    thirds = np.searchsorted(np.quantile(risks[tested.rows], [1 / 3, 2 / 3]), risks)
    curves = group_curves(tested, pd.Categorical.from_codes(thirds, RISK_GROUPS), outcome.horizon_time)
    scale = curves.scale
    earlier = [time for time in scale.landmarks if scale.spell(time) != scale.spell(scale.end)]
    return [
        *curve_exhibits(curves, "held-out risk", (*earlier[-3:], scale.end), evidence.smallest),
        *_hazards(evidence, model, endpoint.until(outcome.horizon_time)),
    ]


def _hazards(evidence: Evidence, model: ValidationResult, endpoint: Endpoint) -> list[Exhibit]:
    metadata = evidence.metadata
    most = min(_MOST_VARIABLES, max(2, metadata.events // _EVENTS_A_VARIABLE))
    chosen = [metadata.names.index(name) for name in model.variables[:most]]
    try:
        found = ratios_of(endpoint, [metadata.variables[at] for at in chosen], evidence.cohort.X[:, chosen])
    except InputError as error:
        return [Exhibit("Hazard ratios", "No Cox model can be fitted.", [{"Why": str(error)}])]
    caveat = (
        "These are the model's main variables, up to the horizon. They were chosen on these same patients, so the "
        "ratios describe and do not validate."
    )
    return regression_exhibits(found, evidence.smallest, caveat)
