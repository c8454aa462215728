import io

import numpy as np
import openpyxl
import pytest

from engine.models import GeneticDiscriminant
from engine.models.published.discriminant import formula
from engine.papers.formula_workbook import formula_workbook
from tests.models.cohorts import cohort_of

NAMES = ["=1+1", "{=1+1}", "mailto:ward"]


def sheet_of(n_classes=2, seed=0):
    X = np.random.default_rng(seed).lognormal(size=(150, 3))
    severity = X[:, 0] / X[:, 1] + X[:, 2]
    y = severity.argsort().argsort() * n_classes // 150
    cohort = cohort_of(X, y, names=NAMES, classes=tuple(NAMES[:n_classes]))
    model = GeneticDiscriminant(60, 120, seed, weighted_sum=seed != 1).fit(X, y)
    content = formula_workbook(model, X, NAMES, [NAMES[code] for code in model.formula_codes_], cohort)
    return openpyxl.load_workbook(io.BytesIO(content)).active, model.formula_values(X)


@pytest.mark.parametrize(("n_classes", "seed"), [(2, 0), (2, 1), (3, 2)])
def test_cell_formulas_evaluated_separately_give_the_models_values(n_classes, seed):
    sheet, expected = sheet_of(n_classes, seed)
    functions = {
        "ABS": abs,
        "ASINH": np.arcsinh,
        "IF": lambda test, then, otherwise: then if test else otherwise,
    }
    for row, values in zip(sheet.iter_rows(min_row=2), expected, strict=True):
        numbers = {cell.coordinate: np.float64(cell.value) for cell in row if cell.data_type == "n"}
        with np.errstate(all="ignore"):
            computed = [eval(cell.value[1:], functions | numbers) for cell in row if cell.data_type == "f"]
        assert computed == pytest.approx(values.tolist(), rel=1e-7, abs=1e-9)


def test_names_that_look_like_formulas_or_links_stay_text():
    sheet, _ = sheet_of()
    texts = [*sheet[1], *sheet["B"]]
    assert {cell.value for cell in texts} >= set(NAMES)
    assert {(cell.data_type, cell.hyperlink) for cell in texts} == {("s", None)}


def test_a_formula_too_long_for_a_cell_leaves_its_values_and_says_so(monkeypatch):
    monkeypatch.setattr(formula, "SPREADSHEET_LIMIT", 3)
    sheet, expected = sheet_of()
    heading, *values = (row[-1] for row in sheet.values)
    assert "too long for a cell" in heading
    assert values == pytest.approx(expected[:, 0].tolist())
