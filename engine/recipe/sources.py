"""Where a table comes from, and the user's corrections to how it is read."""

from typing import Literal

from pydantic import Field

from engine.recipe.base import Spec

ColumnType = Literal["number", "category", "date", "identifier", "text"]
DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal[".", ","]


class ColumnSpec(Spec):
    """Corrections to one column. Whatever is left unset is worked out from the file."""

    type: ColumnType | None = None
    label: str | None = None
    unit: str | None = None
    missing: tuple[str, ...] = ()
    # Proposed missing codes that the user has declined.
    real: tuple[str, ...] = ()
    unreadable_as_missing: bool = False
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    # On a graded scale (-, +-, +, 2+) a dash is a negative result; elsewhere it is a blank.
    graded: bool | None = None
    # Cells such as 120/80, which add a systolic and a diastolic column.
    pressure: bool | None = None
    # The date order and decimal mark come from an earlier file, so this file's own evidence wins.
    inherited: bool = False


class Source(Spec):
    """One file. Its paths are relative to the recipe's folder."""

    path: str
    sheet: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    # STAR's .htm list of names, or a SAS catalogue; by default the sibling with the same stem.
    names_file: str | None = None
    # These three apply to every column that has no setting of its own.
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    unreadable_as_missing: bool = False
    columns: dict[str, ColumnSpec] = Field(default_factory=dict)
