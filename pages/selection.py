"""Which variables the searches agree on, how they came to, and what each number of variables buys."""

from dataclasses import replace
from functools import partial

import streamlit as st

from engine.catalogue import FORM_SIZES, Method
from engine.report import (
    Searches,
    agreed_variables,
    agreement_exhibit,
    convergence_exhibit,
    growth_exhibit,
    searches_of,
    shorter_forms,
)
from engine.text import counted
from engine.validation import Task
from pages.state import loaded, screens
from pages.widgets import running
from pages.widgets.charts import live_chart
from pages.widgets.exhibits import show
from pages.widgets.heading import first, heading
from pages.widgets.text import literal

_MOST_NAMED = 12
_CURVE = "Short regression forms, then the recommended model."

study = heading("Feature selection")
run = running.shown_run(study)
methods = [method for method in run.methods if method.selects]
if not methods:
    first("None of this run's models searches for variables.", "compare", "Compare models")
metadata, validated = run.metadata, run.validated
results = {method: loaded.result(run, method.name) for method in run.finished_methods() if method.selects}


def searches_so_far() -> dict[Method, Searches]:
    def of(method: Method) -> Searches | None:
        histories = (run.history(task) for task in run.tasks if task.method == method.name)
        return searches_of(method.label, histories, results.get(method), metadata)

    failed = run.failures()
    return {method: found for method in methods if method.name not in failed and (found := of(method))}


def answer(searches: list[Searches]) -> None:
    agreed, n_variables = agreed_variables(searches), len(metadata.predictors)
    n_searches = sum(each.votes.shape[1] for each in searches)
    if n_searches == 1:
        headline = f"The first search chose {len(agreed)} of {counted(n_variables, 'variable')}"
    elif len(agreed) == n_variables:
        headline = "The searches leave no variable out"
    else:
        headline = f"The searches agree on {len(agreed) or 'none'} of {counted(n_variables, 'variable')}"
    st.subheader(
        headline + ("" if validated else " so far"),
        anchor=False,
        help="A variable is agreed on when every method chose it in more than half of its searches. "
        f"Searches finished: {n_searches}.",
    )
    if agreed and validated:
        more = f" and {len(agreed) - _MOST_NAMED} more" if agreed[_MOST_NAMED:] else ""
        st.markdown(literal("; ".join(agreed[:_MOST_NAMED])) + more)


def under_way() -> None:
    """The first method's searches as they run, and the others' choices as they come in."""
    searches, watched = searches_so_far(), methods[0]
    found, history = [*searches.values()], run.history(Task(watched.name))
    if found:
        answer(found)
    else:
        st.subheader("The first search is under way", anchor=False)
    left, right = st.columns(2, gap="large")
    with left:
        if found:
            frame = run.folder, *(each.votes.shape for each in found)
            live_chart(partial(agreement_exhibit, found), frame, "agreement")
        else:
            st.caption("The variables appear here as each search ends.")
    with right:
        live_chart(partial(convergence_exhibit, watched.label, history), (run.folder, len(history)), "search")
    if own := searches.get(watched):
        live_chart(partial(growth_exhibit, own), (run.folder, own.votes.shape), "growth")


def findings() -> None:
    searches, evidence = searches_so_far(), loaded.evidence(study, run)
    if not searches:
        return
    pick, forms = evidence.pick, shorter_forms(evidence)
    answer([*searches.values()])
    if not (pick and pick.beats_chance):
        st.warning("No model is clearly better than chance here, so any agreement may be luck.")
    curves = [replace(each, note=f"{_CURVE} {each.note}") for each in forms if each.figure]
    show(agreement_exhibit([*searches.values()]), *curves)
    if forms:
        with st.expander("Which variables each short form asks for"):
            show(forms[-1], titled=False)
    elif pick and pick.beats_chance and not evidence.forms and len(metadata.predictors) > min(FORM_SIZES):
        st.caption("To see what each number of variables buys, include Penalised logistic among the models.")

    st.subheader("How each method searched", anchor=False)
    by_label = {method.label: method for method in searches}
    label = next(iter(by_label))
    if len(by_label) > 1:
        label = st.segmented_control(
            "Method", list(by_label), default=label, required=True, label_visibility="collapsed"
        )
    result = results[method := by_label[label]]
    auroc = partial(evidence.auroc_of, code=metadata.event)
    asks = f"Its own model asks for {counted(len(result.variables), 'variable')}"
    text = evidence.naming(f"{asks}, with a validated AUROC of {auroc(result)}", metadata.event) + "."
    if pick and pick.result is result:
        text += f" It is the {evidence.role} model."
    elif pick:
        text += f" The {evidence.role} model is {pick.result.method.label}, at {auroc(pick.result)}."
    st.markdown(literal(text))
    show(growth_exhibit(searches[method]), convergence_exhibit(label, run.history(Task(method.name))))


if validated:
    running.progress(run)
    findings()
else:
    running.progress(run, under_way)
screens.next_step("compare", "Compare models on patients that they never saw")
