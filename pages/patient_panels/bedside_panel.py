"""One patient: the form, and beside it the risk and its explanation."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import streamlit as st

from engine.bedside import (
    EXAMPLES,
    MADE_UP,
    NOT_A_DEVICE,
    NOT_CAUSES,
    Answer,
    Bedside,
    drivers_sentence,
    example_patients,
    in_hundred,
)
from engine.cohort import Variable, variables_of
from engine.errors import InputError
from engine.explain import Predictor
from engine.figures import patient as figures
from engine.report import summary_page
from engine.studies import Study, Version, in_use, version_named
from engine.validation import Interval
from pages.patient_panels import cautions, over_time
from pages.patient_panels.patient_files import patient_files, remembered
from pages.patient_panels.patient_form import Form
from pages.state import door, loaded, session
from pages.widgets.charts import chart
from pages.widgets.downloads import download
from pages.widgets.exhibits import tabs
from pages.widgets.heading import question
from pages.widgets.tables import table
from pages.widgets.text import literal

Others = Callable[[], Iterator[tuple[str, Predictor, bool]]]
"""Each model's label, its predictor, and whether it is provisional."""


@dataclass(frozen=True)
class Panel:
    """A `restricted` user may see nothing of the cohort's own patients, and take nothing away."""

    study: Study
    bedside: Bedside
    threshold: float
    others: Others | None = None
    restricted: bool = False

    @property
    def form(self) -> Form:
        return Form(self.bedside, f"patient-{self.study.id}")

    @property
    def score_fields(self) -> list[Variable]:
        """Those that only the clinical score needs."""
        fields = self.bedside.fields_of(self.bedside.score) if self.bedside.score else []
        return [field for field in fields if field not in self.bedside.fields]


def opened(study: Study, version: Version) -> tuple[Version, Bedside]:
    used, bedside = loaded.frozen(study, version)
    # Read again, since opening it may have recorded something, or made a successor.
    used = version_named(study, used.id) or used
    standing = in_use.standing(study, used, bedside)
    # One object while nothing changes, so that its answers are remembered.
    return used, remembered("standing", (bedside, standing), lambda: replace(bedside, **standing))


def frozen_panel(study: Study, version: Version, restricted: bool) -> None:
    version, bedside = opened(study, version)
    question(study, version.question)
    st.caption(f"{frozen_line(version)} {NOT_A_DEVICE}")
    one_patient(Panel(study, bedside, version.threshold, restricted=restricted))


def frozen_line(version: Version) -> str:
    return literal(
        f"{version.label}, frozen on {version.frozen.astimezone():%d %b %Y}, from {version.rows:,} rows with "
        f"{version.events:,} events. AUROC {Interval(*version.auroc)}. {version.evidence}"
    )


def one_patient(panel: Panel, settled: bool = True) -> None:
    """A model is not `settled` while its run goes on, since its cautions depend on the others' results."""
    if settled:
        session.redrawn_alone(partial(_form_and_answer, panel))
    else:
        # In the place of the fragment's own container, so that the end of the run does not rebuild the form.
        with st.container():
            _form_and_answer(panel)


def _form_and_answer(panel: Panel) -> None:
    bedside, form, metadata = panel.bedside, panel.form, panel.bedside.metadata
    left, right = st.container(key="bedside").columns([5, 6], gap="medium")
    with left:
        with st.container(horizontal=True, vertical_alignment="center"):
            st.button("New patient", on_click=form.clear, icon=":material/restart_alt:")
            if not panel.restricted:
                with st.popover("Load from a file", icon=":material/upload_file:"):
                    _load(panel)
        if form.made_up:
            _examples(panel, "Another example:")
        form.show(bedside.donor_fields(None if panel.restricted else panel.study.recipe.donor))
        if panel.score_fields:
            form.groups({"Only to compare with the clinical score": panel.score_fields}, "score", titled=True)
    values, faults = form.entered([*bedside.fields, *panel.score_fields])
    with right:
        code = metadata.event
        if len(metadata.classes) > 2:
            code = st.selectbox("Outcome", range(len(metadata.classes)), code, metadata.classes.__getitem__)
        with st.container(key="answer"):
            cautions.serious(bedside)
            inputs = (bedside, tuple(values.items()), code, panel.threshold)
            answer = remembered("answer-of", inputs, lambda: Answer(bedside, values, code, panel.threshold))
            if faults := faults or answer.faults:
                st.error(literal("\n".join(faults)), title="No risk can be given")
            elif not answer.given:
                _waiting(panel, answer)
            else:
                _risk(answer, form.made_up)
                _details(panel, answer)
                if not panel.restricted and st.button("Printable summary", icon=":material/print:"):
                    _summary(panel, answer)


def _waiting(panel: Panel, answer: Answer) -> None:
    started = any(value is not None for value in answer.values.values())
    advice = "The fields at the top matter most. Leave a field empty if it was not measured."
    st.info(advice, title="A few more values are needed" if started else "Enter a patient to see their risk")
    if started:
        st.progress(min(max(answer.enough, 0.0), 1.0))
    elif not panel.restricted:
        _examples(panel, "Or try a made-up patient:")


def _examples(panel: Panel, label: str) -> None:
    def fill(name: str) -> None:
        fields = list(variables_of(panel.bedside.metadata).values())
        panel.form.fill(fields, example_patients(panel.bedside).get(name, {}), made_up=True)

    with st.container(horizontal=True, vertical_alignment="center"):
        st.markdown(label, width="content")
        for name in EXAMPLES:
            st.button(name, key=f"{label}{name}", on_click=fill, args=[name])


