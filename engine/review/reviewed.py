"""The rows under review, with or without an outcome, and the groups that a column puts them in."""

import re
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from engine.arrays import Codes, Floats, Mask
from engine.cohort import filters
from engine.cohort.assembly.corrections import lapsed_warnings
from engine.cohort.assembly.linking import Assembly, require_column
from engine.cohort.assembly.new_variables import banded
from engine.cohort.build import coded_steps, eligibility, roles_of
from engine.cohort.metadata import Variable, as_matrix
from engine.cohort.outcomes.classes import OutcomeCoding
from engine.cohort.patients.identifiers import code_column, identities
from engine.cohort.questions import Question
from engine.errors import InputError
from engine.recipe import CohortRecipe
from engine.recipe.views import STUDY_OUTCOME, Scope
from engine.review.tallies import Tally, has_repeats
from engine.tables import Column, as_categories
from engine.tables.lookup import find
from engine.text import listed, number

MOST_GROUPS = 12
OTHER = "Other"
_PERIODS = 8
_RANGE = re.compile(r"([<≤>≥]?)=? ?(-?\d+(?:\.\d+)?)(?!,\d)")
_SIDES = {"<": -1, "≤": -1, "": 0, "≥": 1, ">": 1}


@dataclass(frozen=True, eq=False)
class Reviewed:
    """`rows` marks those of `assembly.frame` that are in view, out of the `eligible`.

    `patients` has a code for every row, and `identifiers` are the columns that name a patient. If the study has
    an outcome, `coding` holds it, and `outcome` names a column of its classes. Nobody is left out for lacking one.
    """

    recipe: CohortRecipe
    assembly: Assembly
    eligible: Mask
    rows: Mask
    patients: Codes
    identifiers: list[str]
    questions: tuple[Question, ...]
    cautions: tuple[str, ...]
    coding: OutcomeCoding | None = None
    outcome: str | None = None
    scope: Scope = field(default_factory=Scope)
    # Shared with each narrower view of the same rows.
    tallies: dict[str, Tally] = field(default_factory=dict)

    @cached_property
    def groupable(self) -> list[str]:
        """The numbers, categories and dates whose reading is not in doubt."""
        return [
            name
            for name, column in self.assembly.columns.items()
            if column.type in ("number", "category", "date")
            and not column.problem
            and name not in self.identifiers
        ]

    @cached_property
    def variables(self) -> list[str]:
        """The file's numbers and categories, and those computed from them."""
        return [name for name in self.groupable if self.kind(name) != "date" and name != STUDY_OUTCOME]

    @cached_property
    def repeated(self) -> bool:
        return has_repeats(self.patients[self.rows])

    @property
    def conditions(self) -> list[str]:
        """What the rows in view have that the other eligible ones lack."""
        return [
            *map(filters.describe, self.scope.where),
            *(f"{name} is missing" for name in self.scope.lacking),
        ]

    def count_patients(self, rows: Mask) -> int:
        return int(np.count_nonzero(np.bincount(self.patients[rows])))

    def named(self, name: str) -> str:
        """The column that the user means, refused unless it can be summarised."""
        name = self.outcome if name == STUDY_OUTCOME and self.outcome else name
        name = str(require_column(name, self.assembly, "a variable to describe").name)
        if name not in self.groupable:
            raise InputError(f'"{name}" is an identifier or free text, so it cannot be summarised.')
        return name

    def kind(self, name: str) -> str:
        return self.assembly.columns[name].type

    def label(self, name: str) -> str:
        return self.assembly.columns[name].label

    def title(self, name: str) -> str:
        """The label with its unit."""
        label, unit = self.label(name), self.assembly.columns[name].unit
        return (
            f"{label} ({unit})"
            if unit
            and f" {unit} ".casefold() not in f" {label} ".casefold().replace("(", " ").replace(")", " ")
            else label
        )

    def numbers(self, name: str) -> Floats:
        """Every row's value, with a category as its code."""
        column = self.assembly.frame[name]
        return column.to_numpy() if column.dtype.kind == "f" else as_matrix(column.to_frame())[:, 0]

    def tally(self, name: str) -> Tally:
        if name not in self.tallies:
            kind = self.kind(name)
            levels = list(self.assembly.frame[name].cat.categories) if kind == "category" else ()
            variable = Variable(name=name, label=self.title(name), kind=kind, levels=levels)
            self.tallies[name] = Tally(variable, self.numbers(name))
        return self.tallies[name]

    def is_continuous(self, name: str) -> bool:
        return self.kind(name) == "number" and not self.tally(name).discrete

    def within(self, scope: Scope) -> Reviewed:
        """The same study, looking at some of its rows. A patient's first is by time zero, or else by the file."""
        rows = self.eligible.copy()
        for rule in scope.where:
            rows &= filters.passes(self.assembly, rule)
        for name in scope.lacking:
            rows &= require_column(name, self.assembly, "a filter").isna().to_numpy()
        if scope.first_rows:
            order = np.flatnonzero(rows)
            if zero := self.assembly.time_zero:
                times = require_column(zero, self.assembly, "time zero").to_numpy()
                order = order[np.argsort(times[order], kind="stable")]
            rows[order[pd.Index(self.patients[order]).duplicated()]] = False
        return replace(self, rows=rows, scope=scope)


