"""Tells the user what was done to a column, and what they must still decide."""

from collections import defaultdict

import numpy as np
import pandas as pd

from engine.tables.columns import TypedColumn
from engine.tables.grid import Cells
from engine.tables.parsed import Parsed
from engine.tables.refusals import advising_for
from engine.tables.table import Column, Note
from engine.text import counted, name_rows, quoted

_EXAMPLES = 3


def account(
    typed: TypedColumn, parsed: Parsed, absent: np.ndarray, rows: np.ndarray, accept_unreadable: bool
) -> tuple[Column, list[Note]]:
    name, cells = typed.field.name, typed.field.cells
    valueless = np.asarray(pd.isna(parsed.values))
    unread = valueless & ~absent
    changes = {change: mask & ~valueless for change, mask in parsed.changes.items()}
    changes["missing", "as missing"] = absent & cells.texts.ne("").to_numpy()
    changes["unreadable", f"as missing, because not readable as a {typed.type}"] = unread
    notes = []
    if cells.trimmed:
        sentence = f"{name}: removed spaces or other padding around {counted(cells.trimmed, 'cell')}."
        notes.append(Note(column=name, kind="trimmed", count=cells.trimmed, sentence=sentence))
    for (kind, how), mask in changes.items():
        if count := cells.count(mask):
            examples = ", ".join(map(quoted, cells.texts[mask].head(_EXAMPLES)))
            sentence = f"{name}: read {counted(count, 'cell')} {how} ({examples})."
            notes.append(Note(column=name, kind=kind, count=count, sentence=sentence))

    if parsed.decided.get("pressure"):
        sentence = f"{name}: split into a systolic and a diastolic column."
        notes.append(Note(column=name, kind="split", count=cells.count(~valueless), sentence=sentence))
    if parsed.decided.get("rounded"):
        sentence = (
            f"{name}: a spreadsheet has rounded these identifiers, so they cannot tell patients apart. "
            "Export the column again as text."
        )
        notes.append(Note(column=name, kind="rounded", count=cells.count(~valueless), sentence=sentence))

    unreadable: dict[int, str] = {}
    problems = []
    if unread.any():
        unreadable = _by_row(cells, unread, rows)
        if not accept_unreadable:
            problems.append(_unreadable_sentence(unreadable, typed.type, parsed.advice))
    if parsed.doubt:
        mask, question = parsed.doubt
        first = mask[cells.codes].argmax()
        problems.append(f"{quoted(cells.at(first))} in row {rows[first]} {question}")
    column = Column(
        name=name,
        type=typed.type,
        label=typed.spec.label or typed.field.label or name,
        unit=typed.spec.unit or typed.field.unit,
        missing=cells.count(valueless),
        problem=advising_for(typed.conventions.source, f"{name}: {' '.join(problems)}") if problems else None,
        ask=(parsed.ask if problems or not unreadable else None) or typed.field.ask,
        unreadable=unreadable,
        ambiguous=_by_row(cells, parsed.doubt[0], rows) if parsed.doubt else {},
        part_of=typed.field.part_of,
        **parsed.decided,
    )
    return column, notes


def _by_row(cells: Cells, which: np.ndarray, rows: np.ndarray) -> dict[int, str]:
    at = which[cells.codes]
    return dict(zip(rows[at].tolist(), cells.texts.take(cells.codes[at]).tolist(), strict=True))


def _unreadable_sentence(unreadable: dict[int, str], noun: str, advice: str | None) -> str:
    rows = defaultdict(list)
    for row, text in unreadable.items():
        rows[text].append(row)
    shown = [f"{quoted(text)} in {name_rows(rows[text])}" for text in list(rows)[:_EXAMPLES]]
    if len(rows) > _EXAMPLES:
        shown.append(f"and {counted(len(rows) - _EXAMPLES, 'other value')}")
    fault = f"is not a {noun}" if len(unreadable) == 1 else f"are not {noun}s"
    if advice:
        return f"{advice} Not read: {counted(len(unreadable), 'cell')} ({'; '.join(shown)})."
    which = "that word" if len(rows) == 1 else "those words"
    return (
        f"{counted(len(unreadable), 'cell')} {fault} ({'; '.join(shown)}). "
        f"Mark {which} as missing, or correct the file."
    )
