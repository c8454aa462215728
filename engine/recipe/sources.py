"""Where a table comes from, and the user's corrections to how it is read."""

from typing import Literal

from engine.recipe.base import Spec

ColumnType = Literal["number", "category", "date", "identifier", "text"]


class ColumnSpec(Spec):
    """Corrections to one column. Whatever is left unset is worked out from the file."""

    type: ColumnType | None = None
    label: str | None = None
    unit: str | None = None
    missing: tuple[str, ...] = ()


class Source(Spec):
    """One file. Its path is relative to the recipe's folder."""

    path: str
    sheet: str | None = None
    columns: dict[str, ColumnSpec] = {}
