"""The answer in one file, for a committee."""

from dataclasses import replace

import streamlit as st

from engine.report import Evidence, handover, zipped
from engine.store import OverviewJob, control_job
from engine.studies import manuscript_of, pack_of
from pages.result_panels import presenting
from pages.result_panels.confirming import confirm_variables
from pages.state import loaded
from pages.widgets import running
from pages.widgets.downloads import download
from pages.widgets.exhibits import show_verdict
from pages.widgets.heading import first, heading

study = heading("Report", "Files for the committee, for a journal, and for the statistician.")
run = running.shown_run(study)
running.progress(run)
evidence = loaded.evidence(study, run)
if not run.validated or not evidence.models:
    first("The pack can be made when the models have been validated.", "compare", "See the results so far")

if st.session_state.get(presenting.SLIDE) is not None:
    presenting.present(evidence, loaded.answers(study, run))
    st.stop()

show_verdict(evidence)
confirm_variables(study, evidence, evidence.focus, folded=True)


def now() -> Evidence:
    """The study can change between drawing the screen and a click."""
    return replace(evidence, superseded=tuple(study.changes_since(run)))


left, middle, right = st.columns(3, border=True)
with left:
    st.subheader("For the committee", anchor=False)
    st.write(
        "One page of answers, then the evidence. It opens and presents offline, prints to PDF, and holds no "
        "patient's own data."
    )
    st.button("Present now", icon=":material/slideshow:", on_click=presenting.go_to, args=(0,))
    download("Download the pack", lambda: pack_of(run, now()).html, "committee-pack.html", type="primary")
    download("Download its tables for Excel", lambda: pack_of(run, now()).workbook, "committee-tables.xlsx")
    name = evidence.focus.method.name
    parts = {
        "the threshold": True,
        "the subgroups": True,
        "what drives the model": name in evidence.overviews,
        "the shuffled-outcome control": name in evidence.controls,
    }
    included = [part for part, present in parts.items() if present]
    st.caption(f"It includes, as under Compare models: {'; '.join(included)}.")
    if name not in evidence.overviews:
        running.ask_for(run, OverviewJob(name), "Add what drives the model", "Not in the pack yet.")
    if name not in evidence.controls:
        running.ask_for(run, control_job(name), "Add a shuffled-outcome control", "Not in the pack yet.")
with middle:
    st.subheader("For a journal", anchor=False)
    st.write(
        "A draft paper in Word: methods, flow diagram, Table 1, the model, performance and the TRIPOD+AI checklist."
    )
    download("Download the manuscript", lambda: manuscript_of(run, now()).document, "manuscript.docx")
    download("Download its figures as SVG", lambda: zipped(manuscript_of(run, now()).figures), "figures.zip")
    st.caption("What only you can write is highlighted. It holds no patient's own data.")
with right:
    st.subheader("For the statistician", anchor=False)
    st.write(
        "Every held-out prediction with its fold, and the recipe that reproduces these figures from your files."
    )
    download("Download predictions and recipe", lambda: handover(now()), "statistician.zip")
    st.caption("This one is patient-level data, without identifiers. Share it as you would the export.")
