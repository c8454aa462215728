"""Centres or periods, against what the validated model expects of their patients."""

import re

import streamlit as st

from engine.exhibit import Exhibit
from engine.recipe import AuditView, Scope
from engine.report import Evidence, audit_exhibits
from engine.review import calendars
from engine.text import words
from engine.validation import audit_groups
from pages.review_panels.view import View, show_view
from pages.state import loaded
from pages.widgets.text import literal

_CENTRE = re.compile(r"\b(cent(re|er|ro)|ctr|site|hospital|hosp|inst\w*|programm?e?|surgeon)\b")


@st.cache_resource(max_entries=8, show_spinner="Calculating")
def _exhibits(key: str, _evidence: Evidence, _spec: AuditView) -> list[Exhibit]:
    return audit_exhibits(_evidence, _spec)


def show_audit(view: View) -> None:
    run = loaded.latest_run(view.study)
    if run is None or not (evidence := loaded.evidence(view.study, run)).models:
        st.info(
            "To compare centres or periods fairly, each patient needs a risk from a model that never saw them. "
            "Validate a model under Feature selection, and the funnel plot and CUSUM appear here."
        )
        return
    columns, label = evidence.groupable, evidence.metadata.label_of
    dates = [name for name in calendars(view.data) if name in columns]
    centres = [name for name in columns if _CENTRE.search(words(name))]
    first = evidence.centre or next(iter(centres + dates), None)
    options = list(dict.fromkeys(filter(None, [first, *columns])))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        by = st.selectbox(
            "Compare",
            options,
            0 if first else None,
            label,
            placeholder="Centres or periods",
            width=260,
            **view.kept(f"audit:{first}"),
        )
        order = group = None
        if dates:
            order = st.selectbox(
                "CUSUM in order of", dates, format_func=label, width=260, **view.kept("order")
            )
        if by and order and by != order:
            groups = map(str, audit_groups(evidence.cohort, by).categories)
            group = st.selectbox(
                "CUSUM of", groups, None, placeholder="All patients", width=260, **view.kept(f"cusum:{by}")
            )
    if by is None:
        st.info("Choose the column of centres, surgeons or periods.")
        return
    if evidence.superseded:
        st.warning(
            literal(
                "The study has changed since this model was validated. Run it again to update these charts."
            )
        )
    if view.data.scope != Scope():
        st.caption("Filter does not apply here: these charts cover every held-out patient.")
    spec = AuditView(by=by, order=order, group=group)
    key = f"{run.folder}:{evidence.focus.method.name}:{evidence.provisional}:{spec.model_dump_json()}"
    show_view(view.within(Scope()), spec, _exhibits(key, evidence, spec))
    if not dates:
        st.caption("A CUSUM needs a column that dates each patient, such as the day or year of transplant.")
