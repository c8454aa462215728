"""Crude and adjusted odds or hazard ratios, with multiple imputation beside the complete cases."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from engine.arrays import Floats, Mask
from engine.cohort.metadata import Variable
from engine.cohort.outcomes.observed import EVENT
from engine.errors import InputError
from engine.review.endpoint import Endpoint
from engine.review.terms import Term, terms_of
from engine.statistics.collinearity import aliased, variance_inflation
from engine.statistics.concordance import harrell_concordance
from engine.statistics.cox import RiskSets
from engine.statistics.imputation import impute, rubins_rules
from engine.statistics.incidence import cumulative_hazard
from engine.statistics.logistic import fit_logistic, logistic_score_residuals
from engine.statistics.regression import Fit, cluster_robust
from engine.text import counted, listed

MOST_TERMS = 100
_EVENTS_A_TERM = 5
_INFLATED = 10
# The sandwich estimate is too small with fewer clusters than about this.
_FEW_CLUSTERS = 40


class Ratio(NamedTuple):
    value: float
    low: float
    high: float
    p: float


class Tally(NamedTuple):
    """Those with a level; for a number, all with a value."""

    patients: int
    rows: int
    events: int


@dataclass(frozen=True)
class TermRatios:
    """One term's ratios, each None where there is no finite estimate.

    `proportional_p` tests the whole variable.
    """

    term: Term
    own: Tally
    reference: Tally
    crude: Ratio | None
    adjusted: Ratio | None
    complete_case: Ratio | None
    proportional_p: float | None


@dataclass(frozen=True)
class Ratios:
    """`imputations` is 0 if no value was missing. `cautions` name whatever should temper the reading."""

    endpoint: Endpoint
    terms: list[TermRatios]
    complete_rows: int
    imputations: int
    clustered: bool
    concordance: float | None
    cautions: list[str]

    @property
    def measure(self) -> str:
        return "Odds ratio" if self.endpoint.time is None else "Hazard ratio"


@dataclass(frozen=True)
class _Estimate:
    """One fit. Coefficients are NaN for terms that were not `used`, or that are `unbounded`."""

    coefficients: Floats
    variances: Floats
    used: Mask
    unbounded: Mask
    fit: Fit


class _Regression:
    """The logistic or Cox regression of one endpoint, with robust errors if patients have several rows."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.event = endpoint.event
        self.risk_sets = None if endpoint.time is None else RiskSets(endpoint.time, self.event)
        self.patients = pd.factorize(endpoint.patients)[0]
        self.clustered = bool(self.patients.max() + 1 < len(self.patients))

    def estimate(self, X: Floats, near: _Estimate | None = None) -> _Estimate:
        """Starting `near` a like estimate saves steps."""
        used = ~aliased(X)
        X, size = X if used.all() else X[:, used], np.count_nonzero(used)
        start = (
            near.fit.coefficients if near and (near.used == used).all() and not near.unbounded.any() else None
        )
        if self.risk_sets:
            fit = self.risk_sets.fit(X, start=start)
        else:
            X = np.c_[X, np.ones(len(X))]
            fit = fit_logistic(X, self.event, start=start)
        covariance = fit.covariance
        if self.clustered and size:
            eta = X @ fit.coefficients
            scores = (
                self.risk_sets.score_residuals(X, eta)
                if self.risk_sets
                else logistic_score_residuals(X, self.event, eta)
            )
            covariance = cluster_robust(fit, scores, self.patients)
        # With no information, as when a level left follow-up before the first event, no step is taken either.
        spread = np.diag(fit.covariance) * np.ptp(X, axis=0) ** 2
        lost = fit.unbounded(X) | (not fit.converged) | ~((spread > 0) & (spread < 1e12))
        unbounded, found = np.zeros(len(used), bool), np.full((2, len(used)), np.nan)
        unbounded[used] = lost[:size]
        found[:, used] = np.where(lost, np.nan, [fit.coefficients, np.diag(covariance)])[:, :size]
        return _Estimate(found[0], found[1], used, unbounded, fit)


