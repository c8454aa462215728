"""Where a table comes from, and the user's corrections to how it is read."""

from typing import Any, Literal

from pydantic import Field, field_validator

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
    # What an empty cell stands for, as "No" does in a column of ticks; "" confirms that it is missing.
    blank: str | None = None
    # Whether a spreadsheet swapped day and month in the dates that it converted.
    swapped: bool | None = None
    # Whether a spreadsheet's cell shown as 55% is 55, or the stored 0.55.
    percent: bool | None = None
    # The date order and decimal mark come from an earlier file, so this file's own evidence wins.
    inherited: bool = False

    @property
    def percent_as_shown(self) -> bool:
        """A model whose readings do not say was fitted on the stored fractions."""
        return not self.inherited if self.percent is None else self.percent


class Filter(Spec):
    """Keeps rows whose value is one of `values`, or lies from `low` to `high` (numbers or ISO dates).

    With none of them it keeps the rows that have any value.
    """

    column: str
    values: tuple[str, ...] = ()
    low: float | str | None = None
    high: float | str | None = None

    @field_validator("low", "high", mode="before")
    @classmethod
    def _dates_as_text(cls, bound: Any) -> Any:
        return bound.isoformat() if hasattr(bound, "isoformat") else bound


class Source(Spec):
    """One file. Its paths are relative to the recipe's folder."""

    path: str
    sheet: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    # STAR's .htm list of names, or a SAS catalogue; by default the sibling with the same stem.
    names_file: str | None = None
    # Whether each row starts with a name that has no header, as R writes it.
    row_names: bool | None = None
    # Whether a REDCap record's events are put on one row.
    one_row_a_record: bool | None = None
    # Picked as the file is read. With none, all are kept.
    keep_columns: tuple[str, ...] = ()
    keep_rows: tuple[Filter, ...] = ()
    # A row with surplus cells is blanked and named in `Table.bad_rows`, and does not refuse the file.
    keep_bad_rows: bool = False
    # False where the user has none of these settings at hand, so that messages advise changing the file.
    adjustable: bool = True
    # These three apply to every column that has no setting of its own.
    date_order: DateOrder | None = None
    decimal: DecimalMark | None = None
    unreadable_as_missing: bool = False
    columns: dict[str, ColumnSpec] = Field(default_factory=dict)

    @property
    def picks(self) -> bool:
        return bool(self.keep_columns or self.keep_rows)
