"""An evolved formula as a live spreadsheet."""

import io

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_rowcol_to_cell
from xlsxwriter.worksheet import Worksheet

from engine.arrays import Floats
from engine.cohort.metadata import Cohort
from engine.models import GeneticDiscriminant

MAX_ROWS = 2_000
_TOO_LONG = "values only, as the formula is too long for a cell"


def formula_workbook(
    model: GeneticDiscriminant, X: Floats, names: list[str], targets: list[str], cohort: Cohort
) -> bytes:
    """A row for each patient of known outcome: the formula's inputs, gaps filled in, and the formula itself."""
    known, content = cohort.weights > 0, io.BytesIO()
    outcomes = np.array(cohort.metadata.classes)[cohort.y[known]]
    place = {column: 2 + at for at, column in enumerate(model.inputs_)}
    header = ["Row in your file", "Outcome", *(names[column] for column in place)]
    values = np.nan_to_num(model.formula_values(X[:MAX_ROWS]))
    formulas = model.formulas()
    with Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Formula")
        # Users' text stays text. Turning off strings_to_formulas would still leave "{=1+1}" live.
        sheet.add_write_handler(str, Worksheet.write_string)
        bold = book.add_format({"bold": True, "text_wrap": True})
        sheet.write_row(0, 0, header + [f"{target}: flagged above 0" for target in targets], bold)
        sheet.set_column(0, len(header) + len(targets), 16)
        sheet.freeze_panes(1, 0)
        for line, row in enumerate(cohort.row[known][:MAX_ROWS].tolist(), 1):
            sheet.write_row(line, 0, [row, str(outcomes[line - 1]), *X[line - 1, model.inputs_].tolist()])
            cells = [xl_rowcol_to_cell(line, place[at]) if at in place else "" for at in range(len(names))]
            for at, formula in enumerate(formulas):
                cell, value = (line, len(header) + at), values[line - 1, at]
                try:
                    sheet.write_formula(*cell, formula.spreadsheet(cells), value=value)
                except ValueError:
                    sheet.write(0, cell[1], f"{targets[at]}: flagged above 0 ({_TOO_LONG})", bold)
                    sheet.write_number(*cell, value)
    return content.getvalue()
