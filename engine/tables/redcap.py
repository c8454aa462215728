"""REDCap exports, raw or labelled, whose bookkeeping and unticked boxes are not facts about the patient."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from engine.recipe.sources import Source
from engine.tables import asks
from engine.tables.grid import Cells, Field, Grid
from engine.tables.limits import check_size
from engine.tables.table import Note
from engine.text import counted

_EVENT = ("redcap_event_name", "Event Name")
_INSTRUMENT = ("redcap_repeat_instrument", "Repeat Instrument")
_INSTANCE = ("redcap_repeat_instance", "Repeat Instance")
_BOX = re.compile(r"___|\(choice=")
_STATUS = re.compile(r".*_complete|Complete\?( \(\d+\))?")
_STATUSES = ["", "0", "1", "2", "Incomplete", "Unverified", "Complete"]
_ARM = r"_arm_\d+\w?$| \(Arm \d+:.*\)$"


def mend_redcap(grid: Grid, source: Source) -> Grid:
    names = [field.name for field in grid.fields]
    signs = (name.startswith(("redcap_", "Complete?")) or _BOX.search(name) for name in names)
    if names[0] != "record_id" and not any(signs):
        return grid
    grid = _with_forms_read(grid)
    occasions = [field for field in grid.fields if field.name in _EVENT + _INSTRUMENT + _INSTANCE]
    records = len(grid.fields[0].cells.texts)
    if not occasions or source.one_row_a_record is False:
        return grid
    if source.one_row_a_record:
        return _one_row_a_record(grid, occasions)
    ask = asks.one_row_a_record(len(grid.rows), records) if records < len(grid.rows) else None
    return replace(grid, fields=[replace(grid.fields[0], ask=ask), *grid.fields[1:]])


def _with_forms_read(grid: Grid) -> Grid:
    names, fields, notes = [field.name for field in grid.fields], list(grid.fields), list(grid.notes)
    start = 1
    for end, status in enumerate(grid.fields):
        if status.name in _INSTANCE:
            fields[end] = replace(status, type="identifier")
        if not _STATUS.fullmatch(status.name) or not status.cells.texts.isin(_STATUSES).all():
            continue
        fields[end] = replace(status, type="text")
        sentence = f"{status.name}: kept as text, because it records whether a form was finished."
        notes.append(Note(column=status.name, kind="form", count=len(grid.rows), sentence=sentence))
        form = [at for at in range(start, end + 1) if not _is_bookkeeping(names[at])]
        untouched = np.all([_is_unanswered(fields[at], at == end) for at in form], axis=0)
        for box in (position for position in form if _BOX.search(names[position])):
            cells = fields[box].cells
            if count := int((untouched & ~cells.among([""])).sum()):
                texts = cells.texts.take(cells.codes).mask(untouched, "")
                fields[box] = replace(fields[box], cells=Cells.of(pa.array(texts)))
                sentence = f"{names[box]}: read {counted(count, 'cell')} as missing, as the form is empty."
                notes.append(Note(column=names[box], kind="missing", count=count, sentence=sentence))
        start = end + 1
    return replace(grid, fields=fields, notes=notes)


def _is_bookkeeping(name: str) -> bool:
    return name.startswith("redcap_") or name in (*_EVENT, *_INSTRUMENT, *_INSTANCE, "Data Access Group")


def _is_unanswered(field: Field, is_status: bool) -> np.ndarray:
    """REDCap exports 0 for the boxes and the status of a form that nobody opened."""
    filled_in = is_status or _BOX.search(field.name)
    return field.cells.among(["", "0", "Unchecked", "Incomplete"] if filled_in else [""])


def _one_row_a_record(grid: Grid, occasions: list[Field]) -> Grid:
    """A field keeps its name at the first event that has it, and gains the event's name at any later one."""
    record, *others = grid.fields
    owners, _ = pd.factorize(record.cells.codes)
    first = ~pd.Series(owners).duplicated().to_numpy()
    parts = [
        field.cells.texts.str.replace(_ARM, "", regex=True).take(field.cells.codes) for field in occasions
    ]
    events, titles = pd.factorize(
        pd.Series([" ".join(filter(None, each)) for each in zip(*parts, strict=True)])
    )
    # A record's rows are in the order of its events, though the first record may lack some.
    places = pd.Series(owners).groupby(owners).cumcount()
    order = places.groupby(events).max().sort_values(kind="stable").index
    fields = [replace(record, cells=record.cells.take(first))]
    for field in others:
        if any(field is occasion for occasion in occasions):
            continue
        filled = ~field.cells.among([""])
        used = order[order.isin(events[filled])].tolist() or [0]
        for event in used[:1] if _is_bookkeeping(field.name) else used:
            rows = filled & ((events == event) | _is_bookkeeping(field.name))
            texts = np.full(first.sum(), "", dtype=object)
            texts[owners[rows]] = field.cells.texts.to_numpy()[field.cells.codes[rows]]
            name = field.name if event == used[0] else f"{field.name} ({titles[event]})"
            fields.append(replace(field, name=name, cells=Cells.of(pa.array(texts, pa.string()))))
        check_size(rows=first.sum(), columns=len(fields))
    sentence = f"Put each record's events on one row, which leaves {counted(first.sum(), 'row')}."
    notes = [*grid.notes, Note(kind="form", count=len(grid.rows), sentence=sentence)]
    return replace(grid, fields=fields, rows=grid.rows[first], notes=notes)
