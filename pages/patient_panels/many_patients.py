"""A file of patients scored at once: a ward, or the candidates for one donor's organ."""

from collections.abc import Callable
from functools import partial

import numpy as np
import streamlit as st
from numpy.typing import NDArray
from streamlit.delta_generator import DeltaGenerator

from engine.bedside import (
    NOT_AN_ALLOCATION,
    NOT_CAUSES,
    Bedside,
    Values,
    drivers_sentence,
    example_patients,
    in_hundred,
    made_up_list,
    range_in_hundred,
)
from engine.errors import InputError
from engine.figures.patient import waterfall
from engine.report import DRIVERS, EXPLAINED_AT_ONCE, Scored, workbook
from engine.studies import Study
from engine.text import counted
from pages.patient_panels import cautions, over_time
from pages.patient_panels.patient_files import Uploads, patient_files, remembered
from pages.patient_panels.patient_form import Form
from pages.state import door
from pages.widgets.bound import bound
from pages.widgets.charts import chart
from pages.widgets.downloads import download
from pages.widgets.tables import page_of, wrapped_table
from pages.widgets.text import literal

_MOST_SHOWN = 2_000
_MOST_NAMED = 3
_ROWS_A_REPORT = 5


def many_patients(study: Study, bedside: Bedside) -> None:
    uploads = patient_files(
        study, bedside, "A file with a row for each patient, and the cohort's column names", "many"
    )
    if uploads or st.toggle("Try it on made-up patients"):
        _scored(study, bedside, uploads, {})


def donor_offer(study: Study, bedside: Bedside) -> None:
    st.info(NOT_AN_ALLOCATION)
    fields, donor = {field.name: field for field in bedside.fields}, bedside.donor_fields(study.recipe.donor)
    bound(
        st.multiselect,
        "Which variables describe the donor or the offer?",
        study,
        [field.name for field in donor],
        # Another model's donor variables stay marked.
        lambda recipe, names: recipe.changed(
            donor=[*(each for each in recipe.donor or () if each not in fields), *names]
        ),
        list(fields),
        format_func=lambda name: fields[name].label,
        placeholder="Choose at least one",
    )
    if not donor:
        return
    form = Form(bedside, f"donor-{study.id}")
    form.groups({"The donor": donor}, "donor", titled=True)

    def try_examples() -> None:
        form.fill(donor, example_patients(bedside).get("Typical", {}), made_up=True)

    with st.container(horizontal=True):
        st.button("New donor", on_click=form.clear, icon=":material/restart_alt:")
        st.button("Try a made-up donor and candidates", on_click=try_examples, type="tertiary")
    with st.expander("Use your own candidates") if form.made_up else st.container():
        label = "The candidates, a row for each. Any donor columns in it are ignored"
        uploads = patient_files(study, bedside, label, "candidates")
    values, faults = form.read(donor)
    if faults:
        st.error(literal("\n".join(faults)), title="No risk can be given")
    elif all(value is None for value in values.values()):
        st.caption("Enter the donor, and add the list of candidates.")
    elif uploads or form.made_up:
        _scored(study, bedside, uploads, values, form.made_up)


def _scored(
    study: Study, bedside: Bedside, uploads: Uploads | None, donor: Values, made_up_donor: bool = False
) -> None:
    """With no `uploads`, the patients are made up."""
    made_up = made_up_donor or uploads is None

    def score() -> Scored:
        with st.spinner("Working out the risks"):
            read = partial(bedside.from_file, donor=donor)
            assessed = uploads.read(read) if uploads else made_up_list(bedside, donor)
            return Scored(bedside, assessed, donor, made_up=made_up)

    with st.container(key="answer"):
        try:
            scored = remembered(
                f"scored-{bool(donor)}",
                (bedside, uploads and uploads.identity, made_up, tuple(donor.items())),
                score,
            )
        except InputError as error:
            st.error(literal(str(error)), title="No risk can be given")
            return
        refused = scored.assessed.refused
        title = f"Risk of {bedside.metadata.event_label}, for {counted(int((~refused).sum()), 'patient')}"
        st.subheader(literal(title) + cautions.badge(bedside), anchor=False)
        cautions.serious(bedside)
        _name_rows(scored, refused, "No risk for")
        _name_rows(scored, ~refused & np.array(list(map(bool, scored.assessed.warnings))), "A warning for")
        table = st.empty()
        draw = partial(_table, table, scored, page_of(len(refused), f"scored-page-{bool(donor)}"))
        draw()
        st.caption(
            f"In the file's order. The cohort's average is {in_hundred(bedside.metadata.event_rate, False)}."
        )
        cautions.lesser(bedside)
        # The risks are on screen by now, and do not wait for SHAP.
        with st.container(horizontal=True, vertical_alignment="center"):
            _explain(scored, scored.unexplained(EXPLAINED_AT_ONCE), draw)
            download(
                "Download for Excel",
                lambda: workbook([scored.table()], study.about.synthetic),
                "risks.xlsx",
                type="primary",
            )
            offer, left = st.empty(), scored.unexplained()
            if left and offer.button("Explain every row", icon=":material/play_arrow:"):
                offer.empty()
                _explain(scored, left, draw)
        if not refused.all():
            _one_of_them(scored)


