import csv
import gzip
import io
import zipfile
from datetime import date, datetime

import openpyxl
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings, strategies as st

from engine.errors import InputError
from engine.recipe.sources import Source
from engine.tables import MAX_COLUMNS, limits, read_table, sheet_names

CLEAN = "id,centre,creatinine,seen\n1,Zürich,1.5,2020-01-31\n2,Leeds,,2020-02-01\n3,Leeds,0.8,2020-03-01\n"
HEADER, BODY = CLEAN.split("\n", 1)
SAVED = {
    "semicolons": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t").encode("utf_16"),
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "marked": CLEAN.encode("utf_8_sig"),
    "old mac": CLEAN.replace("\n", "\r"),
    "declared": "sep=|\n" + CLEAN.replace(",", "|"),
    "titles": f"Transplant audit\nExported,2024-01-01\n\n{CLEAN}",
    "footer": f"{CLEAN}Total,,2.3,\n\n(3 rows affected)\n",
    "banner": f"Patient,,Labs,\n{CLEAN}",
    "guarded ids": CLEAN.replace("\n1,", '\n="1",'),
    "rule": f"{HEADER}\n--,------,---,----\n{BODY}",
    "spaces": CLEAN.replace(",", " , "),
    "trailing commas": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "pages": CLEAN.replace("3,Leeds", f"{HEADER}\n3,Leeds"),
    "units": f"{HEADER}\n,,mg/dL,\n{BODY}",
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_equals_the_clean_one(read, way):
    pd.testing.assert_frame_equal(*(read(text).frame.reset_index(drop=True) for text in (SAVED[way], CLEAN)))


def test_rows_keep_the_numbers_that_the_user_sees(read):
    table = read('Audit\n\na,b,c\n1,"two\nlines",3\n\n4,x\n5,y,6\n')
    assert table.frame.a.to_dict() == {4: 1, 6: 4, 7: 5}
    assert [note.sentence for note in table.receipt[:3]] == [
        "Skipped 2 rows above the column names (rows 1, 2).",
        "Filled the end of 1 short row with blanks (row 6).",
        "Skipped 1 row with no values (row 5).",
    ]


def test_awkward_headers_become_unique_and_stay_literal(read):
    table = read(",Na,Na,Na (2),[K] <$é\n1,2,3,4,5\n")
    assert list(table.frame) == ["Column 1", "Na", "Na (3)", "Na (2)", "[K] <$é"]
    assert [note.column for note in table.receipt if note.kind == "renamed"] == ["Column 1", "Na (3)"]


def test_another_encoding_can_be_chosen(read):
    assert list(read("пол,возраст\nм,50\n".encode("cp1251"), encoding="cp1251").frame) == ["пол", "возраст"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "\n\n", "a.csv: it is empty"),
        ("a.xlsx", "", "it is empty"),
        ("a.csv", "a,b\n", "no rows below them"),
        ("a.csv", "61,1.5,0\n70,2,1\n", "row 1 holds values, not column names"),
        ("a.csv", "a,b\n1,2\n1,5,2\n", "row 3 has 3 cells but there are 2 column names"),
        ("a.csv", 'a,b\n1,"x\n2,y\n', "opens in row 2 and never closes"),
        ("a.csv", 'a,b\n1,2\n"1,x\n2,y\n', "opens in row 3 and never closes"),
        ("a.csv", '{"a": [1, 2]}', "not a table"),
        ("a.csv", bytes(range(256)), "not a table"),
        ("a.csv", "a," * MAX_COLUMNS + "a\n1", "over the limit of 2,000 columns"),
        ("a.dat", "1\t2\n", "needs its list of names, a.htm"),
        *((f"a.{suffix}", "nonsense", "it is damaged") for suffix in ("xlsx", "sav", "parquet", "gz")),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_is_no_table_is_refused_with_the_cause(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"gone.csv: there is no such file"):
        read_table(Source(path="gone.csv"), tmp_path)


@pytest.mark.parametrize(("limit", "message"), [("MAX_BYTES", "MB, uncompressed"), ("MAX_ROWS", "500 rows")])
def test_limits_hold_after_decompression(read, monkeypatch, limit, message):
    packed = gzip.compress(b"a,b\n" + b"1,2\n" * 501)
    assert len(read(packed, "a.csv.gz").frame) == 501
    monkeypatch.setattr(limits, limit, 500)
    with pytest.raises(InputError, match=message):
        read(packed, "a.csv.gz")


def test_a_workbook_gives_its_largest_sheet_or_the_chosen_one(tmp_path):
    book, path = openpyxl.Workbook(), tmp_path / "a.xlsx"
    for row in (["note"], ["draft"]):
        book.active.append(row)
    patients = book.create_sheet("Patients")
    for row in (
        [],
        ["id", "seen", "inr", "pasted", "k"],
        [9434765919, date(2020, 1, 2), 1.234, "5.047", "3,5"],
    ):
        patients.append(row)
    book.save(path)
    assert sheet_names(path) == ["Sheet", "Patients"]
    assert sheet_names(tmp_path / "a.csv") == []
    table = read_table(Source(path=str(path), decimal=","))
    assert table.frame.loc[3].tolist() == ["9434765919", datetime(2020, 1, 2), 1.234, 5047, 3.5]
    assert list(read_table(Source(path=str(path), sheet="Sheet")).frame) == ["note"]
    with pytest.raises(InputError, match=r'no sheet called "Labs". Choose one of "Sheet", "Patients"'):
        read_table(Source(path=str(path), sheet="Labs"))


@pytest.mark.parametrize("suffix", ["parquet", "sav", "dta", "xpt"])
def test_typed_formats_equal_the_csv(read, tmp_path, suffix):
    expected = read(CLEAN.replace("ü", "u").replace("creatinine", "creat").replace("\n1,", "\n12345678901,"))
    frame, path = expected.frame.astype({"id": float, "centre": object}), tmp_path / f"a.{suffix}"
    write = getattr(pyreadstat, f"write_{suffix.replace('xpt', 'xport')}", pd.DataFrame.to_parquet)
    write(frame.reset_index(drop=True), path)
    found = read_table(Source(path=str(path))).frame
    pd.testing.assert_frame_equal(found.set_axis(frame.index), expected.frame)


def test_spss_labels_and_declared_missing_values_are_used(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"asc": [3.0, 1, 2, 9], "age": [50.0, 61, 72, 999]}),
        tmp_path / "a.sav",
        column_labels={"asc": "Ascites"},
        variable_value_labels={"asc": {1: "None", 2: "Mild", 3: "Tense"}, "age": {999: "Unknown"}},
        missing_ranges={"asc": [9]},
    )
    table = read_table(Source(path="a.sav"), tmp_path)
    assert list(table.frame.asc.cat.categories) == ["None", "Mild", "Tense"]
    assert (table.columns["asc"].label, table.columns["asc"].missing) == ("Ascites", 1)
    assert (table.columns["age"].type, table.columns["age"].proposed_missing) == ("number", ("999",))


