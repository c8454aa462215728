"""The five papers on this cohort: as published beside validated, their experiments, and mixing their parts."""

import streamlit as st

from engine.figures.panels import optimism
from engine.models.catalogue import method_named
from engine.papers import PAPERS, experiments_job, published_job
from engine.papers.findings import Paper
from pages.components import loaded, running
from pages.components.charts import chart
from pages.components.heading import heading
from pages.components.mixing import PAPER_SETTINGS, mix_and_match
from pages.components.panels import show_panels
from pages.components.tables import models_table, table
from pages.components.text import duration, literal

study = heading("Methods", "Each paper's own protocol on your cohort, beside what validation shows.")
run = running.shown_run(study)
running.progress(run)
recipe = study.recipe
gaps = run.gaps(loaded.results(run))


def overview() -> None:
    if not gaps:
        st.info("Each published method appears here when it has been validated.")
        return
    chart(optimism(gaps), "Each method's AUROC as published and as validated")
    rows = [
        {
            "Method": gap.label,
            "As published": f"{gap.published_auroc:.2f}",
            "Validated": f"{gap.validated_auroc.value:.2f}",
            "Why they differ": gap.reason,
        }
        for gap in gaps
    ]
    table(rows, "AUROC as published and as validated, and why they differ")
    st.caption("Both columns are AUROC on your cohort. Only validated models reach the Patient screen.")


def one_paper(paper: Paper) -> None:
    st.subheader(method_named(paper.method).label, anchor=False)
    st.caption(literal(paper.citation))
    for gap in (gap for gap in gaps if gap.paper == paper):
        figures = {
            "AUROC": (gap.published_auroc, gap.validated_auroc.value),
            paper.metric: (gap.published_headline, gap.validated_headline),
        }
        rows = [
            {"Metric": name, "As published": f"{theirs:.2f}", "Validated": f"{ours:.2f}"}
            for name, (theirs, ours) in figures.items()
        ]
        table(rows, "The paper's protocol beside validation")
        st.markdown(gap.reason)
    if paper.name in PAPER_SETTINGS:
        PAPER_SETTINGS[paper.name](study, recipe, run.description)
    if run.recipe.fingerprint == recipe.fingerprint and (seconds := run.seconds_for(paper, recipe)):
        with st.container(horizontal=True, vertical_alignment="center"):
            if st.button("Run its experiments", type="primary", icon=":material/science:"):
                study.prepare(recipe, run.cohort, [paper.name]).start()
                st.rerun()
            st.caption(f"With its comparators, each validated on the same folds: about {duration(seconds)}.")

    finished = {method.name for method in run.finished_methods(comparators=True)}
    for title, names in run.comparisons(paper).items():
        if results := [loaded.result(run, name) for name in names if name in finished]:
            st.markdown(f"**{title}, validated**")
            models_table(results)
    panels = [
        panel
        for job in (experiments_job, published_job)
        if (found := run.findings(job(paper)))
        for panel in found.panels
    ]
    if paper.method in finished:
        panels += paper.from_validation(loaded.result(run, paper.method), run.cohort)
    show_panels(panels)


names = ["The optimism gap", *(paper.organ for paper in PAPERS.values()), "Mix and match"]
first, *middle, last = st.tabs(names, key="methods-tab", on_change="rerun")
if first.open:
    with first:
        overview()
for tab, paper in zip(middle, PAPERS.values(), strict=True):
    if tab.open:
        with tab:
            one_paper(paper)
if last.open:
    with last:
        mix_and_match(study, recipe)
