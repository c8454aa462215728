from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.duration.survfunc import SurvfuncRight
from statsmodels.stats.oneway import anova_oneway
from statsmodels.stats.proportion import proportion_confint

from engine.recipe.views import Scope, TableOneView
from engine.report.exhibits.describing import grouping_by, table_one_exhibit
from engine.review import patterns
from engine.review.implausible import implausible_values, odd_cells
from engine.review.reviewed import groups_of, periods
from engine.review.sample_size import patients_needed, riley_sample_size
from engine.review.table_one import summarised
from tests.cohort.exports import built
from tests.review.looking import looked_at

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


def summary_of(frame, name, by="y", rows=EVERYONE, means=False):
    data = replace(looked_at(frame), rows=rows)
    return summarised(data.tally(name), grouping_by(data, by), means)


@pytest.mark.parametrize("rows", [EVERYONE, np.arange(300) % 3 > 0])
def test_numbers_in_table_one_agree_with_scipy(frame, rows):
    found = summary_of(frame, "lab", rows=rows)
    a, b = (part.dropna() for _, part in frame[rows].groupby("y")["lab"])
    parts = (a, b, pd.concat([a, b]))
    assert found.lines[0].cells == [
        "{:g} ({:g} to {:g})".format(*each.quantile([0.5, 0.25, 0.75])) for each in parts
    ]
    assert found.p == pytest.approx(stats.mannwhitneyu(a, b, use_continuity=False).pvalue)
    assert found.difference == pytest.approx(abs(a.mean() - b.mean()) / np.sqrt((a.var() + b.var()) / 2))
    assert found.missing == frame["lab"][rows].isna().sum()


def test_categories_in_table_one_agree_with_scipy(frame):
    kind, rare = (pd.crosstab(frame["y"], frame[name]) for name in ("kind", "rare"))
    found = summary_of(frame, "kind")
    assert found.p == pytest.approx(stats.chi2_contingency(kind).pvalue)
    assert [int(cell.split()[0]) for cell in found.lines[1].cells] == [*kind["b"], kind["b"].sum()]
    found = summary_of(frame, "rare")
    assert [line.label for line in found.lines] == ["rare: 1"]
    assert (found.test, found.p) == ("Fisher", pytest.approx(stats.fisher_exact(rare).pvalue))
    a, b = frame.groupby("y")["flag"].mean()
    assert summary_of(frame, "flag").difference == pytest.approx(
        abs(a - b) / np.sqrt((a * (1 - a) + b * (1 - b)) / 2)
    )


def test_a_sparse_table_gets_the_p_of_its_permutations(frame):
    def statistic(flags):
        counts = np.bincount(frame["kind"].factorize()[0] * 2 + flags, minlength=6).reshape(3, 2)
        return stats.chi2_contingency(counts).statistic

    found, flags, rng = summary_of(frame, "rare", "kind"), frame["rare"].to_numpy(), np.random.default_rng(0)
    permuted = np.array([statistic(rng.permutation(flags)) for _ in range(500)])
    assert found.test == "Chi-squared, simulated"
    assert found.p == pytest.approx(np.mean(permuted >= statistic(flags) - 1e-9), abs=0.06)


def test_three_groups_get_kruskal_wallis_or_with_means_welch(frame):
    parts = [part.dropna() for _, part in frame.groupby("kind")["lab"]]
    assert summary_of(frame, "lab", "kind").p == pytest.approx(stats.kruskal(*parts).pvalue)
    found = summary_of(frame, "lab", "kind", means=True)
    assert found.p == pytest.approx(anova_oneway(parts, use_var="unequal").pvalue)
    assert found.lines[0].cells[0] == f"{parts[0].mean():.1f} ({parts[0].std():.1f})"


def test_small_untied_groups_get_the_exact_test(frame):
    frame = frame.assign(lab=np.random.default_rng(0).normal(size=300))
    a, b = (part for _, part in frame[:14].groupby("y")["lab"])
    found = summary_of(frame, "lab", rows=np.arange(300) < 14)
    assert found.p == pytest.approx(stats.mannwhitneyu(a, b, method="exact").pvalue)


def test_complete_separation_is_not_a_difference_of_zero(frame):
    assert summary_of(frame.assign(z=frame["y"]), "z").difference is None


@pytest.mark.parametrize(
    ("values", "cell"),
    [
        (np.linspace(1e5, 3e5, 300), "200,000 (150,000 to 250,000)"),
        (np.linspace(7.2, 7.6, 300), "7.40 (7.30 to 7.50)"),
        (np.linspace(2001, 2002, 300), "2001.50 (2001.25 to 2001.75)"),
        (np.repeat(np.arange(10), 30), "4.5 (2 to 7)"),
    ],
)
def test_digits_suit_the_variable(frame, values, cell):
    assert summary_of(frame.assign(x=values), "x").lines[0].cells[-1] == cell


def test_rows_with_no_group_are_shown_and_not_tested(frame):
    gappy = frame.assign(kind=frame["kind"].where(frame["kind"] != "c"))
    (row,) = table_one_exhibit(looked_at(gappy), TableOneView(by="kind", variables=["lab"])).rows
    assert [name.partition(",")[0] for name in row][1:5] == ["a", "b", "Not recorded", "Overall"]
    a, b = (part.dropna() for _, part in gappy.groupby("kind")["lab"])
    assert row["p"] == f"{stats.mannwhitneyu(a, b, use_continuity=False).pvalue:.3f}"


