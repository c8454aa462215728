"""SHAP values of the displayed risk, one for each clinical variable."""

import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from engine.arrays import Codes, Floats
from engine.explain.paths import NoShortcutError, Paths, probabilities_along
from engine.explain.predictor import Predictor

# Every coalition is tried up to this many variables, which gives exact Shapley values.
EXACT_UP_TO = 10
_COALITIONS, _COALITIONS_A_VARIABLE = 60, 6
# With fewer, paths are less exact than that budget of coalitions.
_PAIRS_A_PATIENT = 8
_GROUPS = 8
_CELLS_A_BATCH = 500_000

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
    code = predictor.cohort.event if code is None else code
    n_variables = len(row)
    risk = float(predictor.probabilities(row[None])[0, code])
    if n_variables == 0:
        return Explanation(risk, risk, np.empty(0))
    if n_variables > EXACT_UP_TO:
        with suppress(NoShortcutError):
            return Explanation(risk, *_by_permutations(predictor, row, code, effort))
    return Explanation(risk, *_by_coalitions(predictor, row, code, effort))


def _by_permutations(predictor: Predictor, row: Floats, code: int, effort: float) -> tuple[float, Floats]:
    """The baseline, and each variable's mean step along antithetic permutations from each background patient."""
    n_origins, n_variables = predictor.background.shape
    n_pairs = max(1, round(effort * _PAIRS_A_PATIENT))
    switches = _permutations(n_origins, n_pairs, n_variables)
    origins = np.repeat(np.arange(n_origins), 2 * n_pairs)
    # A variable that the model does not read is blank all along, whichever step it is given.
    rows = np.full((n_origins + 1, len(predictor.cohort.variables)), np.nan)
    by_column = np.ones((len(origins), rows.shape[1]), np.intp)
    rows[:, predictor.inputs], by_column[:, predictor.inputs] = (
        np.vstack([predictor.background, row]),
        switches,
    )
    paths = Paths(rows, origins, by_column, n_variables)
    risks = probabilities_along(predictor.model, paths)[:, code].reshape(len(origins), -1)
    weights = predictor.background_weights[origins] / (2 * n_pairs)
    return float(weights @ risks[:, 0]), weights @ np.take_along_axis(np.diff(risks), switches - 1, axis=1)


@lru_cache(maxsize=4)
def _permutations(n_origins: int, n_pairs: int, n_variables: int) -> Codes:
    """Each variable's step, from 1, by [path, variable]. Each origin has random orders, and then their reverses.

    The orders are a Latin hypercube, so that a variable comes early, midway and late about equally often.
    """
    rng, shape = np.random.default_rng(0), (n_origins, n_pairs, n_variables)
    strata = rng.permuted(np.broadcast_to(np.arange(n_pairs)[:, None], shape), axis=1)
    keys = (strata + rng.random(shape)) * rng.choice([-1, 1], shape)
    steps = keys.argsort().argsort() + 1
    return np.hstack([steps, n_variables + 1 - steps]).reshape(-1, n_variables)


def _by_coalitions(predictor: Predictor, row: Floats, code: int, effort: float) -> tuple[float, Floats]:
    """The baseline and Kernel SHAP's values, for any model."""
    import shap

    background, n_variables = predictor.background, len(row)
    exact = n_variables <= EXACT_UP_TO
    # The background is dealt into groups, each with the variables in another order. One draw of coalitions
    # is then a different draw for each group, and their errors partly cancel.
    n_groups = 1 if exact else min(_GROUPS, len(background))
    places = np.random.default_rng(0).random((n_groups, n_variables)).argsort(axis=1)
    group = np.arange(len(background)) % n_groups
    shares = np.eye(n_groups)[group] * predictor.background_weights[:, None]

    def mean_risks(coalitions: Floats) -> Floats:
        """With the patient's values where a coalition has a 1, and each background patient's elsewhere."""
        risks = []
        for batch in np.array_split(coalitions > 0, 1 + len(coalitions) * background.size // _CELLS_A_BATCH):
            mixed = np.where(batch[:, places[group]], row, background).reshape(-1, n_variables)
            risks.append(
                predictor.probabilities(mixed)[:, code].reshape(len(batch), len(background)) @ shares
            )
        return np.concatenate(risks)

    # Handing shap the coalitions' game keeps its regression, and spares it copying the background.
    explainer = shap.KernelExplainer(mean_risks, np.zeros((1, n_variables)))
    budget = 2**n_variables if exact else round(effort * (_COALITIONS + _COALITIONS_A_VARIABLE * n_variables))
    # shap formats its arrays for a debug log that is switched off.
    with _GLOBAL_GENERATOR, np.printoptions(threshold=0, edgeitems=1):
        state = np.random.get_state()  # noqa: NPY002
        np.random.seed(0)  # noqa: NPY002
        try:
            values = explainer.shap_values(np.ones(n_variables), nsamples=budget, l1_reg=False, silent=True)
        finally:
            np.random.set_state(state)  # noqa: NPY002
    contributions = np.take_along_axis(values.reshape(n_variables, n_groups).T, places, axis=1).sum(axis=0)
    return float(np.sum(explainer.expected_value)), contributions
