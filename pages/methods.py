"""The five papers on this cohort: each one's protocol beside validation, their experiments, and mixing their parts."""

from collections.abc import Callable
from functools import partial

import streamlit as st

from engine.catalogue import method_named
from engine.exhibit import Exhibit
from engine.figures import as_exhibit
from engine.papers import PAPERS, Paper
from engine.report import IMPROVED, as_published_rows, models_table, optimism_gap
from engine.store import ExperimentsJob, PublishedJob
from engine.text import counted
from pages.result_panels.mixing import PAPER_SETTINGS, mix_and_match
from pages.state import loaded
from pages.widgets import running
from pages.widgets.exhibits import show, tabs
from pages.widgets.heading import heading
from pages.widgets.text import literal

study = heading(
    "Published methods",
    "Five papers' methods on your patients: scored as each paper did, and properly validated.",
)
run = running.shown_run(study)
running.progress(run)
recipe = study.recipe
evidence = loaded.evidence(study, run)


def overview() -> None:
    if not evidence.gaps:
        st.info("Each published method appears here when it has been validated. Open its tab to run it.")
        return
    higher = sum(gap.published_auroc > gap.validated_auroc.value for gap in evidence.gaps)
    clearly = sum(gap.published_auroc > gap.validated_auroc.high for gap in evidence.gaps)
    st.markdown(
        f"Scored as its paper did, **{higher} of {counted(len(evidence.gaps), 'method')}** "
        f"{'looks' if higher == 1 else 'look'} better than under validation"
        + (f", **{clearly or 'none'}** by more than the 95% interval." if higher else ".")
    )
    show(*optimism_gap(evidence), titled=False)


def one_paper(paper: Paper) -> None:
    st.subheader(method_named(paper.method).label, anchor=False)
    st.caption(literal(paper.citation))
    for gap in (gap for gap in evidence.gaps if gap.paper == paper):
        figures = {
            paper.metric: (gap.published_headline, gap.validated_headline),
            "Mean AUROC" if len(evidence.metadata.classes) > 2 else "AUROC": (
                gap.published_auroc,
                gap.validated_auroc,
            ),
        }
        rows = [
            {"Metric": name, "Paper's protocol": f"{theirs:.2f}", "Validated": f"{ours:.2f}"}
            for name, (theirs, ours) in reversed(figures.items())
        ]
        st.markdown(gap.reason)
        note = f"Both figures are from your patients, not from the paper. {IMPROVED}"
        show(Exhibit("The paper's protocol beside validation", note, rows), titled=False)
    if caution := as_published_rows(evidence):
        st.caption(caution)
    if paper.name in PAPER_SETTINGS:
        PAPER_SETTINGS[paper.name](study, recipe, run.metadata)
    purpose = "With its comparators, each validated on the same folds."
    running.ask_for(run, ExperimentsJob(paper.name), "Run its experiments", purpose, recipe)

    finished = {method.name for method in run.finished_methods(comparators=True)}
    for title, names in run.comparisons(paper).items():
        if results := [loaded.result(run, name) for name in names if name in finished]:
            show(models_table(results, f"{title}, validated"))
    panels = [
        panel
        for job in (ExperimentsJob, PublishedJob)
        if (found := run.findings(job(paper.name)))
        for panel in found.panels
    ]
    if paper.method in finished:
        panels += paper.from_validation(loaded.result(run, paper.method), run.cohort)
    show(*map(as_exhibit, panels))


views: dict[str, Callable[[], None]] = {paper.title: partial(one_paper, paper) for paper in PAPERS.values()}
tabs(
    {"Overview": overview, **views, "Mix and match": partial(mix_and_match, study, recipe)},
    "methods-tab",
)
