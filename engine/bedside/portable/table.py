"""A model file's risks for a file of patients, as a table in the order of that file."""

import numpy as np

from engine.bedside.portable.matching import Matched
from engine.bedside.portable.model_file import ModelFile
from engine.bedside.portable.scoring import FileRisks, unit_doubts
from engine.exhibit import Exhibit
from engine.tables import as_categories
from engine.text import amount

_MOST_NAME_COLUMNS = 2


def risks_table(
    model: ModelFile, found: Matched, scored: FileRisks, times: list[float] | None = None
) -> Exhibit:
    frame = found.table.frame
    names = [name for name, column in found.table.columns.items() if column.type in ("identifier", "text")]
    columns: dict[str, list] = {"Row": frame.index.tolist()}
    for name in names[:_MOST_NAME_COLUMNS]:
        columns[f"{name} (in the file)"] = as_categories(frame[name]).astype("str").fillna("").tolist()
    risks = {"Risk, in 100": scored.risks}
    if times:
        by_time = np.where(scored.refused, np.nan, model.curves(scored.rows, times)[..., 0].T)
        risks |= {
            f"By {amount(time, model.time_unit or '')}": each
            for time, each in zip(times, by_time, strict=True)
        }
    for title, each in risks.items():
        columns[title] = ["" if np.isnan(risk) else f"{risk:.2f}" for risk in (100 * each).clip(0.01, 99.99)]
    marks = {
        "synthetic data": model.synthetic,
        "provisional": model.unconfirmed,
        "see the caution": model.alerts,
    }
    if mark := "; ".join(name for name, holds in marks.items() if holds).capitalize():
        columns["Model"] = ["" if refused else mark for refused in scored.refused]
    columns["Warnings"] = [" ".join(warnings) for warnings in scored.warnings]
    rows = [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]
    note = [f'From "{model.name}".', *unit_doubts(model, found), *model.cautions, *found.notes]
    return Exhibit(f"Risk of {model.event}", " ".join(note), rows)
