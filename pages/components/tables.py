"""Small tables of results, as text that is legible on a projector."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
import streamlit as st

from pages.components.text import literal


def table(rows: Iterable[Mapping[str, Any]], alt: str, bold: int | None = None) -> None:
    """Cells and headers are shown literally, and numbers to three significant figures."""
    shown = [{literal(name): _cell(value) for name, value in row.items()} for row in rows]
    if bold is not None:
        shown[bold] = {name: f"**{cell}**" for name, cell in shown[bold].items()}
    height = 460 if len(shown) > 16 else "content"
    st.table(pd.DataFrame(shown), border="horizontal", hide_index=True, alt=alt, height=height)  # type: ignore[arg-type]


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "" if pd.isna(value) else f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else literal(str(value))