def test_repeated_patients_get_no_test_until_each_is_taken_once(frame):
    visits = pd.concat([frame.assign(patient_id=[f"P{at}" for at in range(300)], day=day) for day in (9, 2)])
    data, view = looked_at(visits, time_zero="day"), TableOneView(by="y", variables=["lab"])
    assert "p" not in table_one_exhibit(data, view).rows[0]
    first = data.within(Scope(first_rows=True))
    assert set(first.assembly.frame["day"][first.rows]) == {2}
    assert table_one_exhibit(first, view).rows == table_one_exhibit(looked_at(frame), view).rows


def test_groups_follow_the_type_of_the_column(frame):
    dates = pd.date_range("1990-06-01", periods=300, freq="MS")
    data = looked_at(
        frame.assign(x=np.arange(300) / 2, when=dates, many=[f"c{at % 20}" for at in range(300)])
    )
    assert pd.Series(groups_of(data, "x")).value_counts(sort=False).to_dict() == {
        "37 or less": 75,
        "over 37 to 74.5": 75,
        "over 74.5 to 112": 75,
        "over 112": 75,
    }
    assert list(groups_of(data, "when").categories[[0, -1]]) == ["1990 to 1992", "2014 to 2015"]
    assert pd.Series(groups_of(data, "many")).value_counts()["Other"] == 9 * 15


def test_missing_shares_and_event_rates_by_year(frame):
    data = looked_at(frame.assign(candidate=frame["flag"]), outcome={"column": "y"})
    assert patterns.calendars(data) == ["Year"]
    missing = patterns.missing_by(data, grouping_by(data, "Year")).loc["lab"]
    np.testing.assert_allclose(missing, frame["lab"].isna().groupby(frame["Year"]).mean())
    rates, by_year = (
        patterns.event_rate_by(data.coding, EVERYONE, groups_of(data, "Year")),
        frame.groupby("Year")["y"],
    )
    interval = proportion_confint(by_year.sum(), by_year.size(), method="wilson")
    np.testing.assert_allclose(rates[["rate", "low", "high"]].T, [by_year.mean(), *interval], atol=1e-4)


def test_short_follow_up_does_not_inflate_the_recent_event_rate(frame):
    rng = np.random.default_rng(1)
    death, followed = rng.exponential(8, 300), 2020 - frame["Year"] - rng.random(300)
    frame = frame.assign(y=death < followed, t=np.minimum(death, followed))
    data = looked_at(frame, outcome={"column": "y", "time": "t", "horizon": 2.5, "unit": "years"})
    rates = patterns.event_rate_by(data.coding, EVERYONE, periods(data.assembly.frame["Year"]))
    assert rates.index[-1] == "2017"
    curve = SurvfuncRight(*frame[frame["Year"] == 2017][["t", "y"]].to_numpy(float).T)
    assert rates["rate"].iloc[-1] == pytest.approx(1 - curve.surv_prob[curve.surv_times <= 2.5][-1])


def test_correlations_are_spearmans_and_find_near_duplicates(frame):
    frame = frame.assign(lab=frame["lab"].fillna(10), twice=np.exp(frame["lab"].fillna(10)))
    matrix = patterns.correlations(looked_at(frame))
    np.testing.assert_allclose(matrix, frame.drop(columns=["kind"]).corr("spearman"), atol=1e-9)
    assert patterns.strongest_pairs(matrix, patterns.NEAR_DUPLICATE) == [("lab", "twice", pytest.approx(1))]


def test_slips_are_listed_and_their_rules_remove_only_them(frame):
    rng = np.random.default_rng(2)
    frame = frame.assign(
        pH=np.r_[735, rng.normal(7.4, 0.1, 299)],
        Lactate=np.r_[2, 4321, rng.lognormal(0.5, 0.6, 298)],
        AST=rng.lognormal(4, 1, 300),
        narrow=123456 + rng.random(300),
        CRP=["-", "+", "2+", *["+"] * 7] * 30,
    )
    found = implausible_values(data := looked_at(frame))
    assert [cell[:3] for cell in odd_cells(data, found)] == [(0, "pH", 735), (1, "Lactate", 4321)]
    ruled = looked_at(frame, plausible={each.rule_on: each.limits for each in found})
    assert implausible_values(ruled) == []
    assert ruled.assembly.frame[["pH", "Lactate"]].isna().sum().tolist() == [1, 1]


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


def test_the_assumed_r_squared_can_be_changed(frame):
    metadata = built(frame).metadata
    size = riley_sample_size(metadata, 0.05)
    assert size.needed == patients_needed(0.05, 6, frame["y"].mean()) > riley_sample_size(metadata).needed
    assert riley_sample_size(metadata, 0.99).r_squared == size.largest


def test_a_year_is_known_by_its_usual_abbreviations():
    assert all(map(patterns.is_calendar, ["sample.yr", "TX_YR", "dxyr", "Year of listing"]))
    assert not any(map(patterns.is_calendar, ["Age (yr)", "Yr of birth", "Dialysis years"]))
