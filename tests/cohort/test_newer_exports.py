from functools import partial

import numpy as np
import pandas as pd
import pytest

from engine.cohort.assembly.proposals import relinked
from engine.cohort.assembly.references import absent_columns, mended
from engine.cohort.assembly.replacement import preview, replaced, successor
from engine.cohort.assembly.steps import assemble
from engine.cohort.holdout import study_cohort
from engine.errors import InputError
from engine.recipe import Recipe, Source
from engine.store.plan import check_methods
from engine.tables import read_table
from tests.conftest import simulated_patients

RECIPE = Recipe(
    source={"path": "main.csv", "columns": {"Age": {"missing": ["999"]}}},
    patient="Patient ID",
    time_zero="Admitted",
    joins=[{"name": "body", "source": {"path": "body.csv"}, "patient": "Patient ID", "required": True}],
    labs=[
        {"name": "labs", "source": {"path": "labs.csv"}, "patient": "Patient ID", "time": "Taken"}
        | {"test": "Test", "value": "Value", "start": -5, "summaries": ["mean"]}
    ],
    plausible={"Age": {"high": 110}},
    scores=[
        {"score": "bmi", "column": "BMI"}
        | {
            "inputs": {
                "height": {"column": "Height", "unit": "cm"},
                "weight": {"column": "Weight", "unit": "kg"},
            }
        }
    ],
    filters=[{"column": "Age", "low": 20}, {"column": "Age", "high": 94}],
    outcome={"column": "Result", "event": "Died"},
    exclude=["Marker A"],
    known=["Marker B"],
    clinical_score="Marker B",
    split={"kind": "centre", "column": "Admission"},
    selection={"force": ["Age"]},
    directions={"Age": "high"},
    methods=["logistic"],
)
_TABLES = {}
NAMED = {
    "main": ["Patient ID", "Admitted", "Age", "Result", "Marker B", "Admission"],
    "body": ["Height"],
    "labs": ["Test"],
}


@pytest.fixture
def tables(export):
    main, rng = simulated_patients(120).assign(Admitted="2020-03-10"), np.random.default_rng(0)
    ids = main[["Patient ID"]]
    body = ids.assign(Height=rng.integers(150, 195, 120), Weight=rng.integers(50, 110, 120))
    labs = pd.concat([ids.assign(Taken=f"2020-03-0{day}", Test="Urea") for day in (1, 7, 9)])
    tables = {"main": main, "body": body, "labs": labs.assign(Value=rng.normal(7, 1, 360).round(1))}
    for name, table in tables.items():
        export(table, f"{name}.csv")
    return tables


@pytest.fixture
def read(tmp_path):
    def cached(source):
        key = source.model_dump_json(), (tmp_path / source.path).read_bytes()
        if key not in _TABLES:
            _TABLES[key] = read_table(source, tmp_path)
        return _TABLES[key]

    return cached


@pytest.mark.parametrize(("table", "column"), [(table, name) for table in NAMED for name in NAMED[table]])
def test_a_renamed_column_can_be_mended_to_the_same_cohort_or_dropped(tables, export, read, table, column):
    before = study_cohort(RECIPE, read)
    assert absent_columns(RECIPE, read) == []
    export(tables[table].rename(columns={column: "Other"}), f"{table}.csv")

    recipe = RECIPE
    for _ in range(2):
        for absent in absent_columns(recipe, read):
            assert absent.name == column
            assert "Other" in absent.candidates
            recipe = mended(recipe, absent, "Other")
    after = study_cohort(recipe, read)
    check_methods(recipe, after.metadata)
    np.testing.assert_array_equal(after.X, before.X)
    np.testing.assert_array_equal(after.y, before.y)

    recipe = RECIPE
    while absent := absent_columns(recipe, read):
        recipe = mended(recipe, absent[0], None)
    if column in ("Result", "Admitted", "Admission"):
        # The screens then ask for these, since no default would be safe.
        with pytest.raises(InputError, match=r"Name the outcome|name the main table's date|holds the centre"):
            study_cohort(recipe, read)
    else:
        check_methods(recipe, study_cohort(recipe, read).metadata)


def test_a_forced_variable_that_was_left_out_is_dropped_and_stays_left_out(tables, read):
    recipe = RECIPE.changed(directions={"Marker A": "low"})
    [absent] = absent_columns(recipe, read, variables=lambda: study_cohort(recipe, read).metadata.names)
    assert mended(recipe, absent, None) == RECIPE.changed(directions={})


def test_the_preview_of_a_linked_table_counts_what_the_study_will_have(tables, export, read):
    export(tables["body"].head(100).assign(Smoker=[0, 1] * 50), "newer.csv")
    source = successor(RECIPE.sources[1], Source(path="newer.csv"), read)
    found = preview(RECIPE, 1, source, read, partial(study_cohort, read=read))
    eligible = tables["main"]["Age"].between(20, 94)
    died = eligible & (tables["main"]["Result"] == "Died")
    assert found.counts["Rows in the file"] == (120, 100)
    assert found.counts["Patients in the study"] == (eligible.sum(), eligible[:100].sum())
    assert found.counts["Events"] == (died.sum(), died[:100].sum())
    assert (found.notes, found.cautions) == (['New columns: "Smoker".'], [])
    assert replaced(RECIPE, 1, source).joins[0].required


@pytest.mark.parametrize("text", ["", "\n", "Age,Result\n"])
def test_an_empty_file_is_no_successor(read, tmp_path, text):
    (tmp_path / "empty.csv").write_text(text)
    with pytest.raises(InputError):
        successor(RECIPE.source, Source(path="empty.csv"), read)


def test_accepting_every_unreadable_cell_does_not_carry_over_but_corrections_do(tables, read):
    old = RECIPE.source.changed(path="old.csv", unreadable_as_missing=True)
    assert successor(old, Source(path="main.csv"), read) == RECIPE.source


def test_what_was_picked_from_a_new_file_wins_over_the_old_ones_picks(tables, read):
    old = Source(path="old.csv", keep_columns=["Age", "Result"])
    assert successor(old, Source(path="main.csv"), read).keep_columns == ("Age", "Result")
    assert successor(old, Source(path="main.csv", keep_columns=["Age"]), read).keep_columns == ("Age",)


def test_making_another_table_the_main_one_keeps_the_other_links(tables, read):
    swapped = relinked(RECIPE, RECIPE.joins[0], "main", read)
    assert (swapped.source, swapped.joins[0].source) == (RECIPE.joins[0].source, RECIPE.source)
    assert (swapped.labs, swapped.time_zero) == (RECIPE.labs, "Admitted")
    before, after = (assemble(recipe, read).frame for recipe in (RECIPE, swapped))
    pd.testing.assert_frame_equal(after, before, check_like=True)
