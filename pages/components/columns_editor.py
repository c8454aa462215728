"""How each column of a file was understood, and correcting it."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, get_args

import pandas as pd
import streamlit as st

from engine.cohort.names import listed
from engine.recipe import ColumnSpec, ColumnType, Recipe, Source
from engine.studies.study import Study
from engine.tables import ENCODINGS, Table, sheet_names
from pages.components.bound import bound
from pages.components.text import literal

_TYPES = list(get_args(ColumnType))
_DATE_ORDERS = {"dmy": "Day, month, year", "mdy": "Month, day, year", "ymd": "Year, month, day"}
_SHOWN = 3


def with_source(recipe: Recipe, at: int, **changes: Any) -> Recipe:
    sources = recipe.sources
    sources[at] = sources[at].changed(**changes)
    return recipe.with_sources(sources)


def correct(study: Study, at: int, corrections: Mapping[str, Mapping[str, Any]]) -> None:
    def change(recipe: Recipe) -> Recipe:
        columns = recipe.sources[at].columns
        changed = {
            name: columns.get(name, ColumnSpec()).changed(**fields) for name, fields in corrections.items()
        }
        return with_source(recipe, at, columns=columns | changed)

    study.edit(change)


def reading_options(study: Study, at: int, source: Source) -> None:
    def option(label: str, field: str, options: Mapping[str, str]) -> None:
        bound(
            st.selectbox,
            label,
            study,
            getattr(source, field),
            lambda recipe, value: with_source(recipe, at, **{field: value}),
            list(options),
            scope=str(at),
            index=None,
            format_func=lambda value: options.get(value, value),
            placeholder="Automatic",
        )

    sheets = sheet_names(study.folder / source.path)
    with st.container(horizontal=True):
        if sheets:
            option("Sheet", "sheet", dict(zip(sheets, sheets, strict=True)))
        else:
            option("Text encoding", "encoding", ENCODINGS)
        option("Dates are written", "date_order", _DATE_ORDERS)
        option("Decimal mark", "decimal", {".": "Point, as in 1.5", ",": "Comma, as in 1,5"})
        bound(
            st.number_input,
            "Column names are in row",
            study,
            source.header_row,
            lambda recipe, row: with_source(recipe, at, header_row=row),
            1,
            scope=str(at),
            value=None,
            placeholder="Automatic",
        )


def doubts(study: Study, at: int, source: Source, table: Table) -> None:
    """What the reader could not settle, each with its one-click answer."""
    in_doubt = [column for column in table.columns.values() if column.problem]
    if not in_doubt:
        return
    problems = [
        column.problem or "" for column in sorted(in_doubt, key=lambda column: bool(column.unreadable))
    ]
    lead = (
        problems
        if len(problems) <= _SHOWN
        else [f"{len(problems)} columns are in doubt. For example:", problems[0]]
    )
    st.warning(
        literal("\n".join(lead)), title=literal(f"{source.path.rpartition('/')[2]} needs your decision")
    )
    if len(problems) > _SHOWN:
        with st.expander(f"See all {len(problems)}"):
            st.text("\n".join(problems))
    if unreadable := sum(len(column.unreadable) for column in in_doubt):
        st.button(
            f"Treat these {unreadable:,} cells as missing",
            on_click=study.edit,
            args=(lambda recipe: with_source(recipe, at, unreadable_as_missing=True),),
            key=f"unreadable:{at}",
            type="primary",
        )


def proposals(study: Study, sources: list[Source], tables: list[Table | None]) -> None:
    """Likely missing codes in every file, with one button for them all."""
    corrections: dict[int, dict[str, dict[str, Any]]] = defaultdict(dict)
    places: dict[str, list[str]] = defaultdict(list)
    for at, (source, table) in enumerate(zip(sources, tables, strict=True)):
        for name, column in table.columns.items() if table else ():
            if codes := column.proposed_missing:
                corrections[at][name] = {"missing": (*source.columns.get(name, ColumnSpec()).missing, *codes)}
                places[" and ".join(codes)].append(name)
    if not places:
        return

    def accept() -> None:
        for at, each in corrections.items():
            correct(study, at, each)

    found = "; ".join(
        f"{codes} in {listed(list(dict.fromkeys(names)), 12)}" for codes, names in places.items()
    )
    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        st.info(literal(f"These look like codes for a missing value: {found}."))
        st.button("Treat them as missing", on_click=accept)


def columns_editor(study: Study, at: int, source: Source, table: Table) -> None:
    names, head = list(table.columns), table.frame.head(200)
    shown = pd.DataFrame(
        {
            "name": name,
            "type": column.type,
            "examples": ", ".join(_spell(value) for value in head[name].dropna().unique()[:4]),
            "blank": column.missing / len(table.frame),
            "label": column.label if column.label != name else "",
            "unit": column.unit or "",
            "missing": "; ".join(source.columns.get(name, ColumnSpec()).missing),
        }
        for name, column in table.columns.items()
    )
    key = f"{study.id}:columns:{at}:{hash(source.model_dump_json())}"

    def save() -> None:
        edits = st.session_state[key]["edited_rows"]
        correct(study, at, {names[row]: _corrections(fields) for row, fields in edits.items()})

    st.caption("Double-click a type, label, unit or list of missing codes to correct it.")
    st.data_editor(
        shown,
        key=key,
        on_change=save,
        hide_index=True,
        disabled=["name", "examples", "blank"],
        column_config={
            "name": "Column",
            "type": st.column_config.SelectboxColumn("Read as", options=_TYPES, required=True),
            "examples": st.column_config.TextColumn("Examples", width="medium"),
            "blank": st.column_config.NumberColumn("Missing", format="percent", step=0.01),
            "label": "Label",
            "unit": "Unit",
            "missing": st.column_config.TextColumn("Missing codes", help="Separate several with semicolons."),
        },
        alt="How each column was read",
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        several = st.multiselect(
            "Change the type of", names, key=f"{key}:several", placeholder="One or more columns"
        )
        kind = st.selectbox("To", _TYPES, index=1, key=f"{key}:kind", width=170)
        corrections = {name: {"type": kind} for name in several}
        st.button(
            "Change", on_click=correct, args=(study, at, corrections), disabled=not several, key=f"{key}:go"
        )
    reading_options(study, at, source)
    with st.expander(f"What was changed on reading ({len(table.receipt)})"):
        st.text(
            "\n".join(note.sentence for note in table.receipt) or "Nothing: every cell was read as written."
        )


def _spell(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")[:30]


def _corrections(fields: Mapping[str, str | None]) -> dict[str, Any]:
    corrections: dict[str, Any] = {field: (text or "").strip() or None for field, text in fields.items()}
    if "missing" in corrections:
        corrections["missing"] = [
            code.strip() for code in (fields["missing"] or "").split(";") if code.strip()
        ]
    return corrections
