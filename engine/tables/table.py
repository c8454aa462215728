"""A typed table, and what is known about how it was read."""

from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd
from pydantic import Field

from engine.recipe.base import Spec
from engine.recipe.sources import ColumnSpec, ColumnType, DateOrder, DecimalMark

NoteKind = Literal[
    "sheet",
    "encoding",
    "picked",
    "percent",
    "formula",
    "blank",
    "form",
    "merged",
    "sign",
    "skipped-rows",
    "short-rows",
    "skipped-columns",
    "renamed",
    "trimmed",
    "missing",
    "unreadable",
    "respelt",
    "labelled",
    "separator",
    "bound",
    "grade",
    "flag",
    "unit",
    "converted",
    "hours",
    "weeks",
    "split",
    "rounded",
    "date",
]


class Note(Spec):
    """One line of the receipt. `count` is of cells, or of rows or columns where the kind says so."""

    column: str | None = None
    kind: NoteKind
    count: int
    sentence: str


class Answer(Spec):
    """A button's `label`, the command line's `option`, and the settings that either of them changes."""

    label: str
    option: str
    source: dict[str, Any] = Field(default_factory=dict)
    column: dict[str, Any] = Field(default_factory=dict)


class Ask(Spec):
    """A question about how to read a column. It stops a study only if the column has a `problem` too."""

    text: str
    answers: tuple[Answer, ...]

    @property
    def with_options(self) -> str:
        return " ".join([self.text, *(f"{answer.label}: {answer.option}." for answer in self.answers)])


class Column(Spec):
    """How one column was read. With a `problem`, its values cannot be trusted until the user decides."""

    name: str
    type: ColumnType
    label: str
    unit: str | None = None
    missing: int = 0
    problem: str | None = None
    ask: Ask | None = None
    unreadable: dict[int, str] = Field(default_factory=dict)
    # By row, the cells that read two ways.
    ambiguous: dict[int, str] = Field(default_factory=dict)
    proposed_missing: tuple[str, ...] = ()
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    graded: bool | None = None
    pressure: bool | None = None
    # The column that this one was split from, as a systolic pressure is from 120/80.
    part_of: str | None = None
    # Identifiers that a spreadsheet cut short, as in 1.23457E+11, so that different patients share one.
    rounded: bool = False

    def as_spec(self, corrections: ColumnSpec | None = None) -> ColumnSpec:
        """The corrections under which a later file, even of one row, is read as this one was."""
        decided = self.model_dump(include={"type", "date_order", "decimal", "graded", "pressure"})
        corrections = corrections or ColumnSpec()
        percent = corrections.percent_as_shown if self.type == "number" else None
        # Swapped dates are one file's accident.
        return corrections.changed(**decided, percent=percent, swapped=None, inherited=True)


@dataclass(frozen=True)
class Table:
    """`frame` is indexed by the row numbers that the user sees in a spreadsheet.

    `other_sheets` has the column names of the sheets that were passed over when none was chosen.
    """

    frame: pd.DataFrame
    columns: dict[str, Column]
    receipt: tuple[Note, ...]
    bad_rows: dict[int, str] = field(default_factory=dict)
    other_sheets: dict[str, list[str]] = field(default_factory=dict)