def test_a_star_file_takes_its_names_from_its_sibling(read, tmp_path):
    variables = [("PT_CODE", ""), ("TX_DATE", "MMDDYY"), ("COD_OSTXT", "$"), ("CREAT", "")]
    rows = "".join(f"<tr><th>{i}</th><td> {a}</td><td>{b}</td></tr>" for i, (a, b) in enumerate(variables, 1))
    (tmp_path / "LIVER.htm").write_text(f"<table><tr><th>Obs</th><th>LABEL</th><th>FORMAT</th></tr>{rows}")
    table = read('7\t01/02/2020\t"é\t1.234\n8\t.\t\t.\n'.encode("latin_1"), "LIVER.DAT")
    assert table.frame.loc[1].tolist() == ["7", datetime(2020, 1, 2), '"é', 1.234]
    assert table.frame.loc[2].isna().sum() == 3
    with pytest.raises(InputError, match=r"rows have 2 fields but LIVER.htm lists 4 names"):
        read("7\t1\n", "LIVER.DAT")


def test_redcap_boxes_on_an_empty_form_are_missing(read):
    table = read("record_id,age,risk___1,history_complete\n1,50,0,0\n2,,0,0\n3,,1,2\n4,NASK,0,2\n")
    assert table.frame.risk___1.dropna().to_dict() == {2: 0, 4: 1, 5: 0}
    assert [column.type for column in table.columns.values()] == ["identifier", "number", "number", "text"]


def test_a_merged_cell_holds_for_every_row_that_it_spans(tmp_path):
    book = openpyxl.Workbook()
    for row in (["id", "inr"], ["A1", 1.1], [None, 1.4], ["B2", 2]):
        book.active.append(row)
    book.active.merge_cells("A2:A3")
    book.save(tmp_path / "a.xlsx")
    table = read_table(Source(path="a.xlsx"), tmp_path)
    assert (table.frame.id.tolist(), table.receipt[0].count) == (["A1", "A1", "B2"], 1)


def test_one_column_keeps_its_decimal_commas(read):
    assert read("inr\n1,5\n2,25\n").frame.inr.tolist() == [1.5, 2.25]


def test_a_spreadsheets_error_cells_are_missing_and_in_the_receipt(tmp_path):
    book = openpyxl.Workbook()
    for row in [["id", "bmi"], [1, 22.5], [2, "#DIV/0!"], [3, 31.5], [4, "#REF!"]]:
        book.active.append(row)
    book.save(tmp_path / "errors.xlsx")
    table = read_table(Source(path="errors.xlsx"), tmp_path)
    assert table.frame["bmi"].isna().tolist() == [False, True, False, True]
    assert [note.sentence for note in table.receipt] == ['bmi: read 2 cells as missing ("#DIV/0!", "#REF!").']


