import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit
from statsmodels.duration.hazard_regression import PHReg

from engine.cohort.metadata import Variable
from engine.errors import InputError
from engine.report.exhibits.ratios import regression_exhibits
from engine.review import ratios
from engine.review.endpoint import Endpoint
from engine.review.ratios import ratios_of
from tests.statistics.samples import followed

ROWS = followed()
EVENT, TIME = (ROWS.cause == 1).to_numpy(), ROWS.time.to_numpy()


def number(name):
    return Variable(name=name, label=name, kind="number")


def category(name, *levels):
    return Variable(name=name, label=name, kind="category", levels=levels)


def endpoint(cause, time=None, patients=None):
    rows = np.arange(len(cause))
    return Endpoint(
        rows, rows if patients is None else patients, np.asarray(cause, int), time, "days", "death"
    )


AGE, GROUP = number("Age"), category("Group", "A", "B", "C")
VALUES = np.c_[50 + 12 * ROWS.marker, ROWS.group]


def table(fitted):
    return np.c_[np.exp(np.c_[fitted.params, fitted.conf_int()]), fitted.pvalues]


def test_hazard_ratios_are_per_a_round_amount_and_against_the_chosen_level():
    found = ratios_of(endpoint(ROWS.cause, TIME), [AGE, GROUP], VALUES, {"Group": "b"})
    X = np.c_[VALUES[:, 0] / 10, ROWS.group == 0, ROWS.group == 2]
    assert [each.term.label for each in found.terms] == [
        "Age, per 10",
        "Group: A against B",
        "Group: C against B",
    ]
    adjusted, crude = (table(PHReg(TIME, each, EVENT, ties="efron").fit()) for each in (X, X[:, 1:]))
    assert np.array([each.adjusted for each in found.terms]) == pytest.approx(adjusted, rel=1e-3)
    assert np.array([each.crude for each in found.terms[1:]]) == pytest.approx(crude, rel=1e-3)
    assert (found.imputations, found.cautions) == (0, [])


def test_odds_ratios_of_the_complete_cases_equal_statsmodels_and_imputation_keeps_everyone():
    values = VALUES.copy()
    values[~(kept := np.arange(240) % 4 > 0), 0] = np.nan
    found = ratios_of(endpoint(EVENT), [AGE, GROUP], values, {"Group": "A"}, {"Age": 2.5})
    X = np.c_[values[:, 0] / 2.5, ROWS.group == 1, ROWS.group == 2, np.ones(240)]
    expected = table(sm.Logit(EVENT[kept], X[kept]).fit(disp=0))[:3]
    assert np.array([each.complete_case for each in found.terms]) == pytest.approx(expected, rel=1e-3)
    assert (found.complete_rows, len(found.endpoint.rows)) == (180, 240)
    imputed, complete = found.terms[2].adjusted, found.terms[2].complete_case
    assert imputed.high / imputed.low < complete.high / complete.low


def test_repeated_rows_do_not_narrow_the_intervals():
    once = ratios_of(endpoint(EVENT), [AGE, GROUP], VALUES)
    twice = ratios_of(
        endpoint(np.tile(EVENT, 2), None, np.arange(480) % 240), [AGE, GROUP], np.tile(VALUES, (2, 1))
    )
    assert twice.terms == once.terms
    episodes = ratios_of(endpoint(EVENT, None, ROWS.patient.to_numpy()), [AGE], VALUES[:, :1])
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": ROWS.patient, "use_correction": False}}
    expected = table(sm.Logit(EVENT, np.c_[VALUES[:, 0] / 10, np.ones(240)]).fit(disp=0, **robust))[0]
    assert episodes.terms[0].adjusted == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("time", [None, TIME])
def test_separation_copies_and_constants_are_named_and_spoil_no_other_ratio(time):
    spared = ~EVENT & (np.arange(240) % 9 == 0)
    variables = [AGE, number("Months"), category("Spared", "No", "Yes"), number("Same")]
    values = np.c_[VALUES[:, 0], 12 * VALUES[:, 0], spared, np.ones(240)]
    found = ratios_of(endpoint(EVENT, time), variables, values)
    rest = ratios_of(endpoint(EVENT, time).take(~spared), [AGE], values[:, :1])
    assert found.terms[0].adjusted == pytest.approx(rest.terms[0].adjusted, rel=1e-3)
    assert [each.adjusted for each in found.terms[1:]] == [None, None]
    assert [caution.split()[0] for caution in found.cautions] == ["Same", "Months", "Separation:"]


