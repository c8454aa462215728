import zipfile
from datetime import date, datetime

import openpyxl
import pandas as pd
import pytest
import xlwt
from hypothesis import given, settings, strategies as st

from engine.recipe.sources import Source
from engine.tables import read_table

PATIENTS = [[40 + 3 * at, "FM"[at % 2], 30.5 + at, at % 3 // 2] for at in range(15)]


@pytest.fixture
def sheet(tmp_path):
    """Saves rows as a workbook and reads it. A pair is a value and its number format."""

    def save_and_read(rows, **options):
        book = openpyxl.Workbook()
        for top, row in enumerate(rows, 1):
            for left, content in enumerate(row, 1):
                cell = book.active.cell(top, left)
                if isinstance(content, tuple):
                    cell.value, cell.number_format = content
                else:
                    cell.value = content
        book.save(tmp_path / "a.xlsx")
        return read_table(Source(path="a.xlsx", **options), tmp_path)

    return save_and_read


def test_a_cell_is_read_as_the_number_shown(sheet):
    formats = st.sampled_from(["0%", "0.00%", "0.0 %", "General", '0.0"%"', r"0\%"])

    @settings(max_examples=12, derandomize=True, deadline=None, database=None)
    @given(st.lists(st.tuples(st.integers(0, 150), formats), min_size=1, max_size=6), st.integers(0, 30))
    def check(cells, indent):
        stored = [(shown / 100 if form in ("0%", "0.00%", "0.0 %") else shown, form) for shown, form in cells]
        table = sheet([[None] * indent + [cell] for cell in ["lvef", *stored]])
        assert table.frame.lvef.tolist() == [shown for shown, _ in cells]

    check()


def test_a_percentage_in_an_old_workbook_is_read_as_shown(tmp_path):
    page = (book := xlwt.Workbook()).add_sheet("Echo")
    page.write(0, 1, "lvef")
    for row, (value, form) in enumerate([(0.55, "0%"), (48, "General"), (0.305, "0.0%"), (61, '0"%"')], 1):
        page.write(row, 1, value, xlwt.easyxf(num_format_str=form))
    book.save(tmp_path / "a.xls")
    assert read_table(Source(path="a.xls"), tmp_path).frame.lvef.tolist() == [55, 48, 30.5, 61]


def test_a_model_fitted_on_stored_fractions_still_gets_them(sheet):
    rows = [["lvef"], [(0.55, "0%")]]
    released = {"type": "number", "inherited": True}
    assert sheet(rows, columns={"lvef": released}).frame.lvef.tolist() == [0.55]
    assert sheet(rows, columns={"lvef": sheet(rows).columns["lvef"].as_spec()}).frame.lvef.tolist() == [55]


def test_an_opendocument_percentage_is_read_as_shown(tmp_path):
    cells = [
        'office:value-type="string"><text:p>lvef</text:p>',
        'office:value-type="percentage" office:value="0.55"><text:p>55%</text:p>',
        'office:value-type="float" office:value="40">',
    ]
    body = "".join(
        f"<table:table-row><table:table-cell {c}</table:table-cell></table:table-row>" for c in cells
    )
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="Data">{body}</table:table>')
    assert read_table(Source(path="a.ods"), tmp_path).frame.lvef.tolist() == [55, 40]


def test_a_formula_with_no_saved_value_is_named(sheet):
    (note,) = sheet([["kg", "lb"], [70, "=A2*2.2"], [80, None], [90, 198]]).receipt
    assert note.sentence.startswith("lb: read 1 formula with no saved value as missing.")


def test_a_far_cell_that_is_only_formatted_is_no_stray(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["age"])
    book.active.append([50])
    book.active["CM1048576"].number_format = "0%"
    book.save(tmp_path / "a.xlsx")
    assert read_table(Source(path="a.xlsx"), tmp_path).frame.age.tolist() == [50]


@pytest.mark.parametrize(
    ("above", "below"),
    [
        ([[1, 2, 3, 4], ["Age", "Sex", "Min", "Died"]], []),
        ([["Age", "Sex", "Outcome", None], [None, None, "Min", "Died"]], []),
        ([["Age", "Sex", "Min", "Died"]], [[], [61, None, 37.5, 5]]),
        ([["Age", "Sex", "Min", "Died"]], [[915, None, None, 5]]),
        ([["Age", "Sex", "Min", "Died"]], [[], [61, None, 37.5, 0.33], [15, None, 15, 15]]),
    ],
)
def test_headings_and_totals_are_no_patients(sheet, above, below):
    clean = sheet([["Age", "Sex", "Min", "Died"], *PATIENTS]).frame
    pd.testing.assert_frame_equal(sheet([*above, *PATIENTS, *below]).frame.set_axis(clean.index), clean)


@pytest.mark.parametrize("last", [[61, "F", 37.5, 0], [55, None, 31.0, 1], [61, None, None, None]])
def test_a_patient_under_a_blank_row_is_kept(sheet, last):
    assert len(sheet([["Age", "Sex", "Min", "Died"], *PATIENTS, [], last]).frame) == 16


def test_names_that_repeat_under_two_groups_take_the_groups(sheet):
    table = sheet(
        [["Age", "Before", None, "After", None], [None, "Na", "K", "Na", "K"], [50, 140, 4, 135, 5]]
    )
    assert list(table.frame) == ["Age", "Before Na", "Before K", "After Na", "After K"]


def test_dates_that_a_spreadsheet_half_converted_are_asked_about(sheet):
    rows = [
        ["seen"],
        ["25/03/2021"],
        [date(2021, 8, 2)],
        [date(2021, 1, 11)],
        [date(2021, 5, 5)],
        ["13/01/2022"],
    ]
    described = sheet(rows).columns["seen"]
    assert "may have day and month swapped" in described.problem
    swap, keep = (sheet(rows, columns={"seen": answer.column}) for answer in described.ask.answers)
    assert (swap.frame.seen[3], keep.frame.seen[3]) == (datetime(2021, 2, 8), datetime(2021, 8, 2))
    assert swap.columns["seen"].problem is keep.columns["seen"].problem is None
    assert sheet([*rows, [date(2021, 6, 20)]]).columns["seen"].problem is None
