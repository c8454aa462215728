"""What joins and lab tables share: matching patients, and time since time zero."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from engine.arrays import Codes, Floats
from engine.cohort.metadata import Blanked, Exclusion
from engine.cohort.questions import Question, UnansweredError, setting
from engine.errors import InputError
from engine.recipe import ColumnSpec, Correction
from engine.recipe.cohort import LinkedTable, Range
from engine.tables import Column, Table, level_key
from engine.tables.lookup import find

MAIN = ""
"""The main table's key among the tables' names."""


@dataclass
class Findings:
    """What cleaning the values did, and what it leaves to ask."""

    blanked: list[Blanked] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)


@dataclass
class Assembly:
    """The main table as other tables are added to it. The index holds the main file's row numbers.

    Behind each added column, `origin` names the table, `tests` the lab test, and `parts` what it is computed from.
    `dropped` keeps the rows as they stood before each step that changed their number, for the flow.
    `ruled` holds the names of the plausible ranges that found something to apply to. There are no `findings`
    where the values are taken as given. `as_read` is the main table before any step. `corrected` gives the rows
    of each correction that was made, and `lapsed` those that found no cell.
    """

    frame: pd.DataFrame
    columns: dict[str, Column]
    patient: str | None
    time_zero: str | None
    origin: dict[str, str] = field(default_factory=dict)
    tests: dict[str, str] = field(default_factory=dict)
    doubts: dict[str, Exclusion] = field(default_factory=dict)
    parts: dict[str, tuple[str, ...]] = field(default_factory=dict)
    dropped: list[tuple[pd.DataFrame, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    ruled: set[str] = field(default_factory=set)
    readings: dict[str, dict[str, ColumnSpec]] = field(default_factory=dict)
    as_read: pd.DataFrame = field(default_factory=pd.DataFrame)
    corrected: dict[Correction, list[int]] = field(default_factory=dict)
    lapsed: list[Correction] = field(default_factory=list)
    findings: Findings | None = None

    def note_implausible(self, name: str, count: int) -> None:
        if self.findings and count:
            reason = "It is outside the study's plausible range."
            self.findings.blanked.append(Blanked(column=name, count=count, reason=reason))

    def add(self, values: pd.DataFrame, columns: list[Column], origin: str) -> list[str]:
        """Append columns row for row, and return their names; a name already taken gains the table's."""
        names = []
        for column in columns:
            while column.name in self.columns:
                column = column.changed(name=f"{column.name} ({origin})", label=f"{column.label} ({origin})")
            names.append(column.name)
            self.columns[column.name], self.origin[column.name] = column, origin
        values = values.set_axis(names, axis=1).set_axis(self.frame.index)
        self.frame = pd.concat([self.frame, values], axis=1)
        return names


def require_column(name: str, table: Table | Assembly, role: str) -> pd.Series:
    """A column that a step depends on, refused while its reading is in doubt."""
    name = find(name, table.columns, role)
    if problem := table.columns[name].problem:
        raise InputError(problem)
    return table.frame[name]


def patient_codes(*columns: pd.Series) -> list[Codes]:
    """One code for each patient across columns, so that "007", "7" and 7.0 match; a blank is -1."""
    seen: dict[str, int] = {}
    coded = []
    for column in columns:
        codes, distinct = pd.factorize(column)
        lookup = [seen.setdefault(level_key(str(value)), len(seen)) for value in distinct.tolist()]
        coded.append(np.array([*lookup, -1])[codes])
    return coded


def pair_rows(assembly: Assembly, table: Table, link: LinkedTable) -> tuple[pd.DataFrame, str]:
    """The positions (`main`, `other`) of every two rows about one patient, and the other's patient column."""
    if assembly.patient is None:
        raise InputError(f"To add {link.name}, name the main table's column that identifies the patient.")
    theirs = require_column(link.patient or assembly.patient, table, f"the patient in {link.name}")
    for column in (assembly.columns[assembly.patient], table.columns[str(theirs.name)]):
        if column.rounded:
            raise InputError(
                f'"{column.name}" was rounded when it was saved, as in 1.23457E+11, so it cannot link {link.name}. '
                "Export it again with that column as text."
            )
    main, other = patient_codes(assembly.frame[assembly.patient], theirs)
    left = pd.DataFrame({"patient": main, "main": np.arange(len(main))})[main >= 0]
    pairs = left.merge(pd.DataFrame({"patient": other, "other": np.arange(len(other))}), on="patient")
    return pairs[["main", "other"]], str(theirs.name)


def time_since_zero(
    assembly: Assembly,
    times: pd.Series,
    pairs: pd.DataFrame,
    unit: str,
    link: LinkedTable,
    by_date: bool = False,
) -> Floats:
    """For each pair, the other row's time minus the main row's time zero."""
    dated = times.dtype.kind == "M"
    if not dated and times.dtype.kind != "f":
        raise InputError(f'"{times.name}" in {link.name} must hold dates or numbers to be used as its time.')
    if assembly.time_zero is None:
        if dated:
            raise InputError(
                f"{link.name} has dates, so name the main table's date to count from (time zero)."
            )
        return times.to_numpy()[pairs["other"]]
    zero = require_column(assembly.time_zero, assembly, "time zero")
    if not dated and zero.dtype.kind == "M":
        return times.to_numpy()[pairs["other"]]
    if zero.dtype.kind != times.dtype.kind:
        raise InputError(
            f'"{times.name}" in {link.name} and "{zero.name}" must both be dates, or both numbers.'
        )
    times, zero = times.iloc[pairs["other"]], zero.iloc[pairs["main"]]
    return elapsed(zero, times, unit, by_date) if dated else times.to_numpy() - zero.to_numpy()


def by_calendar_day(start: pd.Series, end: pd.Series) -> bool:
    """Whether either side has dates with no time of day."""
    return any(each.dt.normalize().equals(each) for each in (start, end))


def elapsed(start: pd.Series, end: pd.Series, unit: str, by_date: bool = False) -> Floats:
    """Hours or days between dates. Days are calendar days unless both sides have a time of day."""
    if unit == "days" and (by_date or by_calendar_day(start, end)):
        start, end = start.dt.normalize(), end.dt.normalize()
    return (end.to_numpy() - start.to_numpy()) / pd.Timedelta(1, unit).to_timedelta64()


def rules_on(name: str, assembly: Assembly, plausible: dict[str, Range]) -> list[Range]:
    """The plausible ranges set for a column or lab test, in any letter case."""
    rules = {rule: limits for rule, limits in plausible.items() if level_key(rule) == level_key(name)}
    assembly.ruled |= set(rules)
    for rule, limits in rules.items():
        if limits.low is not None and limits.high is not None and limits.low > limits.high:
            raise _reversed(rule, limits, plausible)
    return list(rules.values())


def _reversed(name: str, limits: Range, plausible: dict[str, Range]) -> UnansweredError:
    text = f'The plausible range of "{name}" is the wrong way round: from {limits.low:.12g} to {limits.high:.12g}.'
    others = {rule: each.model_dump() for rule, each in plausible.items() if rule != name}
    answers = {
        "Swap the limits": [setting("plausible", name, to={"low": limits.high, "high": limits.low})],
        "Remove it": [setting("plausible", to=others)],
    }
    question = Question(topic="value", columns=[name], text=text, answers=answers, option="Swap the limits.")
    return UnansweredError(text, [question])


def outside(values: pd.Series, limits: Range) -> pd.Series:
    low, high = -np.inf if limits.low is None else limits.low, np.inf if limits.high is None else limits.high
    return (values < low) | (values > high)
