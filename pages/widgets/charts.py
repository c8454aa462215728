"""Showing a figure."""

from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from engine.exhibit import Exhibit
from pages.widgets.clicks import on_click
from pages.widgets.saving import footer
from pages.widgets.text import literal

_CONFIG = {"displayModeBar": False, "showSendToCloud": False}


def chart(
    figure: go.Figure,
    alt: str,
    key: str | None = None,
    note: str = "",
    on_point: Callable[[int], None] | None = None,
) -> None:
    """`on_point` is called with the `customdata` of a point that is clicked."""
    if on_point:
        clicks = on_click("chart", partial(_clicked, on_point))
        st.plotly_chart(figure, config=_CONFIG, alt=alt, selection_mode="points", **clicks)
    else:
        st.plotly_chart(figure, config=_CONFIG, alt=alt, key=key)
    kinds = {"svg": "As SVG, for print", "png": "As PNG, for slides"}
    footer(
        note, {label: (f"chart.{kind}", partial(_image, figure, alt, kind)) for kind, label in kinds.items()}
    )


def _image(figure: go.Figure, title: str, kind: Any, synthetic: bool) -> bytes:
    # Matplotlib is slow to import, and only a saved chart needs it.
    from engine.figures import image

    return image(figure, kind, f"Synthetic data. {title}" if synthetic else title)


def _clicked(on_point: Callable[[int], None], selection: Any) -> None:
    for point in selection["points"][:1]:
        if isinstance(place := point.get("customdata"), int):
            on_point(place)


def live_chart(draw: Callable[[], Exhibit], frame: Hashable, name: str) -> None:
    """Show the exhibit that `draw` makes without a flicker. It is drawn again only when `frame` changes.

    Streamlit rebuilds a chart whenever its data change, leaving a blank for a moment. So two charts
    take turns in one place, and the older is hidden only once the newer has been drawn.
    """
    key = f"live-{name}"
    exhibits, newest, shown = st.session_state.get(f"{key}:turns") or ([draw()] * 2, 0, frame)
    if frame != shown:
        newest = 1 - newest
        exhibits[newest] = draw()
    st.session_state[f"{key}:turns"] = exhibits, newest, frame
    st.markdown(f"**{literal(exhibits[newest].title)}**")
    with st.container(key=key):
        for turn, exhibit in enumerate(exhibits):
            st.plotly_chart(exhibit.figure, config=_CONFIG, alt=exhibit.title, key=f"turn-{name}-{turn}")
    st.caption(literal(exhibits[newest].note))
    drawn = f".st-key-{key}:has(.st-key-turn-{name}-{newest} .cartesianlayer .subplot)"
    st.html(f"<style>{drawn} .st-key-turn-{name}-{1 - newest} {{ visibility: hidden; }}</style>")
