"""Expected values are those of public calculators and their test suites, unless marked as worked out."""

import numpy as np
import pandas as pd
import pytest

from engine.errors import InputError
from engine.scores import SCORES

HEALTHY = {"age": 39, "temperature": 37, "heart_rate": 80, "sodium": 140, "potassium": 4, "wbc": 8, "gcs": 15}
APACHE = HEALTHY | {"mean_pressure": 90, "respiratory_rate": 16, "fio2": 0.21, "pao2": 95, "ph": 7.4}
APACHE |= {"creatinine": 1, "haematocrit": 40, "chronic_health": 0}
SAPS = HEALTHY | {"systolic_pressure": 120, "ventilated": 0, "urine": 1500, "bun": 14, "bicarbonate": 24}
SAPS |= {"bilirubin": 1, "chronic_disease": 0, "admission": 0}
DONOR = {"age": 40, "height": 170, "weight": 80, "creatinine": 1}
DONOR |= dict.fromkeys(["diabetes", "hypertension", "stroke", "dcd", "black", "hepatitis_c"], 0)


def score(name, *in_order, units=None, **named):
    values = dict(zip((item.name for item in SCORES[name].inputs), in_order, strict=False)) | named
    return SCORES[name].compute({key: [value] for key, value in values.items()}, units or {})[0]


@pytest.mark.parametrize(
    ("name", "inputs", "expected"),
    [
        ("meld", (4.2, 1.6, 1.9), 23),
        ("meld", (2, 1, 3, 1), 22),
        ("meld", (0.2, 0.9, 0.4), 6),
        ("meld", (99, 19, 4), 40),
        ("meld-na", (4.2, 1.6, 1.9, 128), 28),
        ("meld-na", (2.5, 1.8, 1.5, 135), 21),
        ("meld-na", (1, 1, 1, 125), 6),
        ("egfr", (1, 60, 0), 86.163),
        ("egfr", (2.4, 70, 0), 28.318),
        ("egfr", (0.45, 25, 1), 136.832),
        ("bmi", (81, 180), 25),
        ("gcs", (3, 4, 5), 12),
        ("epts", (23.5838467, 0, 1, 5.0814511), 0.9666517),
        ("epts", (52.8788501, 0, 0, 0), 1.440306),
        ("epts", (22.5242984, 1, 1, 6.8747433), 1.868751),
    ],
)
def test_scores_match_reference_values(name, inputs, expected):
    assert score(name, *inputs) == pytest.approx(expected, rel=2e-5)


@pytest.mark.parametrize(
    ("labs", "male", "female"),
    [
        ((1, 1, 1, 137, 3.5), 6, 7),
        ((2.5, 1, 1.2, 131, 3.8), 16, 17),
        ((2.5, 1.8, 1.5, 135, 3.2), 22, 23),
        ((10, 3, 2.5, 128, 2), 39, 40),
    ],
)
def test_meld_3_has_a_sex_term_for_adults_only(labs, male, female):
    assert [score("meld-3", *labs, sex) for sex in (0, 1)] == [male, female]
    assert [score("meld-3", *labs, sex, adolescent=1) for sex in (0, 1)] == [female, female]


def test_other_units_are_converted():
    assert score("meld", 54, 2, 170, units={"bilirubin": "µmol/L", "creatinine": "µmol/L"}) == 25
    assert score("bmi", 150, 65, units={"weight": "lb", "height": "in"}) == pytest.approx(24.96, abs=0.01)
    assert score("saps-ii", **SAPS | {"temperature": 102.2}, units={"temperature": "°F"}) == 3
    assert [score("saps-ii", **SAPS | {"bun": u}, units={"bun": "mmol/L"}) for u in (9.9, 10, 30)] == [
        0,
        6,
        10,
    ]


def test_apache_adds_the_points_of_each_band():
    unwell = APACHE | {"temperature": 35, "mean_pressure": 60, "heart_rate": 120}
    worse = unwell | {"respiratory_rate": 30, "ph": 7.55, "sodium": 125, "potassium": 3.2, "creatinine": 1.7}
    worse |= {"haematocrit": 47, "wbc": 25, "age": 50, "chronic_health": 1}
    assert [score("apache-ii", **patient) for patient in (APACHE, unwell, worse)] == [0, 5, 19]


@pytest.mark.parametrize(
    ("changes", "points"),
    [
        ({"pao2": 70}, 1),
        ({"pao2": 60}, 3),
        ({"fio2": 0.8, "paco2": 40}, 3),
        ({"fio2": 0.8, "aa_gradient": 500}, 4),
        ({"fio2": 0.8}, np.nan),
        ({"ph": np.nan, "bicarbonate": 17}, 3),
        ({"ph": np.nan}, np.nan),
        ({"creatinine": 3.5, "acute_renal_failure": 1}, 8),
        ({"gcs": 3, "chronic_health": 2}, 17),
    ],
)
def test_apache_takes_the_alternative_that_applies(changes, points):
    np.testing.assert_equal(score("apache-ii", **APACHE | changes), points)