def test_a_near_copy_is_named_and_a_copy_with_gaps_is_not_imputed_into_a_variable():
    near = np.c_[VALUES[:, 0], VALUES[:, 0] + np.arange(240) % 3]
    assert "variance inflation" in ratios_of(endpoint(EVENT), [AGE, number("Near")], near).cautions[0]
    copies = np.where(np.arange(240)[:, None] % 5, VALUES[:, :1] * [1, 12], np.nan)
    assert ratios_of(endpoint(EVENT), [AGE, number("Months")], copies).terms[1].adjusted is None


def test_complete_cases_without_the_reference_level_give_no_ratio_against_another():
    values = np.c_[np.where(ROWS.group == 0, np.nan, VALUES[:, 0]), ROWS.group]
    found = ratios_of(endpoint(EVENT), [AGE, GROUP], values, {"Group": "A"})
    assert [each.complete_case is None for each in found.terms] == [False, True, True]


def test_an_effect_that_fades_is_named():
    rng = np.random.default_rng(0)
    marker, drug = rng.normal(size=600), rng.integers(2, size=600)
    time = rng.exponential(40 / np.exp(0.7 * marker + 2 * drug))
    time = np.where(time < 10, time, 10 + rng.exponential(40 / np.exp(0.7 * marker - drug)))
    found = ratios_of(endpoint(np.ones(600), time), [AGE, category("Drug", "No", "Yes")], np.c_[marker, drug])
    assert found.terms[1].proportional_p < 0.001 < found.terms[0].proportional_p
    assert "Drug" in found.cautions[0]


def test_choices_that_cannot_apply_are_refused():
    for choices, message in (
        ({"references": {"Group": "D"}}, 'no value "D"'),
        ({"references": {"Age": "50"}}, "holds numbers"),
        ({"per": {"Group": 2}}, "holds categories"),
    ):
        with pytest.raises(InputError, match=message):
            ratios_of(endpoint(EVENT), [AGE, GROUP], VALUES, **choices)
    with pytest.raises(InputError, match="No patient"):
        ratios_of(endpoint(np.zeros(240)), [AGE], VALUES[:, :1])


def test_the_pack_names_no_rare_level_and_keeps_the_screens_ratios():
    cause = np.where(np.arange(240) < 3, 2, np.arange(240) % 2)
    found = ratios_of(
        endpoint(EVENT), [AGE, category("Cause", "Toxic", "Viral", "Kuru")], np.c_[VALUES[:, 0], cause]
    )
    screen, pack = regression_exhibits(found), regression_exhibits(found, 5)
    assert "Kuru" in str(screen)
    assert "Kuru" not in str(pack)
    assert [row["Adjusted"] for row in pack[1].rows] == [row["Adjusted"] for row in screen[1].rows[:2]]
    assert pack[1].rows[1]["Events / n"] == "hidden"


def test_imputed_intervals_cover_the_truth_where_the_complete_cases_miss_it(monkeypatch):
    """The marker is mostly missing for exposed patients with the event, which biases the complete cases."""
    monkeypatch.setattr(ratios, "imputation_count", lambda _: 5)
    covered = []
    for seed in range(150):
        rng = np.random.default_rng(seed)
        exposed = rng.random(400) < 0.5
        marker = rng.normal(0.8 * exposed)
        event = rng.random(400) < expit(-1 + 0.7 * marker + 0.5 * exposed)
        marker[rng.random(400) < np.where(event & exposed, 0.7, 0.15)] = np.nan
        variables = [number("Marker"), category("Exposed", "No", "Yes")]
        found = ratios_of(endpoint(event), variables, np.c_[marker, exposed], per={"Marker": 1})
        intervals = found.terms[0].adjusted, found.terms[1].adjusted, found.terms[1].complete_case
        covered.append(
            [
                each.low < np.exp(true) < each.high
                for each, true in zip(intervals, (0.7, 0.5, 0.5), strict=True)
            ]
        )
    marker, exposure, complete_cases = np.mean(covered, axis=0)
    assert 0.9 < marker < 0.99
    assert 0.9 < exposure < 0.99
    assert complete_cases < 0.3
