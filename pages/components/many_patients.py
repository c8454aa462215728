"""A file of patients scored at once: a ward, or the candidates for one donor's organ."""

from functools import partial

import pandas as pd
import streamlit as st

from engine.explain.answer import NOT_CAUSES
from engine.explain.assessment import Assessment
from engine.explain.bedside import Bedside, Values
from engine.explain.shapley import explain
from engine.explain.wording import drivers_sentence, in_hundred, range_in_hundred
from engine.figures.patient import waterfall
from engine.report.evidence import Exhibit
from engine.report.scored import scored_table
from engine.report.workbook import workbook
from engine.studies.study import Study
from engine.tables.table import counted
from pages.components import door
from pages.components.bound import bound
from pages.components.charts import chart
from pages.components.downloads import download
from pages.components.patient_files import Uploads, patient_files, remembered
from pages.components.patient_form import Form
from pages.components.text import literal

_MOST_SHOWN = 2_000


def many_patients(study: Study, bedside: Bedside) -> None:
    if uploads := patient_files(
        bedside, "A file with a row for each patient, and the cohort's column names", "many"
    ):
        _scored(study, bedside, uploads, {})


def donor_offer(study: Study, bedside: Bedside) -> None:
    st.info(
        "This informs a discussion, and is no allocation policy. The model saw only patients who were "
        "transplanted, so it cannot say who would gain most."
    )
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
    st.button("New donor", on_click=form.clear, icon=":material/restart_alt:")
    uploads = patient_files(
        bedside, "The candidates, a row for each. Any donor columns in it are ignored", "candidates"
    )
    values, faults = form.read(donor)
    if faults:
        st.error(literal("\n".join(faults)), title="No risk can be given")
    elif all(value is None for value in values.values()):
        st.caption("Enter the donor, and add the list of candidates.")
    elif uploads:
        _scored(study, bedside, uploads, values)


def _scored(study: Study, bedside: Bedside, uploads: Uploads, donor: Values) -> None:
    def score() -> tuple[Assessment, Exhibit]:
        with st.spinner("Working out the risks"):
            assessed = uploads.read(partial(bedside.from_file, donor=donor))
            return assessed, scored_table(bedside, assessed)

    with st.container(key="answer"):
        assessed, exhibit = remembered("scored", (bedside, uploads.identity, tuple(donor.items())), score)
        rows, refused = exhibit.rows or [], int(assessed.refused.sum())
        st.subheader(literal(f"{exhibit.title}, for {counted(len(rows) - refused, 'patient')}"), anchor=False)
        if refused:
            reasons = [
                f"Row {rows[at]['Row']}: {rows[at]['Warnings']}" for at in assessed.refused.nonzero()[0][:3]
            ]
            st.warning(literal("\n".join(reasons)), title=f"No risk for {counted(refused, 'row')}")
        for caution in bedside.cautions:
            st.warning(literal(caution))
        _table(bedside, assessed, rows)
        download(
            "Download for Excel",
            lambda: workbook([exhibit], study.about.synthetic),
            "risks.xlsx",
            type="primary",
        )
        if refused < len(rows):
            _one_of_them(bedside, assessed, rows)


def _table(bedside: Bedside, assessed: Assessment, rows: list[dict]) -> None:
    shown, risks = [], assessed.probabilities[:, bedside.about.event]
    for row, risk, refused in zip(rows[:_MOST_SHOWN], risks, assessed.refused, strict=False):
        cells = {name: row[name] for name in ("Row", "Patient") if name in row}
        cells["Risk"] = "None given" if refused else in_hundred(risk).capitalize()
        if "Range from" in row:
            ends = (float(row[end] or "nan") / 100 for end in ("Range from", "Range to"))
            cells["Range"] = "" if refused else range_in_hundred(*ends)
        shown.append(cells | {name: row[name] for name in ("Raised most by", "Lowered most by", "Warnings")})
    st.dataframe(pd.DataFrame(shown), hide_index=True, alt="Each patient's risk")
    rest = (
        f" The first {_MOST_SHOWN:,} are shown; the download has them all." if len(rows) > _MOST_SHOWN else ""
    )
    st.caption(
        f"In the file's order. The cohort's average is {in_hundred(bedside.about.event_rate, False)}.{rest}"
    )


@door.fragment
def _one_of_them(bedside: Bedside, assessed: Assessment, rows: list[dict]) -> None:
    def named(at: int) -> str:
        row, patient = rows[at]["Row"], rows[at].get("Patient")
        return f"Patient {patient} (row {row})" if patient else f"Row {row}"

    at = st.selectbox(
        "Explain one", (~assessed.refused).nonzero()[0][:_MOST_SHOWN].tolist(), 0, named, width=340
    )
    row, variables = assessed.rows[at], bedside.predictor.variables
    why = explain(bedside.predictor, row)
    st.markdown(
        f"**{in_hundred(why.risk).capitalize()}.** {literal(drivers_sentence(variables, row, why.contributions))}"
    )
    if assessed.warnings[at]:
        st.warning(literal("\n".join(assessed.warnings[at])))
    chart(waterfall(why, variables, row), "SHAP waterfall of this patient's risk")
    st.caption(f"SHAP values, in patients per 100. {NOT_CAUSES}")
