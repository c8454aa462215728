"""The study's files: the main table, and the tables linked to it."""

from functools import partial
from typing import Any, get_args

import streamlit as st

from engine.cohort import Assembly, likely_synonyms, propose_links, relinked
from engine.recipe import Join, Labs, Recipe, Source, Summary
from engine.store import file_name as file_name
from engine.studies import Study
from engine.tables import Table
from pages.editors import columns_editor
from pages.editors.replacing import replace_table
from pages.state import loaded
from pages.widgets.bound import bound, edit, setting
from pages.widgets.text import literal
from pages.widgets.uploading import uploader

_KINDS = {"joins": "Extra columns", "labs": "Repeated measurements"}
_ROLES: dict[str, Any] = {"Make it the main table": "main", "Remove": None}
_SUMMARIES = {summary: summary.capitalize() for summary in get_args(Summary)} | {"day": "Each day"}


def first_upload(study: Study) -> None:
    def add(recipe: Recipe, sources: list[Source]) -> Recipe:
        if len(sources) == 1:
            return recipe.changed(source=sources[0])
        # The table with a row for each prediction is rarely the longest.
        main, *others = sorted(sources, key=lambda source: len(loaded.table(study, source).frame))
        return propose_links(recipe.changed(source=main), others, lambda source: loaded.table(study, source))

    uploader(study, "Upload your export", add)
    st.caption(
        "One row for each patient or transplant, with the outcome in a column. If it comes as several tables, "
        "such as patients and lab results, add them all. The study keeps its own copy, on this computer."
    )


def columns_of_tables(study: Study, recipe: Recipe, tables: list[Table | None]) -> None:
    at, sources = 0, recipe.sources
    if len(sources) > 1:
        at = st.selectbox(
            "File", range(len(sources)), format_func=lambda at: file_name(sources[at]), width=360
        )
    if table := tables[at]:
        columns_editor.columns_editor(study, at, sources[at], table)
        return
    replace_table(study, recipe, at, "Upload another file in its place")
    columns_editor.reading_options(study, at, sources[at])


def tables_editor(
    study: Study, recipe: Recipe, tables: list[Table | None], assembly: Assembly | None
) -> None:
    def read(source: Source) -> Table:
        return loaded.table(study, source)

    main, sources = tables[0], recipe.sources
    with st.container(border=True):
        st.markdown(
            f"**{literal(file_name(sources[0]))}** is the main table, with one row for each prediction."
        )
        if main:
            _main_columns(study, recipe, main)
    for at, (link, table) in enumerate(zip(recipe.linked, tables[1:], strict=False)):
        kind, place = ("joins", at) if isinstance(link, Join) else ("labs", at - len(recipe.joins))
        with st.container(border=True):
            with st.container(horizontal=True, vertical_alignment="center"):
                st.markdown(f"**{literal(file_name(link.source))}**", width="stretch")
                bound(
                    st.segmented_control,
                    "Holds",
                    study,
                    kind,
                    lambda recipe, kind, link=link: relinked(recipe, link, kind, read),  # type: ignore[misc]
                    list(_KINDS),
                    scope=link.name,
                    format_func=_KINDS.get,
                    required=True,
                    label_visibility="collapsed",
                )
                for label, change in _ROLES.items():
                    relink = partial(relinked, link=link, role=change, read=read)
                    st.button(
                        label,
                        key=f"{label}:{link.name}",
                        type="tertiary",
                        on_click=edit,
                        args=(study, relink),
                    )
            if table:
                fields = _Fields(study, link, table, (kind, place))
                _join(fields, link) if isinstance(link, Join) else _labs(fields, recipe.labs[place])
            for note in assembly.notes if assembly else ():
                if note.startswith(f"{link.name}: "):
                    st.caption(literal(_sentence(note.removeprefix(f"{link.name}: "))))
    left, right = st.columns(2)
    with left:
        uploader(study, "Add a table", lambda recipe, new: propose_links(recipe, new, read))
    with right:
        at = 0
        if len(sources) > 1:
            at = st.selectbox(
                "Table to replace", range(len(sources)), format_func=lambda at: file_name(sources[at])
            )
        which = literal(file_name(sources[at])) if at else "the main table"
        replace_table(study, recipe, at, f"Replace {which} with a newer export")


def _sentence(note: str) -> str:
    return note[:1].upper() + note[1:]


def _main_columns(study: Study, recipe: Recipe, main: Table) -> None:
    times = [name for name, column in main.columns.items() if column.type in ("date", "number")]
    hint = "When the prediction is made, such as the date of transplant. Other tables' dates count from it."
    with st.container(horizontal=True):
        bound(
            st.selectbox,
            "Patient",
            study,
            recipe.patient,
            setting("patient"),
            list(main.columns),
            index=None,
            placeholder="Automatic",
        )
        bound(
            st.selectbox,
            "Time zero",
            study,
            recipe.time_zero,
            setting("time_zero"),
            times,
            index=None,
            placeholder="None",
            help=hint,
        )