def ratios_of(
    endpoint: Endpoint,
    variables: Sequence[Variable],
    values: Floats,
    references: Mapping[str, str] = {},
    per: Mapping[str, float] = {},
) -> Ratios:
    """`values` has a column for each variable, and covers the whole table. `references` and `per` go by name."""
    endpoint = endpoint.without_echoes()
    if not _has_contrast(endpoint):
        who = "Every patient" if endpoint.event.any() else "No patient"
        raise InputError(f"{who} here had the event, so there are no ratios.")
    terms, X, blocks, cautions = _design(variables, values[endpoint.rows], references, per)
    regression = _Regression(endpoint)
    tallies = _tallies(terms, X, blocks, regression)
    crude = [
        ratio
        for block in blocks
        for ratio in _where_complete(endpoint, X[:, block], [list(range(len(block)))])
    ]

    complete = ~np.isnan(X).any(axis=1)
    repeats = _repeating(X[complete], blocks)
    cautions += [
        f"{terms[block[0]].variable.label} only repeats the variables before it, so it is not adjusted for."
        for block in repeats
    ]
    modelled = [at for block in blocks if block not in repeats for at in block]
    blocks = [[modelled.index(at) for at in block] for block in blocks if block not in repeats]
    design = np.ascontiguousarray(X[:, modelled])
    complete = ~np.isnan(design).any(axis=1)
    count = 0 if complete.all() else imputation_count(len(design))
    completed = (
        impute(design, blocks, _outcome_columns(endpoint), regression.patients, count) if count else [design]
    )
    filled, estimates = _estimates(regression, completed)
    adjusted = _pooled(estimates)
    complete_case = _where_complete(endpoint, design, blocks) if count else adjusted
    drifts = _drifts(regression, filled, blocks, estimates[0])
    cautions += _cautions([terms[at] for at in modelled], blocks, filled, estimates, drifts, regression)

    found = {at: fitted for at, *fitted in zip(modelled, adjusted, complete_case, drifts, strict=True)}
    rows = [
        TermRatios(term, *tallies[at], crude[at], *found.get(at, (None, None, None)))
        for at, term in enumerate(terms)
    ]
    first = estimates[0]
    eta = filled[:, first.used] @ first.fit.coefficients[: first.used.sum()]
    concordance = np.nan if endpoint.time is None else harrell_concordance(endpoint.time, endpoint.event, eta)
    return Ratios(
        endpoint,
        rows,
        int(complete.sum()),
        count,
        regression.clustered,
        None if np.isnan(concordance) else concordance,
        cautions,
    )


