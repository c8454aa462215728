"""A model from elsewhere in use: one patient, a file of patients, and checking it on one's own."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import streamlit as st
from pydantic import ValidationError

from engine.additive import HazardsForm
from engine.bedside import (
    NOT_CAUSES,
    ColumnMatch,
    FileCheck,
    ModelFile,
    ModelInput,
    check_model_file,
    column_for,
    column_unit,
    in_hundred,
    level_for,
    matched,
    outcome_for,
    risks_table,
    score_rows,
)
from engine.errors import InputError
from engine.exhibit import Exhibit
from engine.figures import contribution_bars, file_curves
from engine.recipe import DAYS_IN, Outcome, Source, plainly
from engine.report import recheck as exhibits, workbook, worked_sum
from engine.studies import Study, import_model, remove_imported
from engine.tables import Table, as_categories, level_key, read_table, typed_number
from engine.text import counted
from pages.patient_panels.model_choice import model_key
from pages.patient_panels.patient_files import Uploads, one_file, remembered
from pages.patient_panels.written_panel import model_in_writing
from pages.result_panels.outside import show_validation
from pages.widgets.charts import chart
from pages.widgets.downloads import download
from pages.widgets.exhibits import show, tabs
from pages.widgets.tables import page_of, wrapped_table
from pages.widgets.text import literal

_MOST_VALUES, _MOST_MATCHES_SHOWN = 12, 8


def about_imported(study: Study, model_id: str, model: ModelFile | InputError) -> None:
    with st.popover("About this model", icon=":material/info:", key=f"about-{model_id}"):
        st.markdown(literal(model.provenance if isinstance(model, ModelFile) else str(model)))
        if st.button("Remove it from this study", icon=":material/delete:", key=f"remove-{model_id}"):
            remove_imported(study, model_id)
            del st.session_state[model_key(study)]
            st.rerun()


def imported_panel(study: Study, model: ModelFile) -> None:
    if model.alerts:
        st.error(literal("\n".join(model.alerts)))
    views = {
        "Check on your patients": partial(_check, study, model),
        "One patient": partial(_one_patient, study, model),
        "Many patients": partial(_many_patients, study, model),
        "Equation": partial(model_in_writing, model),
    }
    tabs(views, "imported-tab")


def _cautions(model: ModelFile, *others: str) -> None:
    if said := [*others, *(caution for caution in model.cautions if caution not in model.alerts)]:
        st.warning(literal("\n".join(said)))


def _one_patient(study: Study, model: ModelFile) -> None:
    left, right = st.container(key="bedside").columns([5, 6], gap="medium")
    scope, row, faults = f"imported-{study.id}", np.full(len(model.inputs), np.nan), []
    turn = st.session_state.setdefault(scope, 0)
    left.button(
        "New patient",
        on_click=st.session_state.update,
        args=[{scope: turn + 1}],
        icon=":material/restart_alt:",
    )
    with left.container(key="fields-imported"):
        for at, item in enumerate(model.inputs):
            try:
                row[at] = _field(item, at, f"{scope}:{item.name}:{item.unit}:{item.levels}", turn)
            except InputError as error:
                faults.append(f"{item.label}: {error}")
    scored = score_rows(model, row[None])
    with right.container(key="answer"):
        if faults or scored.refused[0]:
            (st.error if faults else st.info)(
                literal("\n".join(faults or scored.warnings[0])), title="No risk yet"
            )
            return
        with st.container(border=True, gap=None):
            st.markdown(literal(f"Risk of {model.event}"))
            st.header(in_hundred(scored.risks[0]).capitalize(), anchor=False)
            if model.event_rate:
                st.markdown(f"In its own study: **{in_hundred(model.event_rate, about=False)}**")
        _cautions(model, *scored.warnings[0])
        if isinstance(model.form, HazardsForm) and len(model.form.times) > 1:
            chart(file_curves(model, model.form, scored.rows), "The risk over time")
        if model.knows_typical:
            chart(contribution_bars(model, scored.rows[0]), "Each variable's part", note=NOT_CAUSES)
        else:
            # With no typical patient to compare with, a long bar would pass for a cause of high risk.
            show(worked_sum(model, scored.rows))


def _field(item: ModelInput, at: int, key: str, turn: int) -> float:
    """The value in the model's unit. The unit outlasts the patient."""
    kept: dict[str, Any] = {"key": f"{key}:{turn}", "persist_state": "session"}
    if item.levels:
        level = st.selectbox(literal(item.label), item.levels, None, placeholder="Not measured", **kept)
        return np.nan if level is None else item.levels.index(level)
    units, label = {unit.name: unit for unit in item.units}, literal(item.label if item.units else item.title)
    with st.container(
        horizontal=True,
        vertical_alignment="bottom",
        gap="xsmall",
        key=f"{'with-unit' if units else 'plain'}-{at}",
    ):
        text = st.text_input(label, live="300ms", autocomplete="off", max_chars=24, **kept)
        chosen = (
            None
            if not units
            else st.selectbox(
                f"Unit of {label}",
                list(units),
                key=f"{key}:unit",
                persist_state="session",
                label_visibility="collapsed",
                width=125,
            )
        )
    if not text.strip() or level_key(text) in map(level_key, item.reading.missing):
        return np.nan
    value = np.array([typed_number(text, bool(item.reading.graded))])
    return float((units[chosen].to_model(value) if chosen else value)[0])


