"""Watch the search for variables, and see how stable its choice is."""

import pandas as pd
import streamlit as st

from engine.figures.selection import agreement, convergence, stability
from engine.validation.tasks import Task
from pages.state import loaded, screens
from pages.widgets import running
from pages.widgets.charts import chart, live_chart
from pages.widgets.heading import first, heading
from pages.widgets.text import literal

study = heading("Feature selection", "Which variables matter, and would the search choose them again?")
run = running.shown_run(study)
searches = [method for method in run.methods if method.selects]
if not searches:
    first("None of this run's models searches for variables.", "compare", "Compare models")
method = searches[0]
if len(searches) > 1:
    by_label = {each.label: each for each in searches}
    method = by_label[
        st.segmented_control(
            "Search", list(by_label), default=method.label, required=True, label_visibility="collapsed"
        )
    ]
results = [result for result in loaded.results(run) if result.method.selects]
result = next((result for result in results if result.method == method), None)
labels = {variable.name: variable.label for variable in run.metadata.variables}


def search() -> None:
    if result:
        times, folds = result.times_chosen(), len(result.fold_variables)
        steady = sum(2 * times[name] > folds for name in result.variables)
        st.subheader(f"{len(result.variables)} of {len(labels)} variables chosen", anchor=False)
        again = (
            f"in more than half of the {folds} validation folds" if folds > 1 else "in the validated search"
        )
        chosen = literal("; ".join(labels[name] for name in result.variables))
        st.markdown(f"{chosen}. **{steady}** of them came up again {again}.")
    left, right = st.columns(2, gap="large")
    with left:
        st.markdown("**The search, on all patients**")
        history, alt = run.history(Task(method.name)), "Search score and diversity by iteration"
        if result:
            chart(convergence(history), alt)
        elif method.name not in run.failures():
            live_chart(
                lambda steps: convergence(history[:steps]), len(history), alt, f"{run.folder}{method.name}"
            )
        st.caption("This is a search score, not performance: the search steers by it, so it flatters.")
    with right:
        st.markdown("**How often each variable was chosen**")
        if result:
            chart(
                stability(times, folds, result.variables, labels), "Share of folds that chose each variable"
            )
            st.caption(
                "Each fold repeats the search without its held-out patients. Rare picks may be chance."
            )
        else:
            st.caption("This appears when the search has been repeated in every fold.")


running.progress(run, search)
if len(results) > 1:
    shares = pd.DataFrame(
        {each.method.label: pd.Series(each.times_chosen()) / len(each.fold_variables) for each in results}
    ).fillna(0)
    agreed = [labels[name] for name in shares.index[(shares > 0.5).all(axis=1)]]
    with st.expander(f"Where the searches agree: {literal('; '.join(agreed)) or 'on no variable'}"):
        st.caption(
            "The share of folds in which each search chose each variable. Agreement means over half, in all."
        )
        chart(agreement(shares, labels), "Share of folds in which each search chose each variable")
screens.next_step("compare", "Compare models on patients that they never saw")
