from datetime import date, datetime

import pandas as pd
import pytest
from hypothesis import given, settings, strategies as st

from engine.tables import as_categories, level_finder, level_key


@pytest.mark.parametrize(
    ("cells", "values", "receipt"),
    [
        (["1.5", "<0.3", "5000<", ">= 7", "90+"], [1.5, 0.3, 5000, 7, 90], {"bound": 4}),
        (["-", "+-", "+", "TR", "2+", "+3(500)"], [-1, 0, 1, 0, 2, 3], {"grade": 6}),
        (["1.5", "-", "NA", "n/a", ".", "UNK", ""], [1.5, *[None] * 6], {"missing": 5}),
        (["1,5", "1.234,5", "2,250"], [1.5, 1234.5, 2.25], {"separator": 3}),
        (["1,234", "2.5", "1 000"], [1234, 2.5, 1000], {"separator": 2}),
        (["150H", "120", "−3"], [150, 120, -3], {"flag": 1}),
        (["45%", "7.5 %"], [45, 7.5], {"unit": 2}),
        (["$1,200.50", "$3"], [1200.5, 3], {"unit": 2, "separator": 1}),
        (["(0.2)", "1.5-", "3"], [-0.2, -1.5, 3], {"sign": 2}),
        (["00:30", "47:15"], [0.5, 47.25], {"hours": 2}),
    ],
)
def test_numbers_are_understood_and_counted(column, cells, values, receipt):
    found, described, counts = column(cells)
    assert (found, described.type, described.problem, counts) == (values, "number", None, receipt)


def test_a_word_among_numbers_is_a_problem_until_marked_missing(column):
    cells = [1.1, "haemolysed", 0.9, 2.4, "haemolysed"]
    values, described, _ = column(cells, "Creatinine")
    assert described.problem == (
        'Creatinine: 2 cells are not numbers ("haemolysed" in rows 3, 6). '
        "Mark that word as missing, or correct the file."
    )
    assert described.unreadable == {3: "haemolysed", 6: "haemolysed"}
    for correction in ({"missing": ["Haemolysed"]}, {"unreadable_as_missing": True}):
        corrected, described, _ = column(cells, **correction)
        assert (corrected, described.problem, described.missing) == (values, None, 2)


def test_a_number_in_another_unit_is_not_read(column):
    assert column([70, 81.5, "154 lb", 64, "10²"])[1].unreadable == {4: "154 lb", 6: "10²"}


def test_an_ambiguous_separator_is_asked_about(column, read):
    assert '"1,234" in row 2 could have a decimal mark' in column(["1,234", "850"])[1].problem
    assert "Choose the decimal mark" in read("a;b\n1.234;2\n").columns["a"].problem
    assert [column(["1,234"], decimal=mark)[0] for mark in ".,"] == [[1234], [1.234]]
    assert read("a;b\n1,234;2,5\n").frame.a.tolist() == [1.234]


def test_likely_codes_are_proposed_and_never_applied(column):
    values, described, _ = column([70, 0, -1, 999, 85], "weight")
    assert (values, described.proposed_missing) == ([70, 0, -1, 999, 85], ("-1", "0", "999"))
    assert column([-1, -3, 2, 99, 120], "base_excess")[1].proposed_missing == ()
    assert column([*range(200), -1, -17.8], "Value")[1].proposed_missing == ("-1",)
    assert column([70, "-1.0", "-1"], missing=[-1])[0] == [70, None, None]


@pytest.mark.parametrize(
    "text",
    ["2021-03-25", "2021/3/25", "25.03.2021", "03/25/21", "25-Mar-21", "March 25th, 2021", "25MAR2021"],
)
@pytest.mark.parametrize(("clock", "hour"), [("", 0), (" 2:00 PM", 14), ("T09:00:00Z", 9)])
def test_dates_are_read_in_any_usual_spelling(column, text, clock, hour):
    assert column([text + clock])[0] == [datetime(2021, 3, 25, hour)]


@pytest.mark.parametrize("text", ["19960420", "960420", "35175"])
def test_bare_digits_are_dates_only_under_a_header_that_says_so(column, text):
    assert column([text], "TX_DATE")[0] == [datetime(1996, 4, 20)]
    assert column([text], "cost")[0] == [int(text)]


def test_an_ambiguous_date_order_is_asked_about(column, read):
    problem = column(["01/01/2024", "01/02/2024"])[1].problem
    assert problem == 'x: "01/02/2024" in row 3 could be day first or month first. Choose the date order.'
    assert column(["01/02/2024"], date_order="mdy")[0] == [datetime(2024, 1, 2)]
    assert read("a,b\n01/02/2024,25/02/2024\n").frame.a.tolist() == [datetime(2024, 2, 1)]


