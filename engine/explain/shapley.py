"""SHAP values of the displayed risk, one for each clinical variable."""

import threading
from dataclasses import dataclass

import numpy as np

from engine.explain.predictor import Predictor
from engine.models.training import Floats

# Every coalition is tried up to this many variables, which gives exact Shapley values.
EXACT_UP_TO = 10
_COALITIONS = 600
_COALITIONS_A_VARIABLE = 4
_ROWS_A_BATCH = 20_000

# shap draws its coalitions from NumPy's global generator, which threads share.
_GLOBAL_GENERATOR = threading.Lock()


@dataclass(frozen=True)
class Explanation:
    """baseline + the sum of contributions = risk."""

    risk: float
    baseline: float
    contributions: Floats


def explain(predictor: Predictor, row: Floats, code: int | None = None, effort: float = 1.0) -> Explanation:
    """The whole calibrated pipeline's probability of one class (by default the event), explained."""
    import shap

    code = predictor.cohort.event if code is None else code
    background, n_variables = predictor.background, len(row)

    def mean_risk(coalitions: Floats) -> Floats:
        """With the patient's values where a coalition has a 1, and each background patient's elsewhere."""
        risks = []
        for batch in np.array_split(coalitions, 1 + len(coalitions) * len(background) // _ROWS_A_BATCH):
            mixed = np.where(batch[:, None, :] > 0, row, background).reshape(-1, n_variables)
            risks.append(
                predictor.probabilities(mixed)[:, code].reshape(len(batch), -1) @ predictor.background_weights
            )
        return np.concatenate(risks)

    risk = float(predictor.probabilities(row[None])[0, code])
    if n_variables == 0:
        return Explanation(risk, risk, np.empty(0))
    # Handing shap the coalitions' game keeps its regression, and spares it copying the background.
    explainer = shap.KernelExplainer(mean_risk, np.zeros((1, n_variables)))
    budget = (
        2**n_variables
        if n_variables <= EXACT_UP_TO
        else int(effort * _COALITIONS) + _COALITIONS_A_VARIABLE * n_variables
    )
    with _GLOBAL_GENERATOR:
        state = np.random.get_state()  # noqa: NPY002
        np.random.seed(0)  # noqa: NPY002
        try:
            values = explainer.shap_values(np.ones(n_variables), nsamples=budget, l1_reg=False, silent=True)
        finally:
            np.random.set_state(state)  # noqa: NPY002
    return Explanation(risk, float(explainer.expected_value), values)