def _source(path: Path) -> Source:
    return Source(path=str(path), adjustable=False, keep_bad_rows=True)


def _export(study: Study, label: str) -> tuple[Uploads, Table] | None:
    """One file serves both tabs, and stays in this tab's memory."""
    if (uploads := one_file(label, f"export-{study.id}")) is None:
        return None
    return uploads, remembered(
        "export", uploads.identity, lambda: uploads.read(lambda path, _: read_table(_source(path)))
    )


def _matches(model: ModelFile, table: Table, scope: str) -> dict[str, ColumnMatch]:
    """Each input's column, unit and categories. The guesses are shown, and the user can change them."""
    many = len(model.inputs) > _MOST_MATCHES_SHOWN
    plain = [item for item in model.inputs if many and item.name in table.columns]
    with st.container(key="fields-matches"):
        matches = {item.name: _match(item, table, scope) for item in model.inputs if item not in plain}
    if plain:
        with (
            st.expander(f"{counted(len(plain), 'column')} matched by name"),
            st.container(key="fields-named"),
        ):
            matches |= {item.name: _match(item, table, scope) for item in plain}
    return matches


def _match(item: ModelInput, table: Table, scope: str) -> ColumnMatch:
    def pick(label: str, options: Sequence[str], start: int | None, *key: str, **more: Any) -> Any:
        named = ":".join([scope, item.name, *key])
        return st.selectbox(literal(label), options, start, key=named, persist_state="session", **more)

    names = ["", *table.columns]
    guess = names.index(column_for(item, table.columns, guess=True) or "")
    name = pick(f"Column for {item.title}", names, guess, format_func=lambda each: each or "Not recorded")
    if not name:
        return ColumnMatch(column=None)
    unit, levels = None, {}
    if item.units and column_unit(item, table.columns[name]) is None:
        units, own = [each.name for each in item.units], 0 if name == item.name else None
        unit = pick(f"Unit of {name}", units, own, name, placeholder=f"Taken as {item.unit}")
    values = list(as_categories(table.frame[name]).cat.categories) if item.levels else []
    for value in values if len(values) <= _MOST_VALUES else ():
        if level_for(item, value) is None:
            levels[value] = pick(
                f'{name} = "{value}" is', item.levels, None, name, value, placeholder="None of them"
            )
    return ColumnMatch(column=name, unit=unit, levels={value: ours for value, ours in levels.items() if ours})


def _scope(model: ModelFile, uploads: Uploads) -> str:
    """A recalibrated model keeps the matches of the one that it came from."""
    return f"match:{hash((uploads.identity, *((item.name, item.levels) for item in model.inputs)))}"


def _many_patients(study: Study, model: ModelFile) -> None:
    results = st.container()
    try:
        if not (export := _export(study, "A file with a row for each patient")):
            return
        uploads, table = export
        matches = _matches(model, table, _scope(model, uploads))

        def score(path: Path, _: object) -> Exhibit:
            found = matched(model, _source(path), read_table, matches)
            return risks_table(model, found, score_rows(model, found.rows, found))

        risks = remembered("imported-risks", (model, uploads.identity, matches), partial(uploads.read, score))
    except InputError as error:
        results.warning(literal(str(error)))
        return
    with results:
        download("Every risk, as a workbook", partial(workbook, [risks], model.synthetic), "risks.xlsx")
        rows, place = risks.rows or [], st.empty()
        wrapped_table(place, [rows[at] for at in page_of(len(rows), "imported-page")], risks.title)
        st.caption(literal(risks.note))


