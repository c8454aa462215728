"""Centres or periods compared fairly: observed events against those that held-out risks lead one to expect."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import optimize, sparse, stats
from scipy.special import expit, logit

from engine.arrays import Codes, Floats, Mask
from engine.cohort.metadata import Cohort
from engine.errors import InputError
from engine.models.encoding import Encoder
from engine.recipe import Outcome
from engine.review.endpoint import cohort_endpoint
from engine.review.reviewed import periods
from engine.statistics.monitoring import Cusum, funnel_limits, risk_adjusted_cusums, risk_while_followed
from engine.statistics.regression import solve_symmetric
from engine.tables import as_categories
from engine.text import counted
from engine.validation.comparison import ValidationResult

MOST_AUDITED = 400
LEVELS = (0.95, 0.998)
# A variable that shares this much of its variation with the groups stands in for them.
_STANDS_IN = 0.9
_STRETCHES, _LEAST_A_STRETCH = 20, 50
_LEAST_RISK = 1e-4


@dataclass(frozen=True)
class Funnel:
    """By group, with `outside` at 1 or 2 above the first or second of `LEVELS`, and at -1 or -2 below.

    The limits are binomial with one `risk`. It is the lowest of any group, which widens them: none is too narrow.
    """

    names: list[str]
    patients: Codes
    observed: Codes
    expected: Floats
    risk: float
    notes: list[str]

    @property
    def ratios(self) -> Floats:
        return self.observed / self.expected

    @property
    def outside(self) -> Codes:
        limits = [funnel_limits(self.expected, self.risk, level) for level in LEVELS]
        return np.sum([1 * (self.ratios > high) - (self.ratios < low) for low, high in limits], axis=0)


@dataclass(frozen=True)
class Monitoring:
    """Patients in order: `when` each came, whether they had the `event`, and the charts for more and fewer events."""

    when: pd.Series
    event: Mask
    more: Cusum
    fewer: Cusum
    notes: list[str]


class Audit:
    """One model's held-out risks in the first repeat, for each patient's first row.

    A model that knows the centre has learnt its results, and would expect them. So if `by` or `order` is among
    the model's variables, or stands in for one, its part is taken out of the risks.
    """

    def __init__(
        self, cohort: Cohort, outcome: Outcome, model: ValidationResult, by: str | None, order: str | None
    ) -> None:
        held_out, self._horizon = model.held_out, outcome.horizon_time
        self.endpoint = cohort_endpoint(cohort, outcome).take(held_out.folds[0] >= 0).first_rows()
        rows = self.endpoint.rows
        self.groups = None if by is None else audit_groups(cohort, by)[rows].remove_unused_categories()
        self._when = None if order is None else cohort.column(order).iloc[rows].reset_index(drop=True)
        parts = {}
        if self.groups is not None:
            parts[by] = self.groups.codes.astype(np.intp) + 1
        if self._when is not None and order != by:
            parts[order] = _stretches(stats.rankdata(self._when.rank().fillna(0), "min").astype(np.intp) - 1)
        risk = held_out.probabilities[0, rows, cohort.metadata.event].clip(_LEAST_RISK, 1 - _LEAST_RISK)
        self._risk, self.removed = _without_parts(risk, cohort, rows, model.variables, parts)

    def funnel(self) -> Funnel:
        if self.groups is None or not len(self.groups.categories):
            raise InputError("No held-out patient has a value to be compared by.")
        codes, notes = self.groups.codes.astype(np.intp), list(self.endpoint.notes)
        if ungrouped := np.count_nonzero(codes < 0):
            notes.append(f"Left out {counted(ungrouped, 'patient')} with no group.")
        event, risk = self._seen(codes + 1)
        patients = np.bincount(codes + 1)[1:]
        observed, expected, squares = (np.bincount(codes + 1, each)[1:] for each in (event, risk, risk**2))
        names = list(map(str, self.groups.categories))
        return Funnel(names, patients, observed.astype(np.intp), expected, (squares / expected).min(), notes)

    def monitoring(self, group: str | None = None) -> Monitoring:
        if self._when is None:
            raise ValueError("There is no column to put the patients in order by.")
        chosen = np.ones(len(self._when), bool)
        if group is not None and self.groups is not None:
            chosen = np.asarray(self.groups.rename_categories(str) == group)
        notes, undated = [], np.count_nonzero(chosen & self._when.isna())
        if undated:
            notes.append(f"Left out {counted(undated, 'patient')} with no date.")
        # Ties are shuffled, since a file sorted by outcome would otherwise raise an alarm.
        when = self._when[chosen].dropna().sample(frac=1, random_state=0).sort_values(kind="stable")
        if when.empty:
            raise InputError("No held-out patient here has a date.")
        if when.duplicated().mean() > 0.9:
            notes.append("Patients who share a date are in random order.")
        rows = when.index.to_numpy()
        # Recent patients have been followed for less long, so each stretch has its own censoring.
        strata = np.zeros(len(chosen), np.intp)
        strata[rows] = 1 + _stretches(np.arange(len(rows)))
        event, risk = (each[rows] for each in self._seen(strata))
        return Monitoring(when.reset_index(drop=True), event, *risk_adjusted_cusums(event, risk), notes)

    def _seen(self, strata: Codes) -> tuple[Mask, Floats]:
        """Whether each had the event by the horizon, and the chance of that being seen."""
        endpoint, risk = self.endpoint.until(self._horizon), self._risk
        if endpoint.time is not None and self._horizon is not None:
            risk = risk_while_followed(risk, endpoint.time, endpoint.cause, self._horizon, strata)
        return endpoint.event, np.maximum(risk, 1e-9)


def audit_groups(cohort: Cohort, name: str) -> pd.Categorical:
    """Categories and whole-number codes as they are, and dates and other numbers by period."""
    column = cohort.column(name)
    distinct = column.dropna().unique()
    if column.dtype.kind == "M" or (
        column.dtype.kind == "f" and (len(distinct) > MOST_AUDITED or (distinct % 1).any())
    ):
        return periods(column)
    if len(distinct) > MOST_AUDITED:
        raise InputError(
            f'"{name}" has {len(distinct):,} values, and at most {MOST_AUDITED} can be compared.'
        )
    return as_categories(column).array


def _stretches(places: Codes) -> Codes:
    return places * int(np.clip(len(places) // _LEAST_A_STRETCH, 1, _STRETCHES)) // len(places)


def _without_parts(
    risk: Floats, cohort: Cohort, rows: Codes, used: list[str], parts: dict[str | None, Codes]
) -> tuple[Floats, list[str]]:
    """The risks as they would be in the average group, and the labels of the variables that carried the groups.

    The log odds are regressed on the other variables within groups, and what then sets a group apart is removed.
    """
    metadata, wanted = cohort.metadata, set(used)
    columns = [at for at, name in enumerate(metadata.names) if name in wanted]
    # A spread of rows is enough to see that a variable stands in for the groups.
    few = slice(None, None, 1 + len(rows) // 10_000)
    sample = np.ascontiguousarray(cohort.X[np.ix_(rows[few], columns)].T)
    carriers = {
        part: [
            at
            for at, values in zip(columns, sample, strict=True)
            if metadata.names[at] == part or _stands_in(values, codes[few], metadata.variables[at].kind)
        ]
        for part, codes in parts.items()
    }
    removed = sorted({at for found in carriers.values() for at in found})
    if not removed:
        return risk, []
    X, odds = np.empty((len(rows), 0)), logit(risk)
    if others := [at for at in columns if at not in removed]:
        categorical = [place for place, at in enumerate(others) if metadata.variables[at].kind == "category"]
        X = Encoder(categorical, flag_gaps=True).fit_transform(cohort.X[np.ix_(rows, others)])
    for codes in (pd.factorize(parts[part])[0] for part, found in carriers.items() if found):
        sizes = np.bincount(codes)
        averaging = sparse.csc_array((1 / sizes[codes], codes, np.arange(len(codes) + 1)))
        means, mean_odds = averaging @ X, averaging @ odds
        within = X.T @ X - means.T * sizes @ means + 1e-6 * np.eye(X.shape[1])
        slopes = solve_symmetric(within, (odds - mean_odds[codes]) @ X) if X.shape[1] else np.zeros(0)
        odds = odds - (mean_odds - means @ slopes)[codes]
    shift = optimize.brentq(lambda shift: expit(odds + shift).mean() - risk.mean(), -50, 50)
    return expit(odds + shift), [metadata.variables[at].label for at in removed]


def _stands_in(values: Floats, codes: Codes, kind: str) -> bool:
    """Whether the groups all but fix a variable, as they do a centre's size, or it fixes them, as a surgeon does."""
    values, codes = values[~np.isnan(values)], codes[~np.isnan(values)]
    if not len(values) or np.ptp(values) == 0 or np.ptp(codes) == 0:
        return False
    if kind == "number":
        values, sizes = values - values.mean(), np.maximum(np.bincount(codes), 1)
        return bool((np.bincount(codes, values) ** 2 / sizes).sum() > _STANDS_IN * (values @ values))
    table = stats.contingency.crosstab(values, codes).count / len(values)
    return any(_tau(each) > _STANDS_IN for each in (table, table.T))


def _tau(shares: Floats) -> float:
    """Goodman and Kruskal's: the share of the columns' variation that the rows account for."""
    chance = (shares.sum(axis=0) ** 2).sum()
    return float(((shares**2 / shares.sum(axis=1, keepdims=True)).sum() - chance) / (1 - chance))
