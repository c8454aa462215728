"""How each column of a file was understood, and correcting it."""

from collections.abc import Mapping
from typing import Any, get_args

import pandas as pd
import streamlit as st

from engine.recipe import ColumnSpec, ColumnType, Recipe, Source
from engine.review import spelt_cell
from engine.studies import Study
from engine.tables import ENCODINGS, Answer, Ask, Column, Table, sheet_names
from engine.text import counted, listed
from pages.editors.picking import picker
from pages.widgets.bound import bound, edit
from pages.widgets.tables import grid_width
from pages.widgets.text import literal

_TYPES = list(get_args(ColumnType))
_DATE_ORDERS = {"dmy": "Day, month, year", "mdy": "Month, day, year", "ymd": "Year, month, day"}
_SHOWN = 3
_EXAMPLES_LENGTH = 26


def with_source(recipe: Recipe, at: int, **changes: Any) -> Recipe:
    sources = recipe.sources
    sources[at] = sources[at].changed(**changes)
    return recipe.with_sources(sources)


def _corrected(recipe: Recipe, at: int, corrections: Mapping[str, Mapping[str, Any]]) -> Recipe:
    columns = recipe.sources[at].columns
    changed = {
        name: columns.get(name, ColumnSpec()).changed(**fields) for name, fields in corrections.items()
    }
    return with_source(recipe, at, columns=columns | changed)


def correct(study: Study, at: int, corrections: Mapping[str, Mapping[str, Any]]) -> None:
    edit(study, lambda recipe: _corrected(recipe, at, corrections))


def _option(
    study: Study, at: int, source: Source, label: str, field: str, options: Mapping[str, str], place: str = ""
) -> None:
    bound(
        st.selectbox,
        label,
        study,
        getattr(source, field),
        lambda recipe, value: with_source(recipe, at, **{field: value}),
        list(options),
        scope=f"{at}{place}",
        index=None,
        format_func=lambda value: options.get(value, value),
        placeholder="Automatic",
        width=260 if place else "stretch",
    )


def _sheet_or_encoding(study: Study, at: int, source: Source, place: str = "") -> None:
    if sheets := sheet_names(study.folder / source.path):
        _option(study, at, source, "Sheet", "sheet", dict(zip(sheets, sheets, strict=True)), place)
    else:
        _option(study, at, source, "Text encoding", "encoding", ENCODINGS, place)


def reading_options(study: Study, at: int, source: Source) -> None:
    def pick(picked: Source) -> None:
        edit(
            study,
            lambda recipe: with_source(
                recipe, at, keep_columns=picked.keep_columns, keep_rows=picked.keep_rows
            ),
        )
        st.rerun()

    with st.container(horizontal=True):
        _sheet_or_encoding(study, at, source)
        _option(study, at, source, "Dates are written", "date_order", _DATE_ORDERS)
        _option(
            study, at, source, "Decimal mark", "decimal", {".": "Point, as in 1.5", ",": "Comma, as in 1,5"}
        )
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
    if st.toggle("Pick the columns and rows to read", source.picks, key=f"{study.id}:picking:{at}"):
        picker(source, study.folder, f"{study.id}:pick:{at}:{hash(source.model_dump_json())}", pick)


def doubts(study: Study, at: int, source: Source, table: Table) -> None:
    """What the reader could not settle, each with its one-click answer."""
    file = source.path.rpartition("/")[2]
    _what_was_read(study, at, source, table, file)
    _unreadable(study, at, [each for each in table.columns.values() if each.problem and not each.ask], file)
    # Those that stop the study come first, and a question about the whole file is put once.
    asked: dict[str, tuple[Column, Ask]] = {}
    for column in sorted(table.columns.values(), key=lambda column: not column.problem):
        if column.ask:
            asked.setdefault(column.ask.answers[0].option, (column, column.ask))
    questions = list(asked.values())
    for column, ask in questions[:_SHOWN]:
        _question(study, at, column, ask)
    if questions[_SHOWN:]:
        with st.expander(literal(f"{counted(len(questions) - _SHOWN, 'more question')} about {file}")):
            for column, ask in questions[_SHOWN:]:
                _question(study, at, column, ask)


