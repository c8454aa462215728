"""Risk that is U-shaped in age, on the DIVAT kidneys."""

import pandas as pd
import pytest

from benchmarks.validating import recommended
from engine.cohort.assembly.steps import assemble
from engine.cohort.build import build_cohort
from engine.recipe import Outcome, Recipe, Source
from engine.tables import read_table

TEN_YEARS = 3_652


def test_young_recipients_are_told_their_observed_risk(cohorts):
    outcome = Outcome(
        column="Status", event="Graft failure", competing=["Death"], time="Follow-up days", horizon=TEN_YEARS
    )
    recipe = Recipe(
        source=Source(path=str(cohorts / "kidney-divat.csv")),
        outcome=outcome,
        exclude=["Delayed graft function"],
        methods=["penalised-logistic", "additive", "cox"],
    )
    cohort = build_cohort(recipe, assemble(recipe, read_table))
    young = cohort.column("Recipient age").between(20, 30, "left").to_numpy()
    pick, risks = recommended(cohort, recipe, cohort.X[young])

    # Aalen-Johansen, by hand.
    rows = pd.read_csv(recipe.source.path).query("20 <= `Recipient age` < 30")
    counts = pd.crosstab(rows["Follow-up days"], rows["Status"])
    hazards = counts.div(counts.sum(axis=1)[::-1].cumsum(), axis=0).loc[:TEN_YEARS]
    free = (1 - hazards["Graft failure"] - hazards["Death"]).cumprod().shift(fill_value=1)
    observed = free @ hazards["Graft failure"]

    assert risks[pick.result.method.name].mean() == pytest.approx(observed, abs=0.025)
    assert risks["additive"].mean() > risks["penalised-logistic"].mean() + 0.02
