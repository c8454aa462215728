"""An evolved formula as a live spreadsheet."""

import io

import numpy as np
from xlsxwriter import Workbook
from xlsxwriter.utility import xl_rowcol_to_cell

from engine.cohort.description import Cohort
from engine.models import GeneticDiscriminant
from engine.models.training import Floats

MAX_ROWS = 2_000


def formula_workbook(
    model: GeneticDiscriminant, X: Floats, names: list[str], targets: list[str], cohort: Cohort
) -> bytes:
    """A row for each patient of known outcome: the formula's inputs, gaps filled in, and the formula itself."""
    known, content = cohort.weights > 0, io.BytesIO()
    outcomes = np.array(cohort.description.classes)[cohort.y[known]]
    place = {column: 2 + at for at, column in enumerate(model.inputs_)}
    header = ["Row in your file", "Outcome", *(names[column] for column in place)]
    values = np.nan_to_num(model.formula_values(X[:MAX_ROWS]))
    # Users' text stays text: only the cells written as formulas are formulas.
    with Workbook(
        content, {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    ) as book:
        sheet = book.add_worksheet("Formula")
        bold = book.add_format({"bold": True, "text_wrap": True})
        sheet.write_row(0, 0, header + [f"{target}: flagged above 0" for target in targets], bold)
        sheet.set_column(0, len(header) + len(targets), 16)
        sheet.freeze_panes(1, 0)
        for line, row in enumerate(cohort.row[known][:MAX_ROWS].tolist(), 1):
            sheet.write_row(line, 0, [row, str(outcomes[line - 1]), *X[line - 1, model.inputs_].tolist()])
            cells = [xl_rowcol_to_cell(line, place[at]) if at in place else "" for at in range(len(names))]
            for at, formula in enumerate(model.formulas()):
                sheet.write_formula(
                    line, len(header) + at, formula.spreadsheet(cells), value=values[line - 1, at]
                )
    return content.getvalue()