def under_review(recipe: CohortRecipe, assembly: Assembly) -> Reviewed:
    """An outcome that is not yet complete is left aside: the Data screen says what it lacks."""
    eligible = eligibility(recipe, assembly)[-1][1]
    coding, target = None, None
    if recipe.outcome:
        try:
            assembly, coding, steps = coded_steps(recipe, assembly)
        except InputError:
            pass
        else:
            target = find(recipe.outcome.column, assembly.columns, "the outcome")
            y = np.where(steps[-1][1], coding.y, -1)
            coding = replace(coding, outcomes=replace(coding.outcomes, y=y))
    roles = list(roles_of(assembly, recipe.outcome if coding else None))
    # The search for repeated patients wants an outcome, and a blank one tells it nothing.
    blank = replace(assembly, frame=assembly.frame.assign(**{STUDY_OUTCOME: np.nan}))
    who = identities(recipe, assembly if target else blank, target or STUDY_OUTCOME, roles)
    identifiers = [*who.identifiers, *filter(None, [code_column(who, assembly)])]
    if coding and recipe.outcome and (recipe.outcome.time or recipe.outcome.groups):
        assembly, target = _with_outcome(assembly, coding), STUDY_OUTCOME
    assembly = replace(assembly, frame=_with_ranges_in_order(assembly.frame))
    cautions = lapsed_warnings(assembly)
    if doubted := [name for name, column in assembly.columns.items() if column.problem]:
        cautions.append(f"Not summarised until you say how to read them: {listed(doubted, 5)}.")
    questions = (*filter(None, [who.question]), *(assembly.findings.questions if assembly.findings else ()))
    return Reviewed(
        recipe,
        assembly,
        eligible,
        eligible,
        who.codes,
        identifiers,
        questions,
        tuple(cautions),
        coding,
        target,
    )


def _with_ranges_in_order(frame: pd.DataFrame) -> pd.DataFrame:
    """Categories such as "<=20", "20-50" and ">50" go by size, where their signs would put them out of order."""
    frame = frame.copy(deep=False)
    for name in frame.select_dtypes("category"):
        levels = frame[name].cat.categories
        ranges = [_RANGE.match(level) for level in levels[: MOST_GROUPS + 1]]
        if len(levels) <= MOST_GROUPS and all(ranges):
            sizes = [(float(each[2]), _SIDES[each[1]]) for each in ranges if each]
            frame[name] = frame[name].cat.reorder_categories(
                [level for _, level in sorted(zip(sizes, levels, strict=True))]
            )
    return frame