def _name_rows(scored: Scored, which: NDArray[np.bool_], title: str) -> None:
    """Above the table, where a warning cannot be off screen."""
    assessed, rows = scored.assessed, np.flatnonzero(which)
    lines = [
        f"Row {assessed.patients.frame.index[at]}: {' '.join(assessed.warnings[at])}"
        for at in rows[:_MOST_NAMED]
    ]
    if lines:
        st.warning(literal("\n".join(lines)), title=f"{title} {counted(len(rows), 'row')}")


def _explain(scored: Scored, rows: list[int], draw: Callable[[], None]) -> None:
    """What is done is kept, so a click that interrupts it loses nothing."""
    progress = st.empty()
    for done in scored.explaining(rows):
        # Not after every row, since the browser takes longer to redraw than a quick model to explain.
        if done % _ROWS_A_REPORT == 1:
            text = f"Working out what drives each risk: {done:,} of {len(rows):,}"
            progress.progress(done / len(rows), text)
    progress.empty()
    if rows:
        draw()


def _table(place: DeltaGenerator, scored: Scored, page: range) -> None:
    assessed, shown, mark = scored.assessed, [], scored.mark
    risks = assessed.probabilities[:, scored.bedside.metadata.event]
    warned = any(assessed.warnings[at] for at in page)
    for at in page:
        risk, refused = risks[at], assessed.refused[at]
        cells = {"Row": assessed.patients.frame.index[at]}
        cells |= {title: names[at] for title, names in list(scored.names.items())[:2]}
        marked = f" ({mark.lower()})" if mark else ""
        cells["Risk"] = "None given" if refused else in_hundred(risk).capitalize() + marked
        if scored.spans is not None:
            cells["Range"] = "" if refused else range_in_hundred(*scored.spans[at])
        if warned:
            cells["Warnings"] = " ".join(assessed.warnings[at])
        shown.append(cells | dict(zip(DRIVERS, scored.drivers(at), strict=True)))
    wrapped_table(place, shown, "Each patient's risk")


@door.fragment
def _one_of_them(scored: Scored) -> None:
    assessed, variables = scored.assessed, scored.bedside.predictor.variables

    def named(at: int) -> str:
        row, names = assessed.patients.frame.index[at], scored.names.get("Patient")
        return f"Patient {names[at]} (row {row})" if names and names[at] else f"Row {row}"

    rows = (~assessed.refused).nonzero()[0][:_MOST_SHOWN].tolist()
    if scored.curves:
        over_time.candidates_curves(scored.curves, scored, rows, named)
    at = st.selectbox("Explain one", rows, 0, named, width=340)
    row, why = assessed.rows[at], scored.why(at)
    drivers = literal(drivers_sentence(variables, row, why.contributions))
    st.markdown(f"**{in_hundred(why.risk).capitalize()}.**{cautions.badge(scored.bedside)} {drivers}")
    if assessed.warnings[at]:
        st.warning(literal("\n".join(assessed.warnings[at])))
    chart(waterfall(why, variables, row), "SHAP waterfall of this patient's risk")
    st.caption(f"SHAP values, in patients per 100. {NOT_CAUSES}")
