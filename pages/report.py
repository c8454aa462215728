"""The answer in one file, for a committee."""

import streamlit as st

from engine.report.handover import handover
from engine.report.pack import make_pack
from pages.components import loaded, running
from pages.components.downloads import download
from pages.components.heading import first, heading
from pages.components.text import literal

study = heading("Report", "One file for the committee, and one for its statistician.")
run = running.shown_run(study)
running.progress(run)
evidence = loaded.evidence(study, run)
if not run.validated or not evidence.models:
    first("The pack can be made when the models have been validated.", "compare", "See the results so far")

verdict = evidence.verdict
(st.success if verdict.favourable else st.warning)(
    literal(" ".join(verdict.sentences)), title=literal(verdict.headline)
)
left, right = st.columns(2, border=True)
with left:
    st.subheader("For the committee", anchor=False)
    st.write(
        "One page of answers, then the cohort, the plots, limits, methods and the TRIPOD+AI table. It opens in any "
        "browser with no network, prints to PDF, and holds no patient's own data. Its charts can be saved for slides."
    )
    download("Download the pack", lambda: make_pack(evidence).html, "committee-pack.html", type="primary")
    download("Download its tables for Excel", lambda: make_pack(evidence).workbook, "committee-tables.xlsx")
    st.caption(
        "It includes the threshold, subgroups, drivers and control that you chose under Compare models."
    )
with right:
    st.subheader("For the statistician", anchor=False)
    st.write(
        "Every held-out prediction with its fold, and the recipe that reproduces these figures from your files."
    )
    download("Download predictions and recipe", lambda: handover(evidence), "statistician.zip")
    st.caption("This one is patient-level data, without identifiers. Share it as you would the export.")