def _with_outcome(assembly: Assembly, coding: OutcomeCoding) -> Assembly:
    classes = pd.Categorical.from_codes(np.where(coding.known, coding.y, -1), coding.classes)
    label = f"Outcome: {coding.event_label}" if len(coding.classes) == 2 else STUDY_OUTCOME
    return replace(
        assembly,
        frame=assembly.frame.assign(**{STUDY_OUTCOME: classes}),
        columns=assembly.columns | {STUDY_OUTCOME: Column(name=STUDY_OUTCOME, label=label, type="category")},
    )


def groups_of(data: Reviewed, name: str, most: int | None = MOST_GROUPS) -> pd.Categorical:
    """Each row's group, or none if it is out of view: a category, a date's period, or a number's quarter.

    Past `most` groups, the rarest categories are pooled. With no `most`, whole numbers are codes, as of centres.
    """
    name = data.named(name)
    column = data.assembly.frame[name].where(data.rows)
    if column.isna().all():
        return pd.Categorical.from_codes(np.full(len(column), -1), [])
    if data.kind(name) == "date" or (data.is_continuous(name) and _are_years(column)):
        return periods(column, most)
    if data.is_continuous(name) and (most or np.any(column.dropna() % 1)):
        quartiles = column.quantile([0.25, 0.5, 0.75], interpolation="lower")
        digits = max(3, int(np.log10(abs(quartiles).max() / (np.ptp(quartiles) or np.inf) + 1)) + 3)
        cuts = np.unique([float(f"{cut:.{digits}g}") for cut in quartiles])
        return banded(column.to_numpy(), tuple(cuts), "below").remove_unused_categories()
    groups = as_categories(column).array.remove_unused_categories()
    if most is None or len(groups.categories) <= most:
        return groups
    sizes = np.bincount(groups.codes[groups.codes >= 0])
    return merged(groups, ~np.isin(np.arange(len(sizes)), np.argsort(-sizes, kind="stable")[: most - 1]))


def pooled(data: Reviewed, groups: pd.Categorical, smallest: int) -> pd.Categorical:
    """With groups of too few patients to publish merged, and with the next smallest until they are enough."""
    members = [groups.codes == code for code in range(len(groups.categories))]
    sizes = np.array([data.count_patients(rows) for rows in members])
    pool = sizes < smallest
    for at in np.argsort(sizes, kind="stable"):
        if pool.any() and data.count_patients(np.isin(groups.codes, np.flatnonzero(pool))) < smallest:
            pool[at] = True
    return merged(groups, pool) if pool.any() else groups


def merged(groups: pd.Categorical, pool: Mask) -> pd.Categorical:
    """With the groups marked in `pool` as one, which comes last."""
    pool = pool | (groups.categories == OTHER)
    codes = np.r_[np.where(pool, np.sum(~pool), np.cumsum(~pool) - 1), -1]
    return pd.Categorical.from_codes(codes[groups.codes], [*groups.categories[~pool], OTHER])


def periods(calendar: pd.Series, most: int | None = None) -> pd.Categorical:
    """Years, in runs if there are over `most`, or quarters for a short span. Day numbers fall into equal parts."""
    if calendar.dtype.kind == "M":
        if calendar.max() - calendar.min() < pd.Timedelta(days=3 * 365):
            return pd.Categorical(calendar.dt.to_period("Q")).rename_categories(str)
        calendar = calendar.dt.year.astype(float)
    elif not _are_years(calendar):
        parts = pd.qcut(calendar, _PERIODS, duplicates="drop").array
        return parts.rename_categories(lambda part: f"to {number(part.right, 6)}")
    years = np.floor(calendar)
    first, last = years.min(), years.max()
    run = 1 if most is None else np.ceil((last - first + 1) / most)

    def spelt(start: float) -> str:
        end = min(start + run - 1, last)
        return f"{start:.0f}" if end == start else f"{start:.0f} to {end:.0f}"

    return pd.Categorical(first + (years - first) // run * run).rename_categories(spelt)


def _are_years(column: pd.Series) -> bool:
    return bool(column.dropna().between(1900, 2200).all())


reviewed = under_review
