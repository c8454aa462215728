"""One patient's risk and why; a donor offer; a file of patients; and re-checking a frozen model."""

from collections.abc import Callable, Iterator
from functools import partial

import streamlit as st

from engine.bedside import NOT_A_DEVICE
from engine.catalogue import BASELINE, CLINICAL_SCORE
from engine.errors import InputError
from engine.explain import Predictor
from engine.store import RefitsJob
from engine.studies import Run, frozen_versions, imported_models
from pages.patient_panels import freezing
from pages.patient_panels.adding_models import add_model_panel
from pages.patient_panels.bedside_panel import Panel, one_patient, opened
from pages.patient_panels.imported_panel import about_imported, imported_panel
from pages.patient_panels.many_patients import donor_offer, many_patients
from pages.patient_panels.model_choice import ADD_A_MODEL, choose_model, model_key
from pages.patient_panels.recheck_panel import recheck_panel
from pages.patient_panels.written_panel import badges, equation_panel, frozen_equation_panel
from pages.result_panels.confirming import confirm_variables
from pages.state import door, loaded, session
from pages.widgets import running
from pages.widgets.exhibits import tabs
from pages.widgets.heading import first, heading, question
from pages.widgets.text import literal

study = heading("Patient", NOT_A_DEVICE)
frozen, run = {version.id: version for version in frozen_versions(study)}, loaded.latest_run(study)
choices = {name: f"Frozen: {version.name}" for name, version in frozen.items()}
validated = bool(run and run.validated)
evidence = loaded.evidence(study, run) if run else None
if evidence and evidence.models:
    roles = {evidence.role: evidence.pick, "shortest good form": evidence.short_form} if validated else {}
    choices |= {
        pick.result.method.name: f"{pick.result.method.label} ({role})"
        for role, pick in roles.items()
        if pick
    }
    for result in (*evidence.models, *evidence.forms):
        choices.setdefault(result.method.name, result.method.label)
imported = imported_models(study)
choices |= {
    key: f"From elsewhere: {'a damaged file' if isinstance(model, InputError) else model.name}"
    for key, model in imported.items()
}
if not choices and st.session_state.get(model_key(study)) != ADD_A_MODEL:
    missing_step = st.container()
    st.button(
        "Use a model from elsewhere",
        on_click=st.session_state.update,
        args=[{model_key(study): ADD_A_MODEL}],
        type="tertiary",
        icon=":material/input:",
    )
    with missing_step:
        running.shown_run(study)
        first("No model has been validated yet.", "compare", "See the run's progress")
choices[ADD_A_MODEL] = "Add a model from elsewhere…"


def others(run: Run, all_provisional: bool) -> Iterator[tuple[str, Predictor, bool]]:
    standing = loaded.evidence(study, run)
    for method in run.finished_methods():
        if method.name not in (BASELINE, CLINICAL_SCORE):
            provisional = all_provisional or bool(standing.unconfirmed_of(loaded.result(run, method.name)))
            yield method.label, loaded.predictor(run, method.name), provisional


@door.fragment(run_every=1)
def await_refits(run: Run, name: str) -> None:
    if run.has(RefitsJob(name)) or run.progress().state != "running":
        st.rerun()
    st.caption("Working out the range")


def obtain_range(run: Run, name: str) -> None:
    """A run that was cancelled is not resumed unasked."""
    job = RefitsJob(name)
    if job not in run.extras and run.progress().state != "stopped":
        session.start(run, asking=job, logged=False)
    if run.has(job) or run.progress().state == "running":
        await_refits(run, name)
    elif job.key not in run.failures():
        st.button(
            "Resume the run, for the range",
            on_click=session.start,
            args=[run, None, job],
            icon=":material/play_arrow:",
        )


top = st.container()
with st.container(horizontal=True, vertical_alignment="center"):
    name = choose_model(choices, model_key(study), label_visibility="collapsed", width=440)
    beside = st.container(horizontal=True, vertical_alignment="center")

if name == ADD_A_MODEL:
    add_model_panel(study)
    st.stop()
if name in imported:
    with beside:
        about_imported(study, name, model := imported[name])
    if isinstance(model, InputError):
        st.error(literal(str(model)))
    else:
        top.markdown(f"{badges(model)}**{literal(model.question)}**")
        imported_panel(study, model)
    st.stop()

recheck: Callable[[], object]
if name in frozen:
    version, bedside = opened(study, frozen[name])
    source, threshold = loaded.frozen_run(study, version), version.threshold
    with top:
        question(study, version.question)
    with beside:
        freezing.about_frozen(study, version)
    recheck = partial(recheck_panel, study, version, bedside)
    equation = partial(frozen_equation_panel, study, version)
else:
    with top:
        source = running.shown_run(study)
    evidence = evidence if evidence and source is run else loaded.evidence(study, source)
    threshold, bedside = evidence.threshold, loaded.bedside(study, source, name)
    with beside:
        freezing.freeze_form(study, source, name)
    if not bedside.refits:
        with beside:
            obtain_range(source, name)
    recheck = partial(st.info, "A re-check tries a frozen model on a newer export. Freeze this one first.")
    equation = partial(equation_panel, source, evidence, name)

if not bedside.fields:
    st.warning("This model uses no variable, so it gives every patient the cohort's rate.")
    st.stop()
# What the study has confirmed since may be for another question than a frozen model's.
its_others = partial(others, source, name in frozen and bool(bedside.unconfirmed))
tabs(
    {
        "One patient": partial(
            one_patient, Panel(study, bedside, threshold, its_others), validated or name in frozen
        ),
        "Donor offer": partial(donor_offer, study, bedside),
        "Many patients": partial(many_patients, study, bedside),
        "Re-check": recheck,
        "Equation": equation,
    },
    "patient-tab",
)
if evidence and name not in frozen:
    confirm_variables(study, evidence, loaded.result(source, name), folded=True)
