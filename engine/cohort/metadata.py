"""A cohort: one row for each prediction, as numbers, with the words that describe it."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from engine.arrays import Codes, Floats, Mask
from engine.cohort.outcomes.observed import HasOutcomes, Outcomes
from engine.cohort.questions import Question, open_questions
from engine.errors import InputError
from engine.recipe import ColumnSpec
from engine.recipe.base import Spec
from engine.text import number

# Under this many patients in a class, differences between models are mostly chance.
FEW_PATIENTS = 10


class Variable(Spec):
    """One model input. A category is stored as the position of its value in `levels`.

    `low` and `high` are the cohort's own range, and `usual` its 5th, 50th and 95th percentiles. The possible
    range is that of a known measurement.
    `origin` names the linked table that it came from, and `test` the lab test whose level it summarises.
    """

    name: str
    label: str
    unit: str | None = None
    kind: Literal["number", "category"]
    origin: str | None = None
    test: str | None = None
    levels: tuple[str, ...] = ()
    low: float | None = None
    high: float | None = None
    usual: tuple[float, float, float] | None = None
    two_valued: bool = False
    possible_low: float | None = None
    possible_high: float | None = None

    @property
    def title(self) -> str:
        return f"{self.label} ({self.unit})" if self.unit else self.label

    def spell(self, value: float) -> str:
        """A stored value as a clinician would write it."""
        if np.isnan(value):
            return "not measured"
        if self.kind == "category":
            return self.levels[int(value)]
        return f"{number(value).replace(',', '')} {self.unit or ''}".rstrip()


class Exclusion(Spec):
    """A column kept out of the models. A "leak" is near certain; a "question" waits for the user."""

    column: str
    reason: str
    kind: Literal["unusable", "chosen", "leak", "question"] = "unusable"


class Blanked(Spec):
    """Values of one column that were treated as missing, because they are impossible or a likely code."""

    column: str
    count: int
    reason: str


class Stage(Spec):
    """Who is left after one step of building the cohort."""

    step: str
    rows: int
    patients: int
    events: int | None = None


class CohortMetadata(Spec):
    """`counts` holds the rows of each class whose outcome is known, and `unknown` the rest.

    `score` is the variable that models are compared with; if `score_reserved`, no other model sees it.
    `readings` says how each table's columns were read, so that new patients' files are read alike,
    and `origins` which linked table each added column came from. `parts` are the columns that only
    feed a derived score.
    """

    question: str
    outcome: str
    event_value: str
    event_label: str
    classes: tuple[str, ...]
    event: int
    counts: tuple[int, ...]
    unknown: int = 0
    event_rate: float
    patients: int
    ordered: bool = False
    variables: tuple[Variable, ...]
    parts: tuple[Variable, ...] = ()
    excluded: tuple[Exclusion, ...]
    overridden: tuple[Exclusion, ...] = ()
    flow: tuple[Stage, ...]
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()
    blanked: tuple[Blanked, ...] = ()
    score: str | None = None
    score_reserved: bool = False
    readings: dict[str, dict[str, ColumnSpec]] = {}
    origins: dict[str, str] = {}

    @property
    def cautions(self) -> list[str]:
        """The warnings and open questions, as sentences that go beside every verdict and risk."""
        return [*self.warnings, *open_questions(self.questions)]

    @property
    def rows(self) -> int:
        return sum(self.counts) + self.unknown

    @property
    def events(self) -> int:
        return self.counts[self.event]

    @property
    def names(self) -> list[str]:
        return [variable.name for variable in self.variables]

    def label_of(self, name: str) -> str:
        return next(
            (variable.label for variable in (*self.variables, *self.parts) if variable.name == name), name
        )

    @property
    def class_labels(self) -> list[str]:
        """A bare "0" or "Yes" says little at the head of a column."""
        if len(self.classes) > 2 or all(len(name) > 5 for name in self.classes):
            return list(self.classes)
        return [
            f"{role} ({name})" if role != name else name
            for role, name in zip(("No event", "Event"), self.classes, strict=True)
        ]

    @property
    def predictors(self) -> list[int]:
        """The variables that a model may use."""
        return [at for at, name in enumerate(self.names) if not (self.score_reserved and name == self.score)]

    @property
    def categorical(self) -> list[int]:
        return [at for at, variable in enumerate(self.variables) if variable.kind == "category"]


@dataclass(frozen=True)
class Cohort(HasOutcomes):
    """`X` has a column for each variable. `row` is each row's number in the user's file.

    `context` holds columns that no model sees, such as dates, and `groups` each row's patient.
    """

    metadata: CohortMetadata
    X: Floats
    outcomes: Outcomes
    groups: Codes
    row: Codes
    context: pd.DataFrame
    # Each row's fold, where the recipe fixes the split and does not leave it to chance.
    folds: Codes | None = None

    def take(self, rows: Mask) -> Cohort:
        """Some of the rows, under the same description."""
        arrays = {name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        arrays["groups"] = pd.factorize(self.groups[rows])[0]
        context = self.context[rows].reset_index(drop=True)
        return replace(self, outcomes=self.outcomes.take(rows), context=context, **arrays)  # type: ignore[arg-type]

    def reweighted(self, parts: Codes | None = None) -> Cohort:
        """With censoring weights of its own, or of each part's own."""
        return replace(self, outcomes=self.outcomes.reweighted(parts))

    @property
    def scored_rows(self) -> Mask | None:
        """The rows that have the clinical score, or None if none lacks it."""
        metadata = self.metadata
        gaps = np.isnan(self.X[:, metadata.names.index(metadata.score)]) if metadata.score else None
        return ~gaps if gaps is not None and gaps.any() else None

    def column(self, name: str) -> pd.Series:
        """A variable, or a column that no model sees."""
        if name in self.context:
            return self.context[name]
        if name not in self.metadata.names:
            raise InputError(f'The patients that were validated have no column "{name}".')
        return self.variables_frame([name])[name]

    def variables_frame(self, names: list[str] | None = None) -> pd.DataFrame:
        """The variables as a table, with categories spelt out."""
        return pd.DataFrame(
            {
                variable.name: column
                if variable.kind == "number"
                else pd.Categorical.from_codes(np.nan_to_num(column, nan=-1).astype(int), variable.levels)
                for variable, column in zip(self.metadata.variables, self.X.T, strict=True)
                if names is None or variable.name in names
            }
        )


def as_matrix(frame: pd.DataFrame) -> Floats:
    """Numbers as they are, and categories as their codes."""
    matrix = np.empty(frame.shape, order="F")
    for at, (_, column) in enumerate(frame.items()):
        is_category = isinstance(column.dtype, pd.CategoricalDtype)
        matrix[:, at] = column.cat.codes.where(column.notna()) if is_category else column
    return np.ascontiguousarray(matrix)


def count_patients(groups: Codes) -> int:
    """How many different patients these rows belong to. A tally is many times quicker than `np.unique`."""
    return int(np.count_nonzero(np.bincount(groups)))
