"""Corrected cells, new variables, and choosing the only variables."""

import numpy as np
import pandas as pd
import pytest

from engine.cohort.assembly.corrections import with_correction
from engine.cohort.assembly.references import absent_columns, mended
from engine.errors import InputError
from engine.recipe import Recipe
from engine.store.changes import recipe_changes
from engine.tables import read_table
from tests.cohort.exports import assembled, built, cells, kinds, recipe_of, save
from tests.review.looking import looked_at


@pytest.fixture
def ward():
    rng = np.random.default_rng(0)
    admitted = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 80), "D")
    stay = rng.integers(1, 30, 80)
    return pd.DataFrame(
        {
            "MRN": [f"H{number}" for number in rng.permutation(900)[:80]],
            "Age": np.r_[415, rng.uniform(20, 80, 79).round(1)],
            "a": rng.lognormal(size=80).round(2),
            "b": np.r_[0, rng.uniform(1, 9, 79).round(2)],
            "kind": rng.choice(["HCV", "PBC", "Alcohol"], 80),
            "in": admitted,
            "out": admitted + pd.to_timedelta(stay, "D"),
            "n": stay,
            "y": rng.integers(0, 2, 80),
        }
    )


def corrected(frame, position, name, value, other="", **settings):
    data = looked_at(frame, other, **settings)
    return with_correction(data.recipe, data.assembly, position, name, value, "Checked", data.identifiers)


@pytest.mark.parametrize("naming", ["identifier", "none", "row counter", "visits"])
def test_a_correction_follows_its_patient_into_a_newer_export(ward, naming):
    def export(frame):
        frame = frame.reset_index(drop=True)
        counted = frame.drop(columns="MRN").assign(id=frame.index + 1)
        return {"none": frame.drop(columns="MRN"), "row counter": counted}.get(naming, frame)

    if naming == "visits":
        ward.loc[1, ["MRN", "Age"]] = ward.loc[0, ["MRN", "Age"]]
    fixes = corrected(export(ward), 0, "Age", "41,5")
    stranger = ward[2:3].assign(MRN="H999", Age=415)
    newer = export(pd.concat([stranger, ward[::-1]]))
    ages = assembled(newer, corrections=fixes).frame["Age"]
    assert np.flatnonzero(ages.ne(newer["Age"].to_numpy()) & ages.notna()).tolist() == [80]
    assert ages.iloc[-1] == 41.5
    assert ward["MRN"][0] not in fixes[0].model_dump_json()


def test_a_correction_lapses_and_says_so_when_its_cell_has_changed(ward):
    fixes = corrected(ward, 0, "Age", "41.5")
    ward.loc[0, "Age"] = 45
    cohort = built(ward, corrections=fixes)
    assert cohort.variables_frame(["Age"])["Age"][0] == 45
    assert any(warning.startswith("Not applied: 1 correction") for warning in cohort.metadata.warnings)


@pytest.mark.parametrize(
    ("name", "typed", "value"),
    [
        ("kind", "nash", "nash"),
        ("a", "", None),
        ("in", "2019-02-03", pd.Timestamp("2019-02-03")),
        ("MRN", "X", "X"),
    ],
)
def test_any_type_of_cell_can_be_corrected(ward, name, typed, value):
    before = cells(assembled(ward).frame[name])
    after = assembled(ward, corrections=corrected(ward, 3, name, typed)).frame[name]
    assert cells(after) == [*before[:3], value, *before[4:]]


def test_a_linked_tables_cell_is_corrected_and_a_second_correction_replaces_the_first(ward):
    donors, link = (
        ward[["MRN"]].assign(d=np.arange(80.0) % 30),
        {"joins": [{"name": "D", "source": {"path": "other.csv"}}]},
    )
    first = corrected(ward, 5, "d", "50", donors, **link)
    (fix,) = corrected(ward, 5, "d", "55", donors, corrections=first, **link)
    assert (fix.was, fix.value) == ("5", "55")
    assert assembled(ward, donors, corrections=[fix], **link).frame["d"].iloc[4:7].tolist() == [4, 55, 6]
    assert recipe_changes(Recipe(), Recipe(corrections=[fix])) == [
        'Corrections: added "d" from 5 to 55 (Checked).'
    ]


@pytest.mark.parametrize(("name", "typed"), [("Age", "forty"), ("Age", "415"), ("in", "3/2/19")])
def test_a_correction_that_is_no_value_or_no_change_is_refused(ward, name, typed):
    with pytest.raises(InputError):
        corrected(ward, 0, name, typed)