def _what_was_read(study: Study, at: int, source: Source, table: Table, file: str) -> None:
    """The sheet or encoding that was assumed, beside the control that changes it."""
    said = [note.sentence for note in table.receipt if note.kind == "encoding"]
    if table.other_sheets:
        said += [note.sentence for note in table.receipt if note.kind == "sheet"]
        others = list(table.other_sheets.items())[:_SHOWN]
        said += [f'"{sheet}" has {listed(names, 6)}.' for sheet, names in others]
    if said:
        with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
            st.info(literal(f"{file}: {' '.join(said)}"))
            _sheet_or_encoding(study, at, source, ":assumed")
    for note in table.receipt:
        if note.kind in ("formula", "rounded"):
            st.warning(literal(note.sentence))


def _question(study: Study, at: int, column: Column, ask: Ask) -> None:
    def give(answer: Answer) -> None:
        corrections = {column.name: answer.column} if answer.column else {}
        edit(study, lambda recipe: _corrected(with_source(recipe, at, **answer.source), at, corrections))

    with st.container(horizontal=True, vertical_alignment="center", wrap=False):
        (st.warning if column.problem else st.info)(literal(column.problem or ask.text))
        for answer in ask.answers:
            st.button(literal(answer.label), on_click=give, args=(answer,), key=f"ask:{at}:{answer.option}")


def _unreadable(study: Study, at: int, in_doubt: list[Column], file: str) -> None:
    if not in_doubt:
        return

    def accept(recipe: Recipe) -> Recipe:
        """By their texts, so that a newer export is asked about whatever else it holds."""
        specs = recipe.sources[at].columns
        corrections = {
            column.name: {"missing": (*specs.get(column.name, ColumnSpec()).missing, *texts)}
            for column in in_doubt
            if (texts := dict.fromkeys(column.unreadable.values()))
        }
        return _corrected(recipe, at, corrections)

    problems = [
        column.problem or "" for column in sorted(in_doubt, key=lambda column: bool(column.unreadable))
    ]
    lead = (
        problems
        if len(problems) <= _SHOWN
        else [f"{len(problems)} columns could not be read for certain. For example:", problems[0]]
    )
    st.warning(literal("\n".join(lead)), title=literal(f"{file} needs your decision"))
    if len(problems) > _SHOWN:
        with st.expander(f"See all {len(problems)}"):
            st.text("\n".join(problems))
    if unreadable := sum(len(column.unreadable) for column in in_doubt):
        label = (
            f"Treat these {unreadable:,} cells as missing" if unreadable > 1 else "Treat this cell as missing"
        )
        st.button(label, on_click=edit, args=(study, accept), key=f"unreadable:{at}", type="primary")


def columns_editor(study: Study, at: int, source: Source, table: Table) -> None:
    names, head = list(table.columns), table.frame.head(200)
    shown = pd.DataFrame(
        {
            "name": name,
            "type": column.type,
            "examples": _examples(head[name]),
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
            "examples": st.column_config.TextColumn("Examples", width=grid_width(shown["examples"])),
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


def _examples(column: pd.Series) -> str:
    """As many whole values as fit. Only words are ever cut, and then visibly."""
    texts = [spelt_cell(value) for value in column.dropna().unique()[:4]]
    while len(texts) > 1 and len("; ".join(texts)) > _EXAMPLES_LENGTH:
        texts.pop()
    text = "; ".join(texts)
    return text if len(text) <= _EXAMPLES_LENGTH else f"{text[: _EXAMPLES_LENGTH - 1]}…"


def _corrections(fields: Mapping[str, str | None]) -> dict[str, Any]:
    corrections: dict[str, Any] = {field: (text or "").strip() or None for field, text in fields.items()}
    if "missing" in corrections:
        corrections["missing"] = [
            code.strip() for code in (fields["missing"] or "").split(";") if code.strip()
        ]
    return corrections