def test_impossible_and_mixed_dates_are_named(column):
    assert '1 cell is not a date ("2023-02-29" in row 3)' in column(["2024-02-29", "2023-02-29"])[1].problem
    assert column(["25/01/2024", "26/01/2024", "01/27/2024"])[1].unreadable == {4: "01/27/2024"}


def test_a_later_row_is_read_as_the_first_file_was(read):
    first = read("seen;wbc;protein;stage\n25/02/2024;2,5;2+;I\n26/02/2024;3;-;II\n")
    specs = {name: described.as_spec() for name, described in first.columns.items()}
    later = read("seen;wbc;protein\n01/02/2024;1,234;-\n", columns=specs)
    assert later.frame.iloc[0].tolist() == [datetime(2024, 2, 1), 1.234, -1]
    abroad = read("seen,born\n01/02/2024,12/25/1960\n", columns=specs)
    assert abroad.frame.seen.tolist() == [datetime(2024, 1, 2)]


@pytest.mark.parametrize(
    "levels",
    [
        ["<=60", ">45"],
        ["+", "-"],
        ["Mild", "NA", "None"],
        ["9/10", "10/10"],
        ["1:16", "1:40"],
        ["0", "A", "B"],
    ],
)
def test_categories_are_kept_as_typed_in_natural_order(read, levels):
    frame = read("x\n" + "\n".join(levels[::-1] * 3)).frame
    assert list(frame.x.cat.categories) == levels


def test_spellings_of_one_category_are_merged(column):
    values, _, receipt = column(["Male", "male", " Male", "MALE.", "Female"])
    assert (values, receipt) == (["Male"] * 4 + ["Female"], {"trimmed": 1, "respelt": 2})
    assert level_key(" 1.0") == level_key("1") != level_key("10")


def test_na_is_no_third_answer_to_a_yes_or_no(column):
    assert column(["Yes", "No", "NA", "-", "y"])[0] == ["Yes", "No", None, None, "Yes"]
    assert column(["1.0", "0", "NA"], type="category")[0] == ["1", "0", None]


def test_any_column_can_become_categories():
    levels = as_categories(pd.Series([10.0, None, 2.0, 0.5], index=[2, 3, 5, 6]))
    assert list(levels.cat.categories) == ["0.5", "2", "10"]
    assert levels.dropna().to_dict() == {2: "10", 5: "2", 6: "0.5"}


@pytest.mark.parametrize(
    "name",
    ["id", "RecordID", "ptid", "patient", "MRN", "PT_CODE", "NHS number", "name", "rownames", "TRR_ID_CODE"],
)
def test_identifiers_are_known_by_name_even_when_repeated(column, name):
    values, described, _ = column(["007", "007", "12.0\x1a"], name)
    assert (described.type, values) == ("identifier", ["007", "007", "12"])


@pytest.mark.parametrize(
    "name", ["Lipid", "Opioid", "STEROID", "patient_age", "PT", "Uric acid", "platelets"]
)
def test_a_measurement_with_distinct_values_is_no_identifier(column, name):
    assert column([150_001 + 7919 * i % 90_001 for i in range(60)], name)[1].type == "number"


@pytest.mark.parametrize("shape", ["{}", "TX-{:04}", "94347659{:02}", "{:06}"])
def test_identifiers_are_known_by_shape(column, shape):
    assert column([shape.format(7 * i % 41) for i in range(1, 41)])[1].type == "identifier"


@pytest.mark.parametrize(
    ("header", "kind"),
    [("Diagnosis 1", "category"), ("icd10", "category"), ("PrimaryDx", "category"), ("Ref", "identifier")],
)
def test_repeating_codes_of_one_chapter_are_a_category_under_a_classifications_name(read, header, kind):
    rows = [f"I{200 + 7 * at % 150},{at % 2}" for at in range(900)]
    assert read("\n".join([f"{header},Died", *rows])).columns[header].type == kind


def test_numbers_and_dates_survive_any_local_spelling(read):
    rows = st.tuples(st.integers(-(10**9), 10**9), st.dates(date(1900, 1, 1), date(2090, 1, 1)))
    orders = st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y-%m-%d", "%d %b %Y"])

    @settings(max_examples=40, derandomize=True, deadline=None, database=None)
    @given(st.lists(rows, max_size=8), st.sampled_from([",.", ".,", " ,", "'."]), orders)
    def check(drawn, marks, order):
        drawn = [*drawn, (150, date(2020, 1, 31))]
        local = str.maketrans(",.", marks)
        lines = [f"{f'{cents / 100:,.2f}'.translate(local)};{day:{order}}" for cents, day in drawn]
        frame = read("\n".join(["cost;seen", *lines])).frame
        assert frame.cost.tolist() == [cents / 100 for cents, _ in drawn]
        assert frame.seen.dt.date.tolist() == [day for _, day in drawn]

    check()


