"""REDCap exports, whose bookkeeping columns and unticked boxes are not facts about the patient."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from engine.tables.grid import Cells, Field, Grid
from engine.tables.table import Note, counted


def mend_redcap(grid: Grid) -> Grid:
    names = [field.name for field in grid.fields]
    if names[0] != "record_id" and not any(name.startswith("redcap_") or "___" in name for name in names):
        return grid
    fields, notes = list(grid.fields), list(grid.notes)
    start = 1
    for end, status in enumerate(grid.fields):
        if status.name == "redcap_repeat_instance":
            fields[end] = replace(status, type="identifier")
        if not status.name.endswith("_complete") or not status.cells.texts.isin(["", "0", "1", "2"]).all():
            continue
        fields[end] = replace(status, type="text")
        sentence = f"{status.name}: kept as text, because it records whether a form was finished."
        notes.append(Note(column=status.name, kind="form", count=len(grid.rows), sentence=sentence))
        form = [position for position in range(start, end + 1) if not names[position].startswith("redcap_")]
        untouched = np.all([_is_unanswered(fields[at], at == end) for at in form], axis=0)
        for box in (position for position in form if "___" in names[position]):
            cells = fields[box].cells
            if count := int((untouched & cells.among(["0"])).sum()):
                texts = cells.texts.take(cells.codes).mask(untouched, "")
                fields[box] = replace(fields[box], cells=Cells.of(pa.array(texts)))
                sentence = f"{names[box]}: read {counted(count, 'cell')} as missing, as the form is empty."
                notes.append(Note(column=names[box], kind="missing", count=count, sentence=sentence))
        start = end + 1
    return replace(grid, fields=fields, notes=notes)


def _is_unanswered(field: Field, is_status: bool) -> np.ndarray:
    """REDCap exports 0 for the boxes and the status of a form that nobody opened."""
    return field.cells.among(["", "0"] if is_status or "___" in field.name else [""])