def _outcome(model: ModelFile, table: Table, scope: str) -> dict[str, Any] | None:
    """How the file records the outcome. It starts as the model's own study did, where the file is alike."""
    try:
        own = outcome_for(model, table, {})
    except InputError, ValidationError:
        own = Outcome(column="")

    def pick(label: str, options: list[str], start: str | None, key: str, **more: Any) -> Any:
        keys = list(map(level_key, options))
        at = keys.index(level_key(start)) if start and level_key(start) in keys else None
        return st.selectbox(label, options, at, key=f"{scope}:{key}", persist_state="session", **more)

    names = list(table.columns)
    with st.container(key="fields-outcome"):
        column = pick("Outcome", names, own.column, "outcome", placeholder="Choose")
        if column is None:
            return None
        same = column == own.column
        values = list(as_categories(table.frame[column]).cat.categories)[: 2 * _MOST_VALUES]
        values = list(own.groups) if same and own.groups else values
        event = pick("Event", values, own.event if same else None, f"event:{column}", placeholder="Choose")
        numbers = [name for name in names if table.columns[name].type == "number"]
        said = {
            "column": column,
            "event": event,
            "time": pick(
                "Follow-up time",
                ["", *numbers],
                own.time,
                "time",
                placeholder="None",
                format_func=lambda name: name or "None",
            ),
        }
        if said["time"]:
            unit = own.unit if said["time"] == own.time else None
            said["unit"] = pick("Its unit", list(DAYS_IN), unit, f"unit:{said['time']}", placeholder="Choose")
            if model.horizon is None:
                said["horizon"] = st.number_input(
                    "Horizon, in that unit", 0.001, value=None, key=f"{scope}:horizon", format="%g"
                )
            meanings = {
                "Follow-up ended": "censored",
                "A competing event": "competing",
                "The event too": "same_as_event",
            }
            said |= {role: [] for role in meanings.values()}
            others = [value for value in values if value != event] if event else []
            for value in others:
                before = (title for title, role in meanings.items() if same and value in getattr(own, role))
                start = next(before, "Follow-up ended" if len(others) == 1 else None)
                if meaning := pick(
                    literal(f'"{value}" means'),
                    list(meanings),
                    start,
                    f"{column}:{event}:{value}",
                    placeholder="Choose",
                ):
                    said[meanings[meaning]].append(value)
    return said if event and (not said["time"] or said["unit"]) else None


def _check(study: Study, model: ModelFile) -> None:
    results = st.container()
    try:
        with st.container(border=True):
            if not (export := _export(study, "Your own export, with outcomes")):
                st.caption("The model is tested as it stands. The file is not kept in the study.")
                return
            uploads, table = export
            matches = _matches(model, table, scope := _scope(model, uploads))
            said = _outcome(model, table, scope)
            settings, asked = (uploads.identity, matches, said), f"{scope}:asked"
            if st.button("Check the model", type="primary", disabled=said is None):
                st.session_state[asked] = settings
        if said is None or st.session_state.get(asked) != settings:
            return

        def check(path: Path, _: object) -> FileCheck:
            return check_model_file(model, _source(path), read_table, said, matches)

        with results:
            checked = remembered("imported-check", (model, settings), partial(uploads.read, check))
            if model.horizon and not said["time"]:
                outcome = f'The model predicts {model.event}, so "{said["column"]}" must say exactly that.'
                advice = (
                    "If it counts later events too, these figures are wrong: choose the follow-up time below."
                )
                st.warning(literal(f"{outcome} {advice}"), title="No follow-up time was chosen")
            _results(study, checked, asked)
    except (InputError, ValidationError) as error:
        st.error(literal(plainly(error)))


def _results(study: Study, checked: FileCheck, asked: str) -> None:
    verdict, model = checked.verdict, checked.model
    shown = show_validation(checked, [each for each in model.cautions if each not in model.alerts])
    show(shifts := exhibits.shifts(checked))
    told = Exhibit(model.name, str(verdict), [{"Notes": note} for note in (*checked.notes, *model.cautions)])
    tables = [told, *(each for each in (*shown, shifts) if each.rows)]
    with st.container(horizontal=True, vertical_alignment="center"):
        download("These tables, as a workbook", workbook(tables, model.synthetic), "external-validation.xlsx")
        if checked.why_not_recalibrate:
            st.caption(checked.why_not_recalibrate, width="stretch")
            return
        for label, with_slope in (
            ("Save with a new intercept", False),
            ("Save with a new intercept and slope", True),
        ):
            if st.button(label):
                st.session_state[model_key(study)] = import_model(study, checked.recalibrated(with_slope))
                # The new model has learnt from this file, so it must not be checked on it unasked.
                del st.session_state[asked]
                st.toast("Saved as a new model, and chosen. Check it on later patients.")
                st.rerun()