def test_every_cell_has_a_value_or_is_accounted_for(column):
    cells = st.lists(st.text("0123456789.,-+<>/: eNA%()٣²", max_size=10), min_size=1, max_size=6)

    @settings(max_examples=150, derandomize=True, deadline=None, database=None)
    @given(cells, st.sampled_from([None, "number", "date", "category", "identifier", "text"]))
    def check(drawn, kind):
        values, described, receipt = column(drawn, type=kind)
        blanks = sum(not cell.strip() for cell in drawn)
        explained = blanks + receipt.get("missing", 0) + len(described.unreadable)
        assert values.count(None) == described.missing == explained

    check()


def test_a_pressure_is_two_numbers_in_a_later_file_too(read):
    first = read("bp,acuity\n" + "".join(f"{110 + at}/{60 + at},20/40\n" for at in range(30)) + "NA,20/20\n")
    assert [(each.name, each.type, each.part_of) for each in first.columns.values()] == [
        ("bp", "text", None),
        ("bp systolic", "number", "bp"),
        ("bp diastolic", "number", "bp"),
        ("acuity", "category", None),
    ]
    assert first.frame.iloc[29, 1:3].tolist() == [139, 89]
    specs = {name: described.as_spec() for name, described in first.columns.items()}
    later = read("bp,acuity\n40 / 50 mmHg,\n90,\n", columns=specs).frame
    assert later.iloc[:, 1:3].fillna(0).to_numpy().tolist() == [[40, 50], [90, 0]]
    assert list(read("bp\n120/80\n", columns={"bp": {"type": "category"}}).frame) == ["bp"]


def test_weeks_and_days_are_weeks(column):
    assert column(["38+2", "40", "27w6d"])[0] == [38 + 2 / 7, 40, 27 + 6 / 7]
    assert column(["3+4", "4+3", "3+4"])[1].type == "category"
    assert column([120, 85, "38+2"])[1].unreadable == {4: "38+2"}


def test_rounded_identifiers_are_flagged(column):
    described = column(["1.23457E+11", "1.23457E+11", "1.23458E+11"], "NHC")[1]
    assert (described.type, described.rounded) == ("identifier", True)
    assert column(["4.5E+11", "77"], "MRN")[1].rounded
    assert not column(["123456789012", "12E45"], "MRN")[1].rounded
    assert column(["1.2E+11", "3.4E+12"], "copies")[1].type == "number"


def test_a_declined_code_is_not_proposed_again(column):
    assert column([70, -1, 999, 85], real=["-1.0"])[1].proposed_missing == ("999",)
    assert column([0, 1, -1, 2, 999], "RASS")[1].proposed_missing == ("999",)
    assert column([0, 1, -1], "smoker")[1].proposed_missing == ("-1",)


def test_accents_do_not_part_a_category_unless_a_model_has_both(column):
    assert column(["Sí", "Si", "SI", "Sí", "año", "ano"])[0] == ["Sí"] * 4 + ["año", "ano"]
    assert column(["Sí", "Si"], type="category", inherited=True)[0] == ["Sí", "Si"]
    assert list(map(level_finder(["Si", "Sí", "Más"]), ["si", "SÍ", "mas", "no"])) == [0, 1, 2, None]


def test_months_are_read_in_other_languages(column):
    cells = [
        "21-ago-2021",
        "3 de marzo de 2021",
        "14 juillet 2021",
        "14 juin 2021",
        "1. März 2021",
        "2 déc. 2021",
    ]
    assert [day.month for day in column(cells)[0]] == [8, 3, 7, 6, 3, 12]


def test_two_date_orders_in_one_column_are_named_and_never_guessed(column):
    cells = ["25/01/2024", "26/01/2024", "27/01/2024", "01/28/2024", "01/29/2024", "02/03/2024"]
    values, described, _ = column(cells)
    assert "mixes two orders" in described.problem
    assert values == [*(datetime(2024, 1, day) for day in range(25, 30)), None]


def test_diagnosis_codes_are_offered_as_categories(column):
    cells = [*range(410, 430), "038", "V57"]
    described = column(cells)[1]
    assert "Set its type to category" in described.problem
    assert column(cells, **described.ask.answers[0].column)[0][-2:] == ["038", "V57"]


def test_a_column_of_ticks_is_asked_about(column):
    no, unknown = (column(["x", ""], **answer.column) for answer in column(["x", ""])[1].ask.answers)
    assert (no[0], unknown[0], no[1].ask, unknown[1].ask) == (["x", "No"], ["x", None], None, None)
    assert column(["x", "X", " ", ""])[1].ask
