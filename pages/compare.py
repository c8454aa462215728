"""Is it better than what we use, and can its numbers be trusted?"""

from collections.abc import Callable

import streamlit as st

from engine.figures import overview as overviews
from engine.report import how_follow_up_ended, over_time, performance, published_check, robustness, survival
from engine.store import OverviewJob, control_job
from pages.result_panels.confirming import confirm_variables
from pages.result_panels.markers import marker_panel
from pages.result_panels.outside import show_validation
from pages.state import loaded, screens
from pages.study_panels.attempts import attempts_panel
from pages.widgets import running
from pages.widgets.bound import bound, setting
from pages.widgets.charts import chart
from pages.widgets.exhibits import folds, show, show_verdict, tabs
from pages.widgets.heading import heading
from pages.widgets.text import literal

study = heading("Compare models")
run = running.shown_run(study)
running.progress(run)
evidence = loaded.evidence(study, run)
metadata = evidence.metadata
if not evidence.models:
    st.caption("Each model appears here when it has been validated.")
    st.stop()

if not run.validated:
    show(performance.models_table(evidence.results), titled=False)
    st.stop()

show_verdict(evidence)
code = metadata.event
if len(metadata.classes) > 2:
    code = st.selectbox(
        "Outcome", range(len(metadata.classes)), code, metadata.classes.__getitem__, width=300
    )
show(performance.auroc_chart(evidence, code), titled=False)
confirm_variables(study, evidence, evidence.focus)

labels = {result.method.name: result.method.label for result in (*evidence.models, *evidence.forms)}
name = st.selectbox(
    "Look closer at",
    list(labels),
    list(labels).index(evidence.focus.method.name),
    labels.__getitem__,
    width=340,
)
model = evidence.named(name) or evidence.focus
with st.container():
    if model is not evidence.focus and not evidence.superseded:
        confirm_variables(study, evidence, model, folded=True)


def ranking() -> None:
    everyone = st.toggle("Draw every model")
    shown = (
        list(dict.fromkeys([model, *evidence.models])) if everyone else performance.beside(evidence, model)
    )
    show(*performance.ranking(evidence, shown, code))


def decisions() -> None:
    now = 100 * evidence.threshold_for(code)
    # Whole numbers would flag nobody when the event is rare.
    fine = now < 1 or metadata.event_rate < 0.01
    bound(
        st.slider,
        "Flag a patient at this risk or more, in 100",
        study,
        now if fine else round(now),
        lambda recipe, percent: recipe.changed(threshold=round(percent / 100, 6)),
        *((min(0.01, now), max(5.0, now), 0.01) if fine else (1, 99)),
    )
    show(*performance.consequences(evidence, model, code))


def subgroups() -> None:
    chosen, columns = evidence.groupings, evidence.groupable
    bound(
        st.multiselect,
        "Split by",
        study,
        chosen,
        setting("subgroups"),
        columns,
        format_func=metadata.label_of,
    )
    show(*(robustness.by_subgroup(evidence, model, column, code) for column in chosen))


def drivers() -> None:
    if name not in evidence.overviews:
        running.ask_for(
            run, OverviewJob(name), "Work out what drives this model", "SHAP values for a sample of patients."
        )
        return
    found = evidence.overview(model, code)
    if found is None:
        st.info(literal(f'This run holds the drivers of "{metadata.classes[metadata.event]}" only.'))
        return
    left, right = st.columns(2, gap="large")
    with left:
        show(*robustness.drivers(evidence, model, code))
    with right:
        st.markdown(f"**{literal(evidence.naming('Which way it moves', code))}**")
        chart(overviews.beeswarm(found, evidence.cohort), "Each patient's SHAP value for each variable")
        st.caption("A dot for each patient, shaded by their value. Grey was not measured.")
    order = overviews.by_importance(found)
    place = st.selectbox(
        "Risk against", order, format_func=lambda at: metadata.variables[found.variables[at]].label, width=340
    )
    chart(overviews.dependence(found, evidence.cohort, place), "SHAP value against the variable's value")


def control() -> None:
    show(*robustness.control(evidence, model, code))
    if name not in evidence.controls:
        running.ask_for(
            run, control_job(name), "Run a shuffled-outcome control", "An honest method finds nothing in it."
        )
    st.caption("To test on later patients, another centre or a second file, see Settings on the Data screen.")


views = {
    "Every model": lambda: show(
        performance.league(evidence, code), performance.head_to_head(evidence, code)[0]
    ),
    "Ranking": ranking,
    "Calibration": lambda: show(*performance.risks(evidence, model, code)),
    "Decisions": decisions,
    "Subgroups": subgroups,
    "What drives it": drivers,
}
if evidence.cohort.time is not None:
    views["Over time"] = lambda: show(
        *over_time(evidence, model), *survival(evidence, model), *how_follow_up_ended(evidence)
    )
tabs(views, "compare-tab")

questions: dict[str, Callable[[], object]] = {
    "Does a marker add anything?": lambda: marker_panel(study, evidence, code),
    "What are the models' accuracy, precision and recall?": lambda: show(
        performance.head_to_head(evidence, code)[1]
    ),
    "Would it find a signal in shuffled outcomes?": control,
    "How did earlier attempts do?": lambda: attempts_panel(study, run),
}
if forms := robustness.shorter_forms(evidence, code):
    questions = {"Would fewer variables do as well?": lambda: show(*forms)} | questions
if published := published_check(evidence):
    questions = {"How does the published model do here?": lambda: show_validation(published)} | questions
folds(questions, "compare-question")
screens.next_step("patient", "Explain one patient's risk")
