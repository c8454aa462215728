"""Is it better than what we use, and can its numbers be trusted?"""

import streamlit as st

from engine.figures import overview as overviews
from engine.models.catalogue import SHUFFLED
from engine.report import performance, robustness
from engine.report.time_to_event import survival
from engine.studies.plan import OVERVIEW
from engine.validation.subgroups import grouping_columns
from pages.components import loaded, running, screens
from pages.components.bound import bound, setting
from pages.components.charts import chart
from pages.components.exhibits import show, tabs
from pages.components.heading import heading
from pages.components.text import literal

study = heading("Compare models", "Is it better than what you use, and can its risks be trusted?")
run = running.shown_run(study)
running.progress(run)
evidence = loaded.evidence(study, run)
about = evidence.about
if not evidence.models:
    st.caption("Each model appears here when it has been validated.")
    st.stop()

if run.validated:
    verdict = evidence.verdict
    (st.success if verdict.favourable else st.warning)(
        literal(" ".join(verdict.sentences)), title=literal(verdict.headline)
    )
    show(performance.league(evidence), titled=False)
else:
    show(performance.models_table(evidence.results), titled=False)
    st.stop()

with st.container(horizontal=True):
    names = [result.method.name for result in (*evidence.models, *evidence.forms)]
    labels = {result.method.name: result.method.label for result in (*evidence.models, *evidence.forms)}
    name = st.selectbox(
        "Look closer at", names, names.index(evidence.focus.method.name), labels.__getitem__, width=340
    )
    code = about.event
    if len(about.classes) > 2:
        code = st.selectbox("Outcome", range(len(about.classes)), code, about.classes.__getitem__, width=300)
model = evidence.named(name) or evidence.focus


def ranking() -> None:
    everyone = st.toggle("Draw every model")
    shown = (
        list(dict.fromkeys([model, *evidence.models])) if everyone else performance.beside(evidence, model)
    )
    show(*performance.ranking(evidence, shown, code))


def decisions() -> None:
    bound(
        st.slider,
        "Flag a patient at this risk or more, in 100",
        study,
        round(100 * evidence.threshold),
        lambda recipe, percent: recipe.changed(threshold=percent / 100),
        1,
        99,
    )
    show(*performance.consequences(evidence, model, code))


def subgroups() -> None:
    follow_up = evidence.recipe.outcome and evidence.recipe.outcome.time
    columns = [column for column in grouping_columns(evidence.cohort) if column != follow_up]
    chosen = [name for name in evidence.recipe.subgroups if name in columns] or columns[:2]
    bound(
        st.multiselect, "Split by", study, chosen, setting("subgroups"), columns, format_func=about.label_of
    )
    show(*(robustness.by_subgroup(evidence, model, column) for column in chosen))


def drivers() -> None:
    found = evidence.overviews.get(name)
    if found is None:
        running.ask_for(
            run, name + OVERVIEW, "Work out what drives this model", "SHAP values for a sample of patients."
        )
        return
    left, right = st.columns(2, gap="large")
    with left:
        show(*robustness.drivers(evidence, model))
    with right:
        st.markdown("**Which way it moves**")
        chart(overviews.beeswarm(found, evidence.cohort), "Each patient's SHAP value for each variable")
        st.caption("A dot for each patient, shaded by their value. Grey was not measured.")
    order = overviews.by_importance(found)
    place = st.selectbox(
        "Risk against", order, format_func=lambda at: about.variables[found.variables[at]].label, width=340
    )
    chart(overviews.dependence(found, evidence.cohort, place), "SHAP value against the variable's value")


def checks() -> None:
    show(*performance.head_to_head(evidence), *robustness.control(evidence, model))
    if name not in evidence.controls:
        running.ask_for(
            run, name + SHUFFLED, "Run a shuffled-outcome control", "An honest method finds nothing in it."
        )
    st.caption("To test on later patients, another centre or a second file, see Settings on the Data screen.")


views = {
    "Ranking": ranking,
    "Calibration": lambda: show(*performance.risks(evidence, model, code)),
    "Decisions": decisions,
    "Head to head": checks,
    "Subgroups": subgroups,
    "What drives it": drivers,
}
if forms := robustness.shorter_forms(evidence):
    views["Shorter forms"] = lambda: show(*forms)
if evidence.cohort.time is not None:
    views["Survival"] = lambda: show(*survival(evidence, model))
tabs(views, "compare-tab")
screens.next_step("patient", "Explain one patient's risk")
