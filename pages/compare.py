"""Every model on the same held-out patients."""

import streamlit as st

from engine.figures.performance import roc_curves
from engine.validation.comparison import recommend
from engine.validation.verdict import verdict
from pages.components import loaded, running, screens
from pages.components.charts import chart
from pages.components.heading import heading
from pages.components.tables import models_table
from pages.components.text import literal

study = heading("Compare models", "How well each model does on patients that it never saw.")
run = running.shown_run(study)
running.progress(run)
results, cohort = loaded.results(run), run.description
if not results:
    st.stop()

finished = len(results) + len(run.failures()) >= len(run.methods)
chosen = recommend(results) if finished else None
if finished:
    headline, detail = verdict(results, cohort)
    (st.success if chosen and chosen.beats_chance else st.warning)(literal(detail), title=headline)

models_table(results, chosen)
repeats, folds = len(run.splits), run.splits.max() + 1
averaged = (
    " With several outcomes, it is averaged over each against the rest." if len(cohort.classes) > 2 else ""
)
st.caption(
    "**AUROC** is the chance that a patient with the event is ranked above one without: 0.5 is a coin toss."
    f"{averaged} **Log loss** is the error in the risks: lower is better. From {folds} folds"
    f"{f', repeated {repeats} times' if repeats > 1 else ''}, on {cohort.patients:,} patients with "
    f"{cohort.events:,} events. Everything that learns was fitted inside the folds."
)

st.subheader("Cases caught against false alarms", anchor=False)
code = cohort.event
if len(cohort.classes) > 2:
    code = st.selectbox("Outcome", range(len(cohort.classes)), code, cohort.classes.__getitem__, width=320)
chart(roc_curves(results, code), "ROC curve of each model")
screens.next_step("patient", "Explain one patient's risk")