def imputation_count(n_rows: int) -> int:
    """As many as a click can wait for. Rubin's rules widen the intervals for having few."""
    return int(np.clip(100_000 // n_rows, 10, 40))


def _has_contrast(endpoint: Endpoint) -> bool:
    return bool(endpoint.event.any() and (endpoint.time is not None or not endpoint.event.all()))


def _design(
    variables: Sequence[Variable], values: Floats, references: Mapping[str, str], per: Mapping[str, float]
) -> tuple[list[Term], Floats, list[list[int]], list[str]]:
    """The terms and their columns, each variable's block of columns, and why any variable has none."""
    terms: list[Term] = []
    columns, blocks, unusable = [], [], []
    for variable, column in zip(variables, values.T, strict=True):
        chosen = references.get(variable.name), per.get(variable.name)
        try:
            own, design = terms_of(variable, column, *chosen)
        except InputError as error:
            if any(chosen):
                raise
            unusable.append(str(error))
            continue
        blocks.append(list(range(len(terms), len(terms) + len(own))))
        terms += own
        columns.append(design)
    if not terms:
        raise InputError(" ".join(unusable) or "Choose a variable.")
    if len(terms) > MOST_TERMS:
        raise InputError(
            f"These variables need {len(terms):,} ratios, and the most is {MOST_TERMS}. Choose fewer."
        )
    return terms, np.hstack(columns), blocks, unusable


def _repeating(complete: Floats, blocks: list[list[int]]) -> list[list[int]]:
    """Variables that earlier ones determine. Imputing them apart would blur the copy into a false variable."""
    if len(complete) < 2 * complete.shape[1] + 2:
        return []
    copies = aliased(complete) & (np.ptp(complete, axis=0) > 0)
    return [block for block in blocks if copies[block].all()]


def _outcome_columns(endpoint: Endpoint) -> Floats:
    """White and Royston's: whether each kind of event happened, and its cumulative hazard by the row's time."""
    if endpoint.time is None:
        return endpoint.event[:, None].astype(float)
    kinds = [kind for kind in (endpoint.event, endpoint.cause > EVENT) if kind.any()]
    return np.column_stack([*kinds, *(cumulative_hazard(endpoint.time, kind) for kind in kinds)])


def _estimates(regression: _Regression, completed: Iterable[Floats]) -> tuple[Floats, list[_Estimate]]:
    """The first completed design, on which the model is checked, and an estimate from each."""
    designs = iter(completed)
    first = regression.estimate(filled := next(designs))
    return filled, [first, *(regression.estimate(design, first) for design in designs)]


def _where_complete(endpoint: Endpoint, X: Floats, blocks: list[list[int]]) -> list[Ratio | None]:
    complete = ~np.isnan(X).any(axis=1)
    endpoint, X = endpoint.take(complete), X[complete]
    if not _has_contrast(endpoint):
        return [None] * X.shape[1]
    ratios = _pooled([_Regression(endpoint).estimate(X)])
    # If these rows lack the reference level, the ratios would be against some other.
    unanchored = {at for block in blocks if len(block) > 1 and X[:, block].any(axis=1).all() for at in block}
    return [None if at in unanchored else ratio for at, ratio in enumerate(ratios)]


def _pooled(estimates: list[_Estimate]) -> list[Ratio | None]:
    pooled = rubins_rules(
        np.array([each.coefficients for each in estimates]), np.array([each.variances for each in estimates])
    )
    with np.errstate(all="ignore"):
        table = np.array([*np.exp([pooled.values, *pooled.limits]), pooled.p]).T
    return [Ratio(*row.tolist()) if np.isfinite(row).all() and row[1] > 0 else None for row in table]


def _drifts(
    regression: _Regression, X: Floats, blocks: list[list[int]], first: _Estimate
) -> list[float | None]:
    """For each term, the p-value of proportional hazards for its variable."""
    drifts: list[float | None] = [None] * X.shape[1]
    tested = [own for block in blocks if (own := [at for at in block if np.isfinite(first.coefficients[at])])]
    if regression.risk_sets and tested:
        place = first.used.cumsum() - 1
        found = regression.risk_sets.proportional_hazards_p(
            X[:, first.used], first.fit, [place[block].tolist() for block in tested]
        )
        for block, p in zip(tested, found.tolist(), strict=True):
            for at in block:
                drifts[at] = p
    return drifts


def _tallies(
    terms: list[Term], X: Floats, blocks: list[list[int]], regression: _Regression
) -> list[tuple[Tally, Tally]]:
    """For each term, its own rows and its reference's."""

    def tally(rows: Mask) -> Tally:
        patients = np.count_nonzero(np.bincount(regression.patients[rows]))
        return Tally(int(patients), int(rows.sum()), int((rows & regression.event).sum()))

    found = []
    for block in blocks:
        if terms[block[0]].level is None:
            found.append((recorded := tally(~np.isnan(X[:, block[0]])), recorded))
        else:
            reference = tally(X[:, block].sum(axis=1) == 0)
            found += [(tally(X[:, at] == 1), reference) for at in block]
    return found


def _cautions(
    terms: list[Term],
    blocks: list[list[int]],
    X: Floats,
    estimates: list[_Estimate],
    drifts: list[float | None],
    regression: _Regression,
) -> list[str]:
    def named(flags: Iterable[object]) -> str:
        labels = (term.variable.label for term, flag in zip(terms, flags, strict=True) if flag)
        return listed(dict.fromkeys(labels), 4)

    used, cautions = estimates[0].used, []
    if names := named(np.any([each.unbounded for each in estimates], axis=0)):
        cautions.append(
            f"Separation: nobody or everybody had the event in a group defined by {names}, alone or with "
            "other variables. Such a group's ratio has no estimate; the others still hold."
        )
    if names := named(~used):
        cautions.append(
            f"Collinearity: part of {names} only repeats the variables before it, so that part has no ratio and "
            "theirs include it."
        )
    inflation = np.zeros(len(terms))
    place, kept = used.cumsum() - 1, [own for block in blocks if (own := [at for at in block if used[at]])]
    for block, factor in zip(
        kept, variance_inflation(X[:, used], [place[at].tolist() for at in kept]), strict=True
    ):
        inflation[block] = factor
    if names := named(inflation > _INFLATED):
        cautions.append(
            f"Collinearity: {names} overlap so much (variance inflation {inflation.max():,.0f}) that their adjusted "
            "ratios are unstable."
        )
    if names := named(p is not None and p < 0.05 for p in drifts):
        cautions.append(
            f"Hazards may not be proportional for {names}: the ratio seems to change with time, and is an average "
            "over the follow-up."
        )
    events = regression.event.sum()
    rarer = events if regression.risk_sets else min(events, len(X) - events)
    if rarer < _EVENTS_A_TERM * len(terms):
        cautions.append(
            f"Fewer than {_EVENTS_A_TERM} {'events' if rarer == events else 'patients without the event'} for each "
            f"of {counted(len(terms), 'ratio')}: the estimates may be exaggerated and the intervals unreliable."
        )
    if regression.clustered and regression.patients.max() < _FEW_CLUSTERS:
        cautions.append("With so few patients, the robust intervals may be too narrow.")
    return cautions
