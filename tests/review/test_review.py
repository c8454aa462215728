import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.duration.survfunc import SurvfuncRight
from statsmodels.stats.proportion import proportion_confint

from engine.review import patterns
from engine.review.implausible import implausible_values
from engine.review.sample_size import patients_needed, riley_sample_size
from engine.review.table_one import table_one_lines
from engine.review.tallies import Tallies
from tests.cohort.exports import built

EVERYONE = np.ones(300, bool)


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    y = (rng.random(300) < 0.3).astype(int)
    return pd.DataFrame(
        {
            "lab": np.where(rng.random(300) < 0.1, np.nan, (rng.normal(10, 2, 300) + y).round()),
            "kind": rng.choice(list("abc"), 300),
            "flag": (rng.random(300) < 0.3 + 0.2 * y).astype(int),
            "rare": (np.arange(300) < 6).astype(int),
            "Year": rng.integers(2010, 2020, 300),
            "y": y,
        }
    )


def lines_of(cohort, rows=EVERYONE):
    return {line.label: line for line in table_one_lines(Tallies(cohort), rows)}


@pytest.mark.parametrize("rows", [EVERYONE, np.arange(300) % 3 > 0])
def test_numbers_in_table_one_agree_with_scipy(frame, rows):
    line = lines_of(built(frame), rows)["lab"]
    a, b = (part.dropna() for _, part in frame[rows].groupby("y")["lab"])
    assert line.cells == ["{:g} ({:g} to {:g})".format(*each.quantile([0.5, 0.25, 0.75])) for each in (a, b)]
    assert line.p == pytest.approx(stats.mannwhitneyu(a, b, use_continuity=False).pvalue)
    assert line.difference == pytest.approx(abs(a.mean() - b.mean()) / np.sqrt((a.var() + b.var()) / 2))
    assert line.missing == frame["lab"][rows].isna().sum()


def test_categories_in_table_one_agree_with_scipy(frame):
    lines = lines_of(built(frame))
    kind, rare = (pd.crosstab(frame["y"], frame[name]) for name in ("kind", "rare"))
    assert lines["kind: a"].p == pytest.approx(stats.chi2_contingency(kind).pvalue)
    assert [int(cell.split()[0]) for cell in lines["kind: b"].cells] == kind["b"].tolist()
    assert (lines["rare: 1"].test, lines["rare: 1"].p) == (
        "Fisher",
        pytest.approx(stats.fisher_exact(rare).pvalue),
    )
    a, b = frame.groupby("y")["flag"].mean()
    assert lines["flag: 1"].difference == pytest.approx(abs(a - b) / np.sqrt((a * (1 - a) + b * (1 - b)) / 2))


def test_three_classes_are_compared_by_kruskal_wallis(frame):
    line = lines_of(built(frame, outcome={"column": "kind", "event": "a"}))["lab"]
    assert line.p == pytest.approx(
        stats.kruskal(*(part.dropna() for _, part in frame.groupby("kind")["lab"])).pvalue
    )


def test_complete_separation_is_not_a_difference_of_zero(frame):
    assert lines_of(built(frame.assign(z=frame["y"]), known=["z"]))["z: 1"].difference is None


def test_large_numbers_are_written_out(frame):
    assert lines_of(built(frame.assign(lab=frame["lab"] * 20000)))["lab"].cells[0].startswith("200,000 (")


def test_a_selection_of_nobody_has_no_tests(frame):
    assert {line.p for line in lines_of(built(frame), ~EVERYONE).values()} == {None}


def test_missing_shares_and_event_rates_by_year(frame):
    cohort = built(frame.assign(candidate=frame["flag"]))
    assert list(patterns.calendars(cohort)) == ["Year"]
    years = patterns.periods(patterns.calendars(cohort)["Year"])
    missing = patterns.missing_by(cohort, EVERYONE, years).loc[0]
    np.testing.assert_allclose(missing, frame["lab"].isna().groupby(frame["Year"]).mean())
    rates, by_year = patterns.event_rate_by(cohort, EVERYONE, years), frame.groupby("Year")["y"]
    interval = proportion_confint(by_year.sum(), by_year.size(), method="wilson")
    np.testing.assert_allclose(rates[["rate", "low", "high"]].T, [by_year.mean(), *interval], atol=1e-4)


def test_short_follow_up_does_not_inflate_the_recent_event_rate(frame):
    rng = np.random.default_rng(1)
    death, followed = rng.exponential(8, 300), 2020 - frame["Year"] - rng.random(300)
    frame = frame.assign(y=death < followed, t=np.minimum(death, followed))
    cohort = built(frame, outcome={"column": "y", "time": "t", "horizon": 2.5, "unit": "years"})
    rates = patterns.event_rate_by(cohort, EVERYONE, patterns.periods(patterns.calendars(cohort)["Year"]))
    assert rates.index[-1] == "2017"
    curve = SurvfuncRight(*frame[frame["Year"] == 2017][["t", "y"]].to_numpy(float).T)
    assert rates["rate"].iloc[-1] == pytest.approx(1 - curve.surv_prob[curve.surv_times <= 2.5][-1])


def test_correlations_are_spearmans_and_find_near_duplicates(frame):
    frame = frame.assign(lab=frame["lab"].fillna(10), twice=np.exp(frame["lab"].fillna(10)))
    matrix = patterns.correlations(built(frame), EVERYONE)
    np.testing.assert_allclose(matrix, frame.drop(columns=["kind", "y"]).corr("spearman"), atol=1e-9)
    assert patterns.strongest_pairs(matrix, patterns.NEAR_DUPLICATE) == [(0, 5, pytest.approx(1))]


def test_slips_are_listed_and_their_rules_remove_only_them(frame):
    rng = np.random.default_rng(2)
    frame = frame.assign(
        pH=np.r_[735, rng.normal(7.4, 0.1, 299)],
        Lactate=np.r_[2, 4321, rng.lognormal(0.5, 0.6, 298)],
        AST=rng.lognormal(4, 1, 300),
        narrow=123456 + rng.random(300),
        CRP=["-", "+", "2+", *["+"] * 7] * 30,
    )
    found = implausible_values(built(frame))
    assert [(each.rule_on, each.examples) for each in found] == [("Lactate", [(3, 4321)])]
    corrected = built(frame, plausible={each.rule_on: each.limits for each in found})
    assert implausible_values(corrected) == []
    assert corrected.variables_frame(["pH", "Lactate"]).isna().sum().tolist() == [1, 1]


@pytest.mark.parametrize(
    ("r_squared", "parameters", "rate", "needed"),
    [(0.288, 24, 0.174, 662), (0.55, 24, 0.174, 532), (0.288, 36, 0.174, 992), (0.288, 24, 0.25, 623)],
)
def test_sample_sizes_are_those_of_pmsampsize(r_squared, parameters, rate, needed):
    assert patients_needed(r_squared, parameters, rate) == needed


def test_the_verdict_counts_parameters_and_patients_not_rows(frame):
    frame = frame.assign(id=range(300))
    size = riley_sample_size(built(pd.concat([frame, frame])).metadata)
    assert size.parameters == 6
    assert size.patients <= 300 < size.needed
    assert size.verdict[0] == "Too few patients for this many variables"
