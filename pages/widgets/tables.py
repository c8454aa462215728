"""Small tables of results, as text that is legible on a projector."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
import streamlit as st

from pages.widgets.text import literal


def table(rows: Iterable[Mapping[str, Any]], alt: str, bold: int | None = None) -> None:
    """Cells and headers are shown literally, and numbers to three significant figures."""
    rows = list(rows)
    # Shares line up when they all have three decimals.
    shares = {
        name
        for name in rows[0]
        if all(isinstance(row[name], float) and not abs(row[name]) > 1 for row in rows)
    }
    shown = [{literal(name): _cell(value, name in shares) for name, value in row.items()} for row in rows]
    if bold is not None:
        shown[bold] = {name: f"**{cell}**" for name, cell in shown[bold].items()}
    height = 460 if len(shown) > 16 else "content"
    st.table(pd.DataFrame(shown), border="horizontal", hide_index=True, alt=alt, height=height)  # type: ignore[arg-type]


def _cell(value: Any, share: bool) -> str:
    if isinstance(value, float):
        spec = ",.0f" if abs(value) >= 1000 else ".3f" if share and not 0 < abs(value) < 0.001 else ".3g"
        return "" if pd.isna(value) else format(value, spec)
    return f"{value:,}" if isinstance(value, int) else literal(str(value))
