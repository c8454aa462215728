"""The one type for anything that is shown: on a screen, in the pack or in a file."""

from dataclasses import dataclass
from typing import Any

import plotly.graph_objects as go

Rows = list[dict[str, Any]]


@dataclass(frozen=True)
class Exhibit:
    """A table, figure, formula or file, with its title and a line on how to read it.

    `lead` is the row to stress. `half` says whether it fits half the page, as by default only a figure does.
    `latex` typesets the `formula`. `file` is a name, in fixed words since it is logged, and its content.
    """

    title: str
    note: str = ""
    rows: Rows | None = None
    figure: go.Figure | None = None
    lead: int | None = None
    formula: str | None = None
    latex: str | None = None
    file: tuple[str, bytes] | None = None
    half: bool | None = None

    @property
    def fits_half(self) -> bool:
        return self.figure is not None if self.half is None else self.half
