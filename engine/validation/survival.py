"""Time to the event: Kaplan-Meier curves by predicted risk, and a Cox model of a few variables."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from engine.arrays import Codes, Floats, Mask
from engine.cohort.metadata import Cohort
from engine.cohort.outcomes.observed import EVENT
from engine.models.encoding import Encoder
from engine.validation.estimates import HeldOut, Interval

RISK_GROUPS = ("Lowest third", "Middle third", "Highest third")
# statsmodels' Cox model holds rows x event times in memory, so a larger cohort is sampled.
MAX_COX_PATIENTS = 5_000
_STEPS = 20
# The times that are labelled: fifths, which are whole for 30 days, a year and five years.
MARKED = slice(None, None, 4)
# A rarer category's hazard ratio would be noise, and would describe single patients.
_LEAST_A_LEVEL = 5


@dataclass(frozen=True)
class FollowUp:
    """One row for each patient, followed up to the horizon. A competing event ends follow-up."""

    rows: Codes
    time: Floats
    event: Mask


def follow_up(cohort: Cohort, horizon: float, among: Mask) -> FollowUp:
    if cohort.time is None or cohort.outcomes.cause is None:
        raise ValueError("The outcome has no follow-up time.")
    rows = np.flatnonzero(among)[np.unique(cohort.groups[among], return_index=True)[1]]
    time = cohort.time[rows]
    return FollowUp(
        rows, np.minimum(time, horizon), (cohort.outcomes.cause[rows] == EVENT) & (time <= horizon)
    )


@dataclass(frozen=True)
class SurvivalCurves:
    """By group: the [value, low, high] event-free share at each of `times`, and the patients at risk."""

    times: Floats
    event_free: dict[str, Floats]
    at_risk: dict[str, Codes]
    log_rank_p: float | None


def survival_by_risk(held_out: HeldOut, cohort: Cohort, horizon: float) -> SurvivalCurves:
    """Thirds of held-out risk in the first repeat. The curves are read off a grid, never at a patient's own time."""
    from statsmodels.duration.survfunc import SurvfuncRight, survdiff

    seen = follow_up(cohort, horizon, held_out.folds[0] >= 0)
    risks = held_out.probabilities[0, seen.rows, cohort.metadata.event]
    group = np.searchsorted(np.quantile(risks, [1 / 3, 2 / 3]), risks)
    times, event_free, at_risk = np.linspace(0, horizon, _STEPS + 1), {}, {}
    for code in np.unique(group):
        time, event = seen.time[group == code], seen.event[group == code]
        value, error = np.ones(len(times)), np.zeros(len(times))
        if event.any():
            curve = SurvfuncRight(time, event)
            step = np.searchsorted(curve.surv_times, times, "right")
            value, error = np.r_[1, curve.surv_prob][step], np.r_[0, np.nan_to_num(curve.surv_prob_se)][step]
        event_free[RISK_GROUPS[code]] = np.clip([value, value - 1.96 * error, value + 1.96 * error], 0, 1)
        at_risk[RISK_GROUPS[code]] = (time[:, None] >= times).sum(axis=0)
    p = survdiff(seen.time, seen.event, group)[1] if len(event_free) > 1 and seen.event.any() else None
    return SurvivalCurves(times, event_free, at_risk, p)


@dataclass(frozen=True)
class Cox:
    """`proportional_p` tests each term's hazard ratio for being constant in time; small means that it is not."""

    terms: list[str]
    hazard_ratios: list[Interval]
    p: list[float]
    proportional_p: list[float]
    unusable: list[str]
    patients: int
    events: int
    concordance: float
    likelihood_ratio_p: float
    wald_p: float