def test_saps_runs_from_0_to_163():
    ill = {"age": 50, "heart_rate": 60, "systolic_pressure": 210, "temperature": 39.5, "gcs": 12, "bun": 40}
    ill |= {"ventilated": 1, "pao2_fio2": 250, "urine": 700, "sodium": 147, "potassium": 2.8, "wbc": 22}
    ill |= {"bicarbonate": 17, "bilirubin": 5, "chronic_disease": 1, "admission": 1}
    worst = ill | {"age": 85, "heart_rate": 30, "systolic_pressure": 60, "gcs": 3, "bun": 90, "urine": 0}
    worst |= {"pao2_fio2": np.nan, "pao2": 60, "fio2": 1, "sodium": 120, "wbc": 0.5, "bicarbonate": 10}
    worst |= {"bilirubin": 7, "chronic_disease": 3, "admission": 2}
    assert [score("saps-ii", **patient) for patient in (SAPS, ill, worst)] == [0, 64, 163]
    assert np.isnan(score("saps-ii", **SAPS | {"ventilated": 1}))


def test_kdri_follows_the_chosen_formula():
    older = DONOR | {"age": 52, "height": 183, "weight": 81, "creatinine": 1.7}
    older |= {"hypertension": 1, "stroke": 1, "dcd": 1}
    assert score("kdri", **DONOR) == score("kdri", **DONOR, version=1) == 1
    assert score("kdri", **older, version=1) == pytest.approx(1.7753, abs=1e-4)
    assert score("kdri", **older) == pytest.approx(1.7124, abs=1e-4)  # worked out from the formula


@pytest.mark.parametrize(("version", "at_8", "at_15"), [(0, 1.0621, 1.0106), (1, 1.1990, 1.2950)])
def test_kdri_counts_creatinine_up_to_8(version, at_8, at_15):
    donor = DONOR | {"version": version, "creatinine": 15}
    assert score("kdri", **donor) == pytest.approx(at_8, abs=1e-4)
    assert score("kdri", **donor | {"creatinine": 1326}, units={"creatinine": "µmol/L"}) == score(
        "kdri", **donor
    )
    assert score("kdri-uncapped", **donor) == pytest.approx(at_15, abs=1e-4)


@pytest.mark.parametrize("name", SCORES)
def test_any_missing_or_coded_required_input_gives_no_score(name):
    usual = APACHE | SAPS | DONOR | {"inr": 1, "albumin": 4, "prothrombin_time": 11}
    values = {item.name: usual.get(item.name, 1) for item in SCORES[name].inputs}
    assert np.isfinite(score(name, **values))
    for item in SCORES[name].inputs:
        for gap in () if item.optional else (np.nan, -1):
            assert np.isnan(score(name, **values | {item.name: gap})), item.name


def test_children_and_untestable_parts_get_no_score():
    assert np.isnan([score("egfr", 0.5, 9, 0), score("gcs", 4, 0, 6), score("bmi", 70, 1.8)]).all()


def test_meld_never_falls_as_a_lab_worsens():
    random = np.random.default_rng(0)
    labs = {name: random.lognormal(0.5, 1, 2000) for name in ("bilirubin", "inr", "creatinine")}
    before = SCORES["meld"].compute(labs, {})
    assert set(before) <= set(range(6, 41))
    for name, values in labs.items():
        assert (SCORES["meld"].compute(labs | {name: values * 1.3}, {}) >= before).all()


def test_mistakes_are_named():
    with pytest.raises(InputError, match=r'Creatinine: "g" is not an accepted unit. Choose mg/dL or µmol/L'):
        score("meld", 1, 1, 1, units={"creatinine": "g"})
    with pytest.raises(InputError, match="MELD also needs: INR; Creatinine"):
        score("meld", 1)
    with pytest.raises(InputError, match='MELD has no input "dialyis"'):
        score("meld", 1, 1, 1, dialyis=1)


def test_meld_ranks_the_liver_cancer_cohort_as_expected(cohorts):
    from sklearn.metrics import roc_auc_score

    frame = pd.read_csv(cohorts / "liver-cancer.csv")
    labs = {"bilirubin": "Total Bilirubin", "inr": "Normalised Ratio", "creatinine": "Creatinine"}
    meld = SCORES["meld"].compute({key: frame.filter(like=text).iloc[:, 0] for key, text in labs.items()}, {})
    known = ~np.isnan(meld)
    assert known.sum() == 155
    assert roc_auc_score(frame.iloc[known, -1] == 0, meld[known]) == pytest.approx(0.63, abs=0.005)
