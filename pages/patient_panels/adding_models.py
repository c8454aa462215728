"""Bringing in a model from elsewhere: a model file, or printed coefficients typed in."""

from typing import Any

import streamlit as st
from pydantic import ValidationError

from engine.bedside import ENTERS_AS, ModelFile, TypedModel, parse_model_file, typed_model_file
from engine.errors import InputError
from engine.recipe import DAYS_IN, plainly
from engine.studies import Study, import_model
from engine.tables import typed_number
from pages.patient_panels.model_choice import model_key
from pages.widgets.exhibits import tabs
from pages.widgets.text import literal

_FIRST_LINES = 3
# Each field of a term: its title, share of the width, and what it means.
_FIELDS = {
    "variable": ("Variable", 4, "A category takes one line for each of its values."),
    "unit": ("Unit", 2, "As the model's authors give it, such as mg/dL."),
    "enters": ("Enters", 3, None),
    "coefficient": ("Coefficient", 2.2, None),
    "at": ("Cut-off or category", 3, None),
    "minus": ("Minus", 1.5, "For (age − 50) / 10, this is 50. It is subtracted after any log."),
    "per": ("Per", 1.5, "For (age − 50) / 10, this is 10."),
}


def add_model_panel(study: Study) -> None:
    tabs(
        {"Type in a published model": lambda: _type_in(study), "Import a model file": lambda: _import(study)},
        "adding-tab",
    )


def _use(study: Study, model: ModelFile) -> None:
    st.session_state[model_key(study)] = import_model(study, model)
    st.rerun()


def _import(study: Study) -> None:
    with st.form("import-model", border=False):
        file = st.file_uploader("A model file from Graftwise", ["json"])
        if st.form_submit_button("Import the model", type="primary") and file:
            try:
                _use(study, parse_model_file(file.getvalue(), file.name))
            except InputError as error:
                st.error(literal(str(error)))


def _type_in(study: Study) -> None:
    def kept(name: str) -> dict[str, Any]:
        return {"key": f"typed-{study.id}-{name}", "persist_state": "session"}

    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.text_input("Name of the model", placeholder="Mayo score", **kept("name"))
        event = st.text_input("It predicts", placeholder="death", **kept("event"))
        kind = st.selectbox("Kind", ["Logistic", "Cox"], width=120, **kept("kind"))
        horizon = st.text_input("Within", width=90, help="The horizon, if it has one.", **kept("horizon"))
        unit = st.selectbox("Unit of time", list(DAYS_IN), 3, width=120, **kept("unit"))
    count, lines = f"typed-{study.id}-lines", []
    with st.container(gap="xxsmall"):
        for line in range(st.session_state.setdefault(count, _FIRST_LINES)):
            places, cells = st.columns([width for _, width, _ in _FIELDS.values()], gap="xsmall"), {}
            for place, (field, (title, _, meaning)) in zip(places, _FIELDS.items(), strict=True):
                shown: dict[str, Any] = kept(f"{line}-{field}") | {
                    "label_visibility": "collapsed" if line else "visible",
                    "help": meaning,
                }
                label = f"{title}, line {line + 1}" if line else title
                cells[field] = (
                    place.selectbox(label, list(ENTERS_AS), **shown)
                    if field == "enters"
                    else place.text_input(label, **shown)
                )
            lines.append(cells)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.button(
            "Another line",
            icon=":material/add:",
            on_click=st.session_state.update,
            args=[{count: len(lines) + 1}],
        )
        ratios = st.checkbox(f"These are {'hazard' if kind == 'Cox' else 'odds'} ratios", **kept("ratios"))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if kind == "Cox":
            survival = st.text_input(
                "Baseline survival",
                placeholder="5: 0.77, or several times as in 1: 0.97; 5: 0.77",
                help="Each is a time, in the unit above, and the survival then.",
                **kept("survival"),
            )
            constant = st.text_input(
                "Sum at the baseline",
                placeholder="0",
                help="Many papers give the baseline for an average patient, and subtract that patient's sum of terms.",
                width=180,
                **kept("centre"),
            )
        else:
            survival, constant = (
                "",
                st.text_input(
                    "Intercept", width=180, help="As a coefficient, and never a ratio.", **kept("intercept")
                ),
            )
        source = st.text_input("Source", placeholder="Authors, journal and year", **kept("source"))
    if not st.button("Add the model", type="primary"):
        return
    try:
        if not (name.strip() and event.strip()):
            raise InputError("Give the model's name, and the event that it predicts.")
        typed = {
            "name": name,
            "event": event,
            "kind": kind.lower(),
            "ratios": ratios,
            "source": source,
            "unit": unit,
        }
        typed |= _numbers({"horizon": horizon, "centre" if kind == "Cox" else "intercept": constant})
        typed |= {"terms": _terms(lines), "survival": _survival(survival)}
        _use(study, typed_model_file(TypedModel.model_validate(typed)))
    except (InputError, ValidationError) as error:
        st.error(literal(plainly(error)))


def _numbers(texts: dict[str, str]) -> dict[str, float]:
    return {name: typed_number(text) for name, text in texts.items() if text.strip()}


def _terms(lines: list[dict[str, str]]) -> list[dict[str, object]]:
    terms: list[dict[str, object]] = []
    for number, line in enumerate(lines, 1):
        given = {field: text.strip() for field, text in line.items() if text.strip()}
        if given.keys() == {"enters"}:
            continue
        if not {"variable", "coefficient"} <= given.keys():
            raise InputError(f"Line {number} needs a variable and a coefficient.")
        terms.append({**given, **_numbers({field: line[field] for field in ("coefficient", "minus", "per")})})
    if not terms:
        raise InputError("Type in at least one variable and its coefficient.")
    return terms


def _survival(text: str) -> list[tuple[float, float]]:
    pairs = [pair.split(":") for pair in text.split(";") if pair.strip()]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(
            "Write the baseline survival as a time, a colon and the survival, as in 1: 0.97; 5: 0.77."
        )
    return [(typed_number(time), typed_number(share) / (100 if "%" in share else 1)) for time, share in pairs]