def cox(cohort: Cohort, horizon: float, variables: list[int]) -> Cox | list[str]:
    """Efron's method, with gaps filled by the mean or mode. If no term is usable, gives the reasons."""
    from statsmodels.duration.hazard_regression import PHReg

    sampled = np.random.default_rng(0).permutation(cohort.groups.max() + 1)[cohort.groups] < MAX_COX_PATIENTS
    seen = follow_up(cohort, horizon, sampled)
    if not seen.event.any():
        return ["None of the patients had the event."]
    terms, X, unusable = _terms(cohort, seen, variables)
    if not terms:
        return unusable
    model = PHReg(seen.time, X, seen.event, ties="efron")
    with warnings.catch_warnings(action="ignore"):
        # From zero, Newton's full steps overshoot on a skewed variable such as bilirubin.
        fit = model.fit(start_params=model.fit(method="bfgs").params)
    beta, covariance = fit.params, fit.cov_params()
    if not np.isfinite(covariance).all():
        return [
            *unusable,
            "Together, these variables separate the outcomes too well for hazard ratios to exist.",
        ]
    with np.errstate(over="ignore"):
        ratios = [
            Interval(*np.exp([value, *ends]).tolist())
            for value, ends in zip(beta, fit.conf_int(), strict=True)
        ]
    return Cox(
        terms,
        ratios,
        fit.pvalues.tolist(),
        proportional_hazards_p(seen, X, beta).tolist(),
        unusable,
        len(X),
        int(seen.event.sum()),
        concordance(seen, X @ beta),
        float(special.chdtrc(len(beta), 2 * (model.loglike(beta) - model.loglike(0 * beta)))),
        float(special.chdtrc(len(beta), beta @ np.linalg.solve(covariance, beta))),
    )


def _terms(cohort: Cohort, seen: FollowUp, variables: list[int]) -> tuple[list[str], Floats, list[str]]:
    """Numbers for each standard deviation, and categories against their commonest level."""
    names, columns, unusable = [], [np.ones(len(seen.rows))], []
    for at in variables:
        variable, values = cohort.metadata.variables[at], cohort.X[seen.rows, at : at + 1]
        coded = variable.kind == "category" or variable.two_valued
        filled = np.where(np.isnan(values), Encoder([0] if coded else []).fit(values).fill_, values)[:, 0]
        if np.ptp(filled) < 1e-12:
            unusable.append(f"{variable.label} has only one value here.")
            continue
        step = float(f"{np.nanstd(values):.2g}")
        candidates = (
            {f"{variable.label}, per {variable.spell(step)}": (filled - filled.mean()) / step}
            if not coded
            else {}
        )
        if coded:
            levels, counts = np.unique(filled, return_counts=True)
            usual = levels[counts.argmax()]
            if counts.min() < _LEAST_A_LEVEL:
                unusable.append(
                    f"{variable.label}: values held by under {_LEAST_A_LEVEL} patients join the commonest."
                )
            against = f"against {variable.spell(usual)}"
            candidates = {
                f"{variable.label}: {variable.spell(level)} {against}": filled == level
                for level in levels[counts >= _LEAST_A_LEVEL]
                if level != usual
            }
        for name, column in candidates.items():
            if np.ptp(column[seen.event].astype(float)) == 0:
                unusable.append(
                    f"{name}: {'every' if column[seen.event].all() else 'no'} patient with the event has it."
                )
            elif np.linalg.matrix_rank(np.column_stack([*columns, column])) <= len(columns):
                unusable.append(f"{name} only repeats the terms before it.")
            else:
                names.append(name)
                columns.append(column)
    return names, np.column_stack(columns)[:, 1:], unusable


def concordance(seen: FollowUp, hazard: Floats) -> float:
    """Harrell's: the share of comparable pairs in which the earlier event had the higher hazard."""
    time, own = seen.time[seen.event, None], hazard[seen.event, None]
    comparable = (seen.time > time) | ((seen.time == time) & ~seen.event)
    return float(
        ((comparable & (own > hazard)).sum() + (comparable & (own == hazard)).sum() / 2) / comparable.sum()
    )


def proportional_hazards_p(seen: FollowUp, X: Floats, beta: Floats) -> Floats:
    """Grambsch and Therneau's score test of each term: does its effect drift with the rank of time?"""
    order = np.argsort(-seen.time, kind="stable")
    hazard, ordered = np.exp(X @ beta)[order], X[order]
    last_at_risk = np.searchsorted(-seen.time[order], -seen.time[seen.event], "right") - 1
    at_risk = hazard.cumsum()[last_at_risk]
    means = (hazard[:, None] * ordered).cumsum(axis=0)[last_at_risk] / at_risk[:, None]
    squares = np.einsum("n,ni,nj->nij", hazard, ordered, ordered).cumsum(axis=0)[last_at_risk]
    variances = squares / at_risk[:, None, None] - np.einsum("ni,nj->nij", means, means)
    ranks = stats.rankdata(seen.time[seen.event])
    ranks -= ranks.mean()
    plain, mixed, timed = (np.tensordot(ranks**power, variances, 1) for power in range(3))
    spread = np.diag(timed - mixed @ np.linalg.pinv(plain) @ mixed)
    return special.chdtrc(1, (ranks @ (X[seen.event] - means)) ** 2 / np.maximum(spread, 1e-12))
