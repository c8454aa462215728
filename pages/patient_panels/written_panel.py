"""An additive model written down, and the files in which it can leave the study."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from engine.bedside import ModelFile
from engine.errors import InputError
from engine.report import (
    TERMS_A_FIGURE,
    Evidence,
    calculator_page,
    equation_exhibits,
    points_exhibits,
    points_page,
    term_exhibits,
    worked_example,
)
from engine.studies import Run, Study, Version, Written, written_model, written_version
from pages.patient_panels.patient_files import remembered
from pages.widgets.downloads import download
from pages.widgets.exhibits import show, tabs
from pages.widgets.text import literal


def equation_panel(run: Run, evidence: Evidence, name: str) -> None:
    """Of this method or, if it is not additive, of the best that is."""
    _panel((evidence, name), partial(written_model, run, evidence, name, or_best=True))


def frozen_equation_panel(study: Study, version: Version) -> None:
    _panel((study.id, version, study.recipe.known), partial(written_version, study, version))


def _panel(inputs: object, make: Callable[[], Written]) -> None:
    try:
        written = remembered("written", inputs, make)
    except InputError as error:
        st.info(literal(str(error)))
        return
    if written.offer:
        st.info(literal(written.offer))
    model_in_writing(written.file, partial(_points, written))


def badges(model: ModelFile) -> str:
    marks = {"Synthetic data": model.synthetic, "Provisional": model.unconfirmed}
    return "".join(f":orange-badge[{mark}] " for mark, holds in marks.items() if holds)


def model_in_writing(model: ModelFile, points: Callable[[], None] | None = None) -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        download(
            "Model file", model.as_json, "model.json", help="For another hospital to import and re-check."
        )
        download(
            "Calculator",
            partial(calculator_page, model),
            "calculator.html",
            help="One page for a phone or a ward computer. It needs no network.",
        )
        st.caption(
            f"{badges(model)}Neither holds a patient's row, extreme value or rare category.", width="stretch"
        )
    if not model.knows_typical:
        show(*equation_exhibits(model))
        return
    views: dict[str, Callable[[], object]] = {
        "Terms": partial(_terms, model),
        "Formula": lambda: show(*equation_exhibits(model)),
        "Worked example": lambda: show(worked_example(model)),
    }
    tabs(views | ({"Points chart": points} if points else {}), "written-tab")


def _terms(model: ModelFile) -> None:
    first, count = 0, len(model.inputs)
    if count > TERMS_A_FIGURE:
        first = st.selectbox(
            "Variables, by influence",
            range(0, count, TERMS_A_FIGURE),
            format_func=lambda start: f"{start + 1} to {min(start + TERMS_A_FIGURE, count)}",
            width=200,
        )
    show(*term_exhibits(model, first), titled=False)


def _points(written: Written) -> None:
    with st.spinner("Validating the chart in each fold"):
        chart = written.chart
    download("One page to print", points_page(written.file, chart), "points-chart.html")
    bands, totals = points_exhibits(written.file, chart)
    st.markdown(literal(bands.note))
    show(replace(bands, note=""), totals)
