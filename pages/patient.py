"""One patient's risk and why; a donor offer; a file of patients; and re-checking a frozen model."""

from collections.abc import Callable, Iterator
from functools import partial

import streamlit as st

from engine.explain.answer import NOT_A_DEVICE
from engine.explain.predictor import Predictor
from engine.models.catalogue import BASELINE, CLINICAL_SCORE
from engine.studies import audit, in_use
from engine.studies.plan import REFITS
from engine.studies.run import Run
from engine.studies.versions import Version, folder_of, versions
from pages.components import door, loaded, running, session, sign_in
from pages.components.bedside_panel import Panel, frozen_line, one_patient
from pages.components.exhibits import tabs
from pages.components.heading import first, heading, question
from pages.components.many_patients import donor_offer, many_patients
from pages.components.recheck_panel import recheck_panel

study = heading("Patient", NOT_A_DEVICE)
frozen, run, key = (
    {version.id: version for version in versions(study)},
    loaded.latest_run(study),
    f"model-{study.id}",
)
choices = {name: f"Frozen: {version.name}" for name, version in frozen.items()}
evidence = loaded.evidence(study, run) if run else None
if evidence and evidence.models:
    roles = (
        {"recommended": evidence.pick, "shortest good form": evidence.short_form}
        if run and run.validated
        else {}
    )
    choices |= {
        pick.result.method.name: f"{pick.result.method.label} ({role})"
        for role, pick in roles.items()
        if pick
    }
    for result in (*evidence.models, *evidence.forms):
        choices.setdefault(result.method.name, result.method.label)
if not choices:
    running.shown_run(study)
    first("No model has been validated yet.", "compare", "See the run's progress")


def made(version: Version) -> None:
    audit.record(sign_in.person(), "froze", study.id, version.id)
    st.session_state[f"next-{key}"] = version.id
    st.rerun()


def others(run: Run) -> Iterator[tuple[str, Predictor]]:
    for method in run.finished_methods():
        if method.name not in (BASELINE, CLINICAL_SCORE):
            yield method.label, loaded.predictor(run, method.name)


@door.fragment(run_every=1)
def await_refits(run: Run, name: str) -> None:
    if run.has(name + REFITS) or run.progress().state != "running":
        st.rerun()
    st.caption("Working out the range")


def obtain_range(run: Run, name: str) -> None:
    """A run that was cancelled is not resumed unasked."""
    job = name + REFITS
    if job not in run.extras and run.progress().state != "stopped":
        session.start(run, asking=job)
    if run.has(job) or run.progress().state == "running":
        await_refits(run, name)
    elif job not in run.failures():
        st.button(
            "Resume the run, for the range",
            on_click=session.start,
            args=[run, None, job],
            icon=":material/play_arrow:",
        )


top = st.container()
if f"next-{key}" in st.session_state:
    st.session_state[key] = st.session_state.pop(f"next-{key}")
with st.container(horizontal=True, vertical_alignment="center"):
    name = st.selectbox(
        "Model",
        list(choices),
        0,
        choices.__getitem__,
        key=key,
        persist_state="session",
        label_visibility="collapsed",
        width=440,
    )
    beside = st.container(horizontal=True, vertical_alignment="center")

recheck: Callable[[], object]
if name in frozen:
    version, bedside = loaded.frozen(study, frozen[name])
    source, threshold = loaded.run_at(folder_of(study, version)), version.threshold
    with top:
        question(study, version.question)
    with beside.popover("About this model", icon=":material/info:", key=f"about-{name}"):
        st.markdown(frozen_line(version))
    recheck = partial(recheck_panel, study, version, bedside, made)
else:
    with top:
        source = running.shown_run(study)
    threshold, bedside = loaded.evidence(study, source).threshold, loaded.bedside(study, source, name)
    with (
        beside.popover("Freeze this model", icon=":material/ac_unit:", key="freezing"),
        st.form("freeze", border=False),
    ):
        st.markdown("A frozen model keeps its risks, whatever is later done to the study.")
        title = st.text_input("Name", placeholder="For example, Committee model 2027", max_chars=120)
        if st.form_submit_button("Freeze", type="primary"):
            with st.spinner("Saving the model"):
                made(in_use.freeze(source, name, title))
    if not bedside.refits:
        with beside:
            obtain_range(source, name)
    recheck = partial(st.info, "A re-check tries a frozen model on a newer export. Freeze this one first.")

if not bedside.fields:
    st.warning("This model uses no variable, so it gives every patient the cohort's rate.")
    st.stop()
tabs(
    {
        "One patient": partial(one_patient, Panel(study, bedside, threshold, partial(others, source))),
        "Donor offer": partial(donor_offer, study, bedside),
        "Many patients": partial(many_patients, study, bedside),
        "Re-check": recheck,
    },
    "patient-tab",
)