def new(operation, *parts, column="new", **details):
    return {"column": column, "operation": operation, "parts": parts, **details}


def test_new_variables_are_what_pandas_gives(ward):
    a, b = ward["a"], ward["b"]
    expected = [
        (new("ratio", "a", "b"), (a / b).replace(np.inf, np.nan)),
        (new("difference", "a", "b"), a - b),
        (new("sum", "a", "b"), a + b),
        (new("product", "a", "b"), a * b),
        (new("logarithm", "b"), np.log(b.where(b > 0))),
        (new("interval", "in", "out", unit="years"), ward["n"] / 365.25),
        (
            new("bands", "n", cuts=[7, 14], on_cut="below"),
            pd.cut(ward["n"], [0, 7, 14, 99], labels=["7 or less", "over 7 to 14", "over 14"]),
        ),
        (new("bands", "n", cuts=[14]), pd.cut(ward["n"], [0, 14, 99], False, ["under 14", "14 or more"])),
        (
            new("regroup", "kind", groups={"Other": ["hcv", "PBC"]}),
            ward["kind"].replace(["HCV", "PBC"], "Other"),
        ),
    ]
    frame = assembled(
        ward, new_variables=[spec | {"column": f"v{at}"} for at, (spec, _) in enumerate(expected)]
    ).frame
    for at, (_, values) in enumerate(expected):
        assert cells(frame[f"v{at}"]) == pytest.approx(cells(values))


def test_a_score_and_a_new_variable_can_each_be_a_part_of_the_other(ward):
    inputs = {"weight": {"column": "kg", "unit": "kg"}, "height": {"column": "cm", "unit": "cm"}}
    frame = assembled(
        ward.assign(w=40.0, cm=200.0).assign(v=lambda each: each["w"] + 20),
        scores=[{"score": "bmi", "column": "BMI", "inputs": inputs}],
        new_variables=[new("bands", "BMI", cuts=[25]), new("sum", "w", "v", column="kg")],
    ).frame
    assert set(frame["new"]) == {"25 or more"}


def test_the_parts_of_a_computed_outcome_and_whatever_they_feed_are_left_out(ward):
    variables = [new("bands", "n", column="long", cuts=[14]), new("ratio", "a", "n")]
    cohort = built(ward, new_variables=variables, outcome={"column": "long", "event": "14 or more"})
    assert cohort.metadata.events == (ward["n"] >= 14).sum()
    assert (kinds(cohort)["n"], kinds(cohort)["new"]) == ("leak", "question")


def test_a_time_that_runs_past_time_zero_is_doubted(ward):
    variables = [new("interval", "in", "out")]
    assert kinds(built(ward, new_variables=variables, time_zero="in"))["new"] == "question"
    assert "new" in built(ward, new_variables=variables, time_zero="out").metadata.names


def test_only_the_chosen_variables_are_modelled_and_the_guard_still_judges_them(ward):
    cohort = built(ward.assign(copy=ward["y"]), only=["age", "kind", "copy", "typo"])
    assert cohort.metadata.names == ["Age", "kind"]
    assert any('"typo"' in warning for warning in cohort.metadata.warnings)


def test_a_renamed_column_is_mended_in_each_new_setting(ward, tmp_path):
    fixes, pins = (
        corrected(ward, 1, "a", "2"),
        [{"view": {"kind": "variables", "variable": "a", "by": "Study outcome"}}],
    )
    recipe = recipe_of(corrections=fixes, new_variables=[new("logarithm", "a")], only=["a"], pins=pins)
    save(tmp_path / "main.csv", ward.rename(columns={"a": "A2"}))
    (absent,) = absent_columns(recipe, lambda source: read_table(source, tmp_path))
    assert '"a"' not in mended(recipe, absent, "A2").model_dump_json()
    assert mended(recipe, absent, None) == recipe_of()


def test_a_doubt_passes_through_parts_that_are_left_out(ward):
    variables = [
        new("sum", "n", "b", column="sum"),
        new("ratio", "a", "sum"),
        new("bands", "n", column="long", cuts=[14]),
    ]
    cohort = built(
        ward, new_variables=variables, only=["new", "Age"], outcome={"column": "long", "event": "under 14"}
    )
    assert kinds(cohort)["new"] == "question"