@door.dialog("Printable summary")
def _summary(panel: Panel, answer: Answer) -> None:
    """A download would not wait for the last keystroke. The click that opens this does, and shuts the form."""
    risk = in_hundred(answer.risk).capitalize()
    st.markdown(f"{literal(f'Risk of {answer.outcome}')}: **{risk}**{cautions.badge(panel.bedside)}")
    page = summary_page(answer, panel.study.recipe.name, panel.study.about.synthetic, panel.form.made_up)
    download("Download the page", page, "risk-summary.html", type="primary")


def _risk(answer: Answer, made_up: bool) -> None:
    with st.container(border=True, horizontal=True, vertical_alignment="center"):
        with st.container(gap=None):
            example = f" :violet-badge[{MADE_UP}]" if made_up else ""
            st.markdown(literal(f"Risk of {answer.outcome}") + cautions.badge(answer.bedside) + example)
            st.header(in_hundred(answer.risk).capitalize(), anchor=False)
            st.markdown("  \n".join(f"{literal(name)}: **{text}**" for name, text in answer.facts.items()))
        st.image(
            figures.icon_array(answer.risk),
            width=140,
            alt=f"100 people, of whom {in_hundred(answer.risk)} are marked",
        )
    if answer.by_class:
        st.caption(literal("; ".join(f"{name}: {risk}" for name, risk in answer.by_class.items())))
    cautions.lesser(answer.bedside, answer.warnings)


@door.fragment
def _details(panel: Panel, answer: Answer) -> None:
    views = {"Why": partial(_why, answer), "What if": partial(_what_if, answer)}
    if answer.curves:
        views = {"Over time": partial(over_time.patient_curve, answer.curves, answer)} | views
    elif answer.bedside.cohort.time is not None and panel.others:
        views["Over time"] = partial(over_time.horizon_only)
    if not panel.restricted:
        views["Similar patients"] = partial(_similar, answer)
    if panel.others:
        views["Other models"] = partial(_other_models, panel.others, answer)
    tabs(views, "answer-tab")


def _why(answer: Answer) -> None:
    variables = answer.bedside.predictor.variables
    why = answer.why_by(over_time.pick_time(answer.curves) if answer.curves else None)
    st.markdown(literal(drivers_sentence(variables, answer.row, why.contributions)))
    chart(figures.waterfall(why, variables, answer.row), "SHAP waterfall of this patient's risk")
    ranged = (
        " The range is how far the risk moves over refits on resampled patients, and over values not measured."
        if answer.span is not None
        else ""
    )
    st.caption(f"SHAP values, in patients per 100, which add up to the risk. {NOT_CAUSES}{ranged}")


def _what_if(answer: Answer) -> None:
    fields = {field.name: field for field in answer.bedside.fields}
    field = fields[
        st.selectbox("If this were different", list(fields), format_func=lambda name: fields[name].label)
    ]
    if answer.curves:
        over_time.what_if_curves(answer.curves, answer, field)
        st.markdown(literal(f"Risk of {answer.outcome}"))
    grid, risks = answer.bedside.what_if(answer.values, field, answer.code)
    chart(figures.what_if(field, grid, risks, answer.values.get(field.name)), "The risk as one value changes")
    st.caption(f"Everything else stays as entered. {NOT_CAUSES}")


def _similar(answer: Answer) -> None:
    metadata, variables = answer.bedside.metadata, answer.bedside.predictor.variables
    similar = answer.bedside.domain.similar(answer.row)
    outcomes = [
        f"{label}: {count}" for label, count in zip(metadata.class_labels, similar.counts, strict=True)
    ]
    if similar.unknown:
        outcomes.append(f"left follow-up early: {similar.unknown}")
    st.markdown(
        f"**Of the {similar.patients} most similar patients in the cohort**  \n{literal('; '.join(outcomes))}"
    )
    rows = [
        {
            "Variable": variable.label,
            "This patient": variable.spell(own),
            "Typical of them": variable.spell(theirs),
        }
        for variable, own, theirs in zip(variables[:8], answer.row, similar.typical, strict=False)
    ]
    table(rows, "This patient beside the most similar")
    st.caption("So few patients give only a rough check, and the model learnt from these same patients.")


def _other_models(others: Others, answer: Answer) -> None:
    rows = []
    for label, predictor, provisional in others():
        risk, entered = answer.by_another(predictor, provisional)
        rows.append({"Model": label, "Risk": risk, "Its variables entered": entered})
    table(rows, "Each model's risk for this patient")
    st.caption("The more they disagree, the less any one risk should weigh. A model fills in what it lacks.")


def _load(panel: Panel) -> None:
    bedside, form = panel.bedside, panel.form
    uploads = patient_files(panel.study, bedside, "A file with a row for each patient", "load")
    if uploads is None:
        return

    try:
        inputs = (bedside.predictor.names, uploads.identity)
        patients = remembered("loaded-patients", inputs, partial(uploads.read, bedside.as_form_values))
    except InputError as error:
        st.error(literal(str(error)))
        return
    rows = patients.frame.index
    row = st.number_input("Row, as the spreadsheet numbers it", int(rows.min()), int(rows.max()))
    if row not in rows:
        st.info("That row holds no patient.")
        return
    at = rows.get_loc(row)
    for name, column in patients.names.items():
        st.text(f"{name}: {column.iat[at]}")
    if at in patients.faults:
        st.error(literal("\n".join(patients.faults[at])))
    elif st.button("Put in the form", type="primary"):
        # The form is drawn after this, so it shows the row at once.
        for remark in form.fill(list(variables_of(bedside.metadata).values()), patients.frame.iloc[at]):
            st.warning(literal(remark))
