from functools import cache

import pytest

from engine.cohort.assembly.proposals import propose_links
from engine.cohort.assembly.steps import assemble
from engine.cohort.build import build_cohort
from engine.recipe import Join, Source
from engine.tables import read_table
from tests.cohort.exports import kinds, recipe_of


@pytest.fixture
def read(cohorts):
    tables = cache(lambda text: read_table(Source.model_validate_json(text), cohorts))
    return lambda source: tables(source.model_dump_json())


def cohort_of(recipe, read):
    return build_cohort(recipe, assemble(recipe, read))


def named(path, column, **outcome):
    return recipe_of(source={"path": path}, outcome={"column": column, **outcome})


def test_three_thrombosis_tables_give_the_papers_262_rows(read):
    recipe = named("thrombosis/examinations.csv", "Thrombosis", groups={"No": [0], "Yes": [1, 2, 3]})
    labs = Source(path="thrombosis/labs.csv", unreadable_as_missing=True)
    recipe = propose_links(recipe, [Source(path="thrombosis/patients.csv"), labs], read)
    assert (recipe.patient, recipe.time_zero, recipe.joins[0].date) == ("ID", "Examination Date", None)
    assert (recipe.labs[0].time, recipe.labs[0].test, recipe.labs[0].end) == ("Date", None, 0)
    same_day = Join(name="labs", source=labs, date="Date", required=True)
    cohort = cohort_of(recipe.changed(labs=[], joins=[*recipe.joins, same_day]), read)
    assert (cohort.metadata.counts, kinds(cohort)["Symptoms"]) == ((232, 30), "leak")
    assert "risk of Thrombosis" in cohort.metadata.question


def test_long_icu_records_become_4000_patients(read):
    recipe = named("icu-physionet/patients.csv", "In-hospital_death")
    recipe = propose_links(recipe, [Source(path="icu-physionet/measurements.csv.gz")], read)
    (labs,) = recipe.labs
    assert (labs.time, labs.test, labs.value, labs.unit, labs.end) == (
        "Time",
        "Parameter",
        "Value",
        "hours",
        48,
    )
    cohort = cohort_of(recipe, read)
    assert (cohort.metadata.patients, cohort.metadata.events) == (4000, 554)
    assert kinds(cohort)["Survival"] == kinds(cohort)["Length_of_stay"] == "leak"


def test_58_kidney_grafts_fail_by_day_30(read):
    cohort = cohort_of(named("kidney-graft.csv", "tcens", time="tsurv", horizon=30), read)
    assert (cohort.metadata.events, cohort.y[cohort.time == 0].sum()) == (58, 35)
    assert set(kinds(cohort)) == {"patient", "tsurv"}


def test_nothing_after_a_marrow_transplant_is_used(read):
    recipe = named("marrow-children.csv", "survival_status")
    later = read(recipe.source).frame.loc[:, "ANC_recovery":"relapse"]
    expected = dict.fromkeys([*later, "tx_post_relapse"], "question") | {"survival_time": "leak"}
    assert kinds(cohort_of(recipe, read)) == expected


def test_other_records_of_an_icu_death_are_left_out(read):
    cohort = cohort_of(named("icu-catheter.csv", "dth30"), read)
    assert {kinds(cohort)[name] for name in ("dschdte", "dthdte", "lstctdte", "death", "t3d30")} == {"leak"}
    assert kinds(cohort)["adld3p"] == "question"
    assert "aps1" in cohort.metadata.names
