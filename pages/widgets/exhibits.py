"""Showing the same exhibits that go into the committee pack."""

from collections.abc import Callable, Mapping

import streamlit as st

from engine.exhibit import Exhibit
from engine.report import Evidence
from pages.widgets.charts import chart
from pages.widgets.downloads import download
from pages.widgets.tables import table
from pages.widgets.text import literal


def show(
    *exhibits: Exhibit,
    titled: bool = True,
    beside: Callable[[], None] | None = None,
    on_point: Callable[[int], None] | None = None,
    whole: Callable[[], Exhibit] | None = None,
) -> None:
    """Neighbours that each fit half the page share a row.

    The rest concern the first exhibit: what stands `beside` its title, what a click on a chart's point does,
    and the `whole` table of which it is one page.
    """
    waiting = list(exhibits)
    while waiting:
        pair = len(waiting) > 1 and waiting[0].fits_half and waiting[1].fits_half
        for place in st.columns(2, gap="large") if pair else [st.container()]:
            with place:
                exhibit = waiting.pop(0)
                if titled:
                    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                        st.markdown(f"**{literal(exhibit.title)}**", width="stretch")
                        if beside:
                            beside()
                _show(exhibit, on_point, whole)
                beside = on_point = whole = None


def _show(
    exhibit: Exhibit, on_point: Callable[[int], None] | None, whole: Callable[[], Exhibit] | None
) -> None:
    if exhibit.figure:
        chart(exhibit.figure, exhibit.title, note=exhibit.note, on_point=on_point)
    elif exhibit.rows:
        table(exhibit.rows, exhibit.title, exhibit.lead, exhibit.note, whole)
    else:
        if exhibit.latex:
            st.latex(exhibit.latex)
        if exhibit.formula:
            st.code(exhibit.formula, language=None, wrap_lines=True)
        if exhibit.file:
            download("Download the file", exhibit.file[1], exhibit.file[0])
        if exhibit.note:
            st.caption(literal(exhibit.note))


def show_verdict(evidence: Evidence) -> None:
    verdict = evidence.verdict
    text = literal(" ".join(verdict.sentences)) + (" **Confirm below.**" if evidence.provisional else "")
    if verdict.cautions:
        text += f"\n\n**Cautions.** {literal(' '.join(verdict.cautions))}"
    (st.success if verdict.favourable else st.warning)(text, title=literal(verdict.headline))


def tabs(views: Mapping[str, Callable[[], object]], key: str) -> None:
    """Only the open tab is computed. It stays open when others come or go, which resets Streamlit's widget."""
    titles = list(views)
    earlier, first = st.session_state.get(f"{key}:titles", (titles, None))
    if earlier != titles:
        first = was_open if (was_open := st.session_state.get(key)) in views else None
    st.session_state[f"{key}:titles"] = titles, first
    for tab, view in zip(
        st.tabs(titles, default=first, key=key, on_change="rerun"), views.values(), strict=True
    ):
        if tab.open:
            with tab:
                view()


def folds(views: Mapping[str, Callable[[], object]], key: str) -> None:
    """An expander for each view, which is computed only while it is open."""
    for title, view in views.items():
        if (fold := st.expander(title, key=f"{key}:{title}", on_change="rerun")).open:
            with fold:
                view()