def test_an_opendocument_workbook_equals_the_csv(read, tmp_path):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = ("".join(map(cell.format, line.split(","))) for line in CLEAN.splitlines())
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "export.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="Data">{body}</table:table>')
    pd.testing.assert_frame_equal(read_table(Source(path="export.ods"), tmp_path).frame, read(CLEAN).frame)


def zipped(**members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, text in members.items():
            archive.writestr(f"{name}.csv", text)
    return packed.getvalue()


def test_other_forms_of_text_equal_the_csv(read):
    rows = st.lists(
        st.tuples(st.integers(18, 99), st.sampled_from("FM"), st.integers(1, 999)), min_size=3, max_size=9
    )

    @settings(max_examples=8, derandomize=True, deadline=None, database=None)
    @given(rows)
    def check(drawn):
        frame = pd.DataFrame(
            [(age, sex, value / 10) for age, sex, value in drawn], columns=["age", "sex", "inr"]
        )
        text = frame.to_csv(index=False, lineterminator="\n")
        attributes = "".join(f"@attribute '{name}' string\n" for name in frame)
        forms = {
            "tabs.xls": text.replace(",", "\t"),
            "a.csv.zip": zipped(a=text),
            "aligned.dat": frame.to_string(index=False),
            "a.arff": f"% a, b\t c\n@RELATION r\n{attributes}@data\n% note\n" + text.split("\n", 1)[1],
            "r.csv": frame.to_csv(index_label=False),
            "r.txt": frame.to_csv(index_label=False, sep=" ", quoting=csv.QUOTE_NONNUMERIC),
        }
        expected = read(text).frame
        for name, content in forms.items():
            found = read(content, name).frame.drop(columns="Column 1", errors="ignore")
            pd.testing.assert_frame_equal(found.set_axis(expected.index), expected, obj=name)

    check()


def test_a_row_number_before_a_blank_last_column_is_asked_about(read):
    text = "age,note\n1,50,\n2,61,\n3,47,\n"
    table = read(text)
    assert table.frame.age.tolist() == [50, 61, 47]
    assert read(text, **table.columns["Column 1"].ask.answers[1].source).frame.age.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.xls", "<TABLE><tr><td>1", "it is a web page"),
        ("a.zip", zipped(a="x", b="y"), "Unzip it"),
        ("a.xlsx", zipped(a="x" * 99)[:60], "it is cut short"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:30], "it is cut short"),
        ("a.dat", "a b c\n1 2 3\n4   6\n7 8 9\n", "row 3 has 2 values where the others have 3"),
    ],
    ids=lambda value: str(value)[:9],
)
def test_each_cause_has_its_own_message(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_a_very_long_note_is_read(read):
    assert len(read(f"age,note\n50,x\n61,{'y' * 131_100}\n").frame.note[3]) == 131_100


def test_an_assumed_encoding_is_named(read):
    assert "Western European (Windows)" in read(CLEAN.encode("cp1252")).receipt[0].sentence
    assert not read(CLEAN).receipt


def test_a_row_with_a_surplus_cell_can_be_named_and_kept(read):
    table = read("id,inr\nA,1.5\nB,1,5\nC,2\n", keep_bad_rows=True)
    assert (list(table.bad_rows), table.frame.inr.dropna().to_dict()) == ([3], {2: 1.5, 4: 2})


def test_advice_fits_a_screen_with_no_reading_settings(read):
    columns = read('a,b\n1,"1,200"\n2,5\nlysed,7\n', adjustable=False).columns
    assert columns["a"].problem.endswith("Correct or empty those cells.")
    assert ("Choose" in columns["b"].problem, columns["b"].ambiguous) == (False, {2: "1,200"})


def test_a_labelled_redcap_export_is_read_as_a_raw_one(read):
    table = read(
        "Record ID,Age,Risk (choice=HIV),Complete?\n"
        "1,50,Unchecked,Complete\n2,,Unchecked,Incomplete\n3,MSK,Checked,Complete\n"
    )
    assert table.frame["Risk (choice=HIV)"].dropna().to_dict() == {2: "Unchecked", 4: "Checked"}
    assert (table.columns["Complete?"].type, table.columns["Age"].problem) == ("text", None)


def test_a_redcap_records_events_can_go_on_one_row(read):
    text = (
        "record_id,redcap_event_name,inr,died\n7,day_90_arm_1,1.1,1\n"
        "8,baseline_arm_1,2.5,\n8,day_90_arm_1,1.4,0\n9,baseline_arm_2,3.5,\n"
    )
    table = read(text, **read(text).columns["record_id"].ask.answers[0].source)
    assert table.frame.fillna(-1).to_dict("list") == {
        "record_id": ["7", "8", "9"],
        "inr": [-1, 2.5, 3.5],
        "inr (day_90)": [1.1, 1.4, -1],
        "died": [1, 0, -1],
    }