class _Fields:
    """Widgets for the fields of one linked table."""

    def __init__(self, study: Study, link: Any, table: Table, path: tuple[str, int]) -> None:
        self.study, self.link, self.table, self.path = study, link, table, path

    def ask(self, widget: Any, label: str, field: str, *args: Any, **options: Any) -> None:
        value = getattr(self.link, field)
        value = list(value) if isinstance(value, tuple) else value
        bound(
            widget,
            label,
            self.study,
            value,
            setting(*self.path, field),
            *args,
            scope=self.link.name,
            **options,
        )

    def column(self, label: str, field: str, *types: str, optional: bool = False) -> None:
        current = getattr(self.link, field)
        names = [
            name
            for name, column in self.table.columns.items()
            if not types or column.type in types or name == current
        ]
        self.ask(
            st.selectbox, label, field, names, **({"index": None, "placeholder": "None"} if optional else {})
        )


def _join(fields: _Fields, link: Join) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        fields.column("Patient", "patient")
        fields.column("Match on date", "date", "date", "number", optional=True)
        if link.date:
            fields.ask(st.number_input, "Days before", "days_before", 0.0, step=1.0, format="%g")
            fields.ask(st.number_input, "Days after", "days_after", 0.0, step=1.0, format="%g")
            fields.ask(st.selectbox, "Of several, keep", "keep", ["nearest", "all"])
    fields.ask(st.checkbox, "Leave out rows with no match", "required")


def _labs(fields: _Fields, labs: Labs) -> None:
    def save_test(recipe: Recipe, test: str | None) -> Recipe:
        numbers = [
            name
            for name, column in fields.table.columns.items()
            if column.type == "number" and name != labs.time
        ]
        value = (labs.value or next(iter(numbers), None)) if test else None
        return setting(*fields.path)(recipe, labs.changed(test=test, value=value))

    with st.container(horizontal=True):
        fields.column("Patient", "patient")
        fields.column("Time of the test", "time", "date", "number")
        names = list(fields.table.columns)
        bound(
            st.selectbox,
            "Name of the test",
            fields.study,
            labs.test,
            save_test,
            names,
            scope=labs.name,
            index=None,
            placeholder="One column each",
        )
        if labs.test:
            fields.column("Result", "value", "number")
    with st.container(horizontal=True):
        hint = "Counted from time zero; before it is negative."
        fields.ask(
            st.number_input,
            "Window from",
            "start",
            value=None,
            step=1.0,
            format="%g",
            placeholder="The start",
            help=hint,
        )
        fields.ask(st.number_input, "Window to", "end", step=1.0, format="%g")
        fields.ask(st.selectbox, "Window is in", "unit", ["days", "hours"])
        if (times := fields.table.columns.get(labs.time)) and times.type == "number":
            fields.ask(
                st.selectbox,
                "Times are in",
                "time_unit",
                ["days", "hours"],
                index=None,
                placeholder="Automatic",
            )
    if labs.end == 0:
        fields.ask(
            st.selectbox,
            "Results on day 0 were taken before the prediction",
            "day_zero",
            [True, False],
            index=None,
            format_func={True: "Yes", False: "No"}.get,
            placeholder="Not answered",
            width=300,
        )
    fields.ask(
        st.pills,
        "Summarise by",
        "summaries",
        list(_SUMMARIES),
        selection_mode="multi",
        format_func=_SUMMARIES.get,
    )
    tests = fields.table.columns.get(labs.test or "")
    if tests and tests.type == "category":
        _test_names(fields, labs, list(fields.table.frame[tests.name].cat.categories))


def _test_names(fields: _Fields, labs: Labs, tests: list[str]) -> None:
    def save(**changes: Any) -> None:
        fields.study.edit(lambda recipe: setting(*fields.path)(recipe, labs.changed(**changes)))
        st.rerun()

    synonyms = likely_synonyms([test for test in tests if test not in labs.rename])
    for shared in dict.fromkeys(synonyms.values()):
        alike = [test for test, name in synonyms.items() if name == shared]
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(literal(f"{' and '.join(alike)} may be the same test."), width="content")
            if st.button(
                f"Merge as {shared}",
                key=f"merge:{labs.name}:{shared}",
                help="Only if they are in the same unit.",
            ):
                save(rename=labs.rename | dict.fromkeys(alike, shared))
    with st.expander(f"Rename or drop tests ({len(tests)})"):
        table = {
            "Test": tests,
            "Call it": [labs.rename.get(test, test) for test in tests],
            "Use": [test not in labs.ignore for test in tests],
        }
        edited = st.data_editor(table, disabled=["Test"], hide_index=True, key=f"{fields.study.id}:{labs!r}")
        if edited != table:
            rows = list(zip(*edited.values(), strict=True))
            save(
                rename={old: new.strip() for old, new, _ in rows if new and new.strip() not in ("", old)},
                ignore=[old for old, _, use in rows if not use],
            )
