import json
import math
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from engine.bedside.external import OutsideValidation, one_hold_out
from engine.bedside.portable.checking import RiskColumnCheck
from engine.bedside.portable.model_file import parse_model_file, read_model_file
from engine.bedside.portable.typed import TypedModel, typed_model_file
from engine.catalogue.methods import method_named
from engine.cli import main
from engine.cohort.assembly.steps import assemble
from engine.cohort.build import build_cohort
from engine.cohort.outcomes.observed import Outcomes
from engine.errors import InputError
from engine.recipe import Recipe, Source
from engine.report.exhibits.written import equation_exhibits, worked_example
from engine.studies.evidence import evidence_of
from engine.studies.publishing import why_not_additive, written_exhibits, written_model
from engine.tables import read_table

COX = {
    "name": "Printed",
    "event": "death",
    "kind": "cox",
    "unit": "years",
    "horizon": 5,
    "survival": [[1, 0.97], [5, 0.774]],
    "centre": 2,
    "terms": [
        {"variable": "Bilirubin", "unit": "mg/dL", "enters": "natural log", "coefficient": 0.871},
        {"variable": "Age", "minus": 10, "per": 10, "coefficient": 0.39},
        {"variable": "Age", "enters": "1 if at least", "at": 60, "coefficient": 0.2},
        {"variable": "Oedema", "enters": "category", "at": "Yes", "coefficient": 0.859},
    ],
}


@pytest.fixture(scope="module")
def run(studied, patients):
    frame = patients(400, n_noise=1)
    frame.loc[:1, "Admission"], frame.loc[2, "Age"] = "Airlifted", 104.37
    frame.loc[10:50, "Creatinine (mg/dL)"] = np.nan
    frame["Liver"] = ["Situs inversus", *["Whole", "Split"] * 199, "Whole"]
    grafts = {"column": "Liver", "values": ["Whole", "Split", "Situs inversus"]}
    return studied(frame, methods=["additive", "decision-tree"], filters=[grafts], exclude=["Liver"])


@pytest.fixture(scope="module")
def written(run):
    return written_model(run, evidence_of(run), "additive")


@pytest.fixture
def model_path(written, tmp_path):
    (tmp_path / "model.json").write_bytes(written.file.as_json())
    return tmp_path / "model.json"


@pytest.fixture
def command(capsys):
    def given(*arguments):
        status, said = main([*map(str, arguments), "--json"]), capsys.readouterr()
        return json.loads(said.out) if status == 0 else f"{status}: {said.err}"

    return given


def risks_of(document):
    return np.array([each["risk"] for each in document["predictions"]], float)


def test_the_file_gives_the_studys_risks_and_refusals(run, command, patients, export, tmp_path):
    new = patients(40, seed=1, n_noise=1)
    new.loc[0, "Age"], new.loc[1, "Admission"], new.loc[2, "Creatinine (mg/dL)"] = np.nan, "Walk-in", 168
    new.iloc[3, 1:5] = np.nan
    told = command("publish", run.study_folder, "--model", "additive", "-o", tmp_path / "m.json")
    assert (told["provisional"], told["synthetic"]) == (True, False)
    theirs = command("predict", tmp_path / "m.json", export(new))
    ours = command("predict", run.study_folder, export(new), "--model", "additive")
    np.testing.assert_allclose(risks_of(theirs), risks_of(ours), atol=1e-9)
    assert np.isnan(risks_of(theirs)[2:4]).all()
    assert "provisional" in theirs["cautions"][0]


def test_each_variables_part_adds_up_to_the_difference_in_log_odds(model_path, command, patients, export):
    told = command("predict", model_path, export(patients(5, seed=1, n_noise=1)), "--explain")
    totals, risks = [sum(each["terms"].values()) for each in told["predictions"]], risks_of(told)
    np.testing.assert_allclose(np.diff(totals), np.diff(np.log(risks / (1 - risks))), atol=1e-8)


def test_the_file_holds_no_rare_category_or_extreme_value(run, written):
    text, age = written.file.as_json().decode(), run.cohort.X[:, 0]
    assert not re.search(r"Airlifted|Situs|104\.37|SYN-", text)
    assert 'one of "Whole", "Split" or a rare value' in written.file.question
    low, _, high = next(item.usual for item in written.file.inputs if item.name == "Age")
    assert min((age <= low).sum(), (age >= high).sum()) >= 5


def test_another_hospitals_names_units_and_codes_are_matched(model_path, command, patients, export):
    ours = patients(30, seed=1, n_noise=1)
    theirs = ours.rename(columns={"Age": "Edad", "Creatinine (mg/dL)": "creatinine (umol/L)"})
    theirs["creatinine (umol/L)"] *= 88.4
    theirs["Admission"] = theirs["Admission"].replace("Emergency", "Urgente")
    file = export(theirs, "theirs.csv")
    assert 'lacks "Age"' in command("predict", model_path, file)
    found = command(
        "predict", model_path, file, "--column", "age=Edad", "--level", "Admission:Urgente=Emergency"
    )
    np.testing.assert_allclose(risks_of(found), risks_of(command("predict", model_path, export(ours))))
    assert "no curve" in command("predict", model_path, export(ours), "--times", "1")


def test_predicting_from_a_file_imports_nothing_heavy(model_path, patients, export):
    heavy = "{'sklearn', 'scipy', 'numba', 'plotly'} & {*sys.modules}"
    code = f"import sys; from engine.cli import main; print(main(sys.argv[1:]), {heavy})"
    arguments = ["predict", model_path, export(patients(3, n_noise=1))]
    assert subprocess.check_output([sys.executable, "-c", code, *arguments], text=True).endswith("0 set()\n")


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda data: data["form"]["predictor"].update(intercept=3), "its own check cases"),
        (lambda data: data.update(checks=[]), "its own check cases"),
        (lambda data: data.update(version=2), "newer Graftwise"),
        (lambda data: data["inputs"].pop(), "is damaged"),
        (lambda data: data["form"]["predictor"].update(intercept=math.nan), "is damaged"),
        (lambda data: data.clear(), "not a Graftwise model file"),
    ],
)
def test_a_damaged_file_is_refused(written, damage, said):
    damage(data := json.loads(written.file.as_json()))
    with pytest.raises(InputError, match=said):
        parse_model_file(json.dumps(data).encode(), "model.json")


def test_a_recheck_is_untouched_and_a_recalibration_fits(model_path, command, patients, export, tmp_path):
    later = patients(900, seed=2, n_noise=1)
    later = later[(later["Result"] == "Died") | (later.index % 3 == 0)].rename(columns={"Result": "Fate"})
    file, died, new = export(later), later["Fate"] == "Died", tmp_path / "new.json"
    risks = risks_of(command("predict", model_path, file))
    checked = command("recheck", model_path, file, "--outcome", "Fate", "--recalibrate", new)
    assert checked["auroc"]["value"] == pytest.approx(roc_auc_score(died, risks))
    assert checked["observed_over_expected"]["value"] == pytest.approx(died.mean() / risks.mean())
    assert checked["failed"]
    assert checked["updates"][0]["brier_change"]["high"] < 0
    log_odds = np.log(risks / (1 - risks))[:, None]
    reference = LogisticRegression(C=1e9, tol=1e-9).fit(log_odds, died).predict_proba(log_odds)[:, 1]
    np.testing.assert_allclose(risks_of(command("predict", new, file)), reference, atol=1e-4)
    assert "not been tested" in read_model_file(new).evidence
    assert "these same patients" in command("recheck", new, file, "--outcome", "Fate")["verdict"]


def test_a_recheck_on_the_studys_own_export_is_no_validation(run, model_path, command):
    own = run.study_folder.parent / "export.csv"
    assert "these same patients" in command("recheck", model_path, own)["verdict"]


def test_a_column_in_another_unit_spoils_the_recheck(model_path, command, patients, export):
    later = patients(200, seed=2, n_noise=1).assign(**{"Marker A": lambda frame: 500 + frame["Marker A"]})
    assert command("recheck", model_path, export(later))["verdict"].startswith("Check the export first")


def test_the_printed_equation_gives_the_worked_examples_risk(written):
    link, terms = equation_exhibits(written.file)
    example = worked_example(written.file)
    total = float(re.match(r"L = (\S+)", link.formula)[1].replace("−", "-"))
    for term, line in zip(terms.rows, example.rows[1:], strict=False):
        text = term["Adds"].replace("−", "-").replace("×", "*")
        if ":" in text:
            total += float(dict(pair.split(": ") for pair in text.split("; "))[line["Value"]])
        else:
            total += eval(text, {"asinh": math.asinh, "x": float(line["Value"].split()[0])})
    by_hand = 1 / (1 + math.exp(-total))
    assert f"is {by_hand:.1%}." in example.note
    assert by_hand == pytest.approx(written.file.checks[0].risk, abs=1e-4)


def test_the_points_chart_follows_the_model_and_its_cost_is_small(run, written):
    chart, rows = written.chart.chart, written.exported.rows(run.cohort.X)
    assert np.abs(chart.risk(rows) - written.file.form.risk(rows)).mean() < 0.04
    assert (np.diff(chart.risks) >= 0).all()
    assert 0 < abs(written.chart.auroc_change.value) < 0.03
    age = next(bands for bands in chart.bands if bands.item.name == "Age")
    on_a_cut = np.tile(age.cuts[0], (1, rows.shape[1]))
    assert age.labels[age.places(on_a_cut)[0]].startswith(f"{age.cuts[0]:g} to")
    assert "The points chart" in [each.title for each in written_exhibits(run, evidence_of(run))]


def test_a_large_cohorts_chart_is_validated_from_kept_equations_as_from_refits(
    studied, patients, monkeypatch
):
    run = studied(patients(2_000))
    with monkeypatch.context() as patched:
        patched.delattr("engine.studies.publishing.fit_task")
        kept = written_model(run, evidence_of(run), "logistic").chart
    for path in run.folder.glob("tasks/*.form"):
        path.write_text("{")
    refitted = written_model(run, evidence_of(run), "logistic").chart
    assert kept.auroc_change.value != 0
    assert kept.auroc_change == pytest.approx(refitted.auroc_change, abs=1e-9)
    assert kept.cost == refitted.cost


def test_a_model_with_no_equation_says_why_and_offers_another(run):
    assert "stored rows" in why_not_additive(method_named("aco-knn"), 2)
    with pytest.raises(InputError, match='can be published is "additive"'):
        written_model(run, evidence_of(run), "decision-tree")
    assert "its AUROC differs by +0." in written_model(run, evidence_of(run), "decision-tree", True).offer


def test_a_typed_cox_model_gives_the_risks_of_its_formula(command, export, tmp_path):
    (path := tmp_path / "typed.json").write_bytes(typed_model_file(TypedModel(**COX)).as_json())
    frame = pd.DataFrame({"Bilirubin (µmol/L)": [34.2, 0, 20], "Age": [60, 50, None], "Oedema": [1, 0, 0]})
    first, zero, blank = command("predict", path, export(frame), "--times", "1,5")["predictions"]
    ratio = math.exp(0.871 * math.log(2) + 0.39 * 5 + 0.2 + 0.859 - 2)
    assert first["curve"]["event"] == pytest.approx([1 - 0.97**ratio, 1 - 0.774**ratio])
    assert first["risk"] == pytest.approx(1 - 0.774**ratio)
    assert (zero["risk"], zero["curve"], blank["risk"]) == (None, None, None)
    assert "up to 5 years" in command("predict", path, export(frame), "--times", "6")
    model = read_model_file(path)
    assert "risk = 1 − 0.774 ^ exp(L1)" in equation_exhibits(model)[0].formula
    assert all(0.05 <= case.risk <= 0.95 for case in model.checks)


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"survival": [[5, 77.4]]}, "is a share"),
        ({"horizon": 6}, "before the horizon"),
        ({"kind": "logistic"}, "intercept"),
        ({"terms": [{"variable": "Sex", "enters": "category", "at": "F", "coefficient": 1}]}, "reference"),
    ],
)
def test_a_mistyped_model_is_refused(change, said):
    with pytest.raises(InputError, match=said):
        typed_model_file(TypedModel(**COX | change))


def by_the_printed_hazards(model):
    """The worked example's risk, following the printed recipe for two causes."""
    totals, free, risk = worked_example(model).rows[-1], 1, 0
    sums = {
        name.split()[-1]: float(cell.replace("−", "-")) for name, cell in totals.items() if "Adds" in name
    }
    for row in equation_exhibits(model)[-1].rows:
        end, *_ = cells = [float(cell.replace("−", "-").strip("%")) for cell in row.values()]
        row = dict(zip(row, cells, strict=True))
        h1, h2 = (
            row[f"Baseline {cause}"]
            * math.exp(sum(row.get(f"Weight of {name}", 1) * sums[name] for name in sums if cause in name))
            for cause in "12"
        )
        if end <= model.horizon and h1 + h2:
            risk, free = risk + free * (1 - math.exp(-h1 - h2)) * h1 / (h1 + h2), free * math.exp(-h1 - h2)
    return risk


def test_a_published_cox_model_is_rechecked_with_censoring(studied, patients, command, export, tmp_path):
    def followed(seed, hazard):
        frame, rng = patients(500, seed, 0).drop(columns="Result"), np.random.default_rng(seed + 9)
        ends = rng.exponential(2000, (3, 500)) / [
            hazard * np.exp((frame["Age"] - 58) / 15),
            [0.4] * 500,
            [0.6] * 500,
        ]
        status = np.array(["Failed", "Died", "Well"])[ends.argmin(axis=0)]
        return frame.assign(Days=ends.min(axis=0).round() + 1, Status=status)

    outcome = {"column": "Status", "event": "Failed", "time": "Days", "horizon": 730, "competing": ["Died"]}
    run = studied(followed(0, 1), outcome=outcome, methods=["cox"])
    path, new, file = tmp_path / "cox.json", tmp_path / "new.json", export(followed(1, 2))
    command("publish", run.study_folder, "-o", path)
    ours, theirs = (
        command("predict", model, file, "--times", "100,1000") for model in (run.study_folder, path)
    )
    np.testing.assert_allclose(risks_of(ours), risks_of(theirs), atol=1e-9)
    assert by_the_printed_hazards(model := read_model_file(path)) == pytest.approx(
        model.checks[0].risk, abs=5e-4
    )
    assert command("recheck", path, file, "--recalibrate", new)["observed_over_expected"]["low"] > 1
    assert command("recheck", new, file)["observed_over_expected"]["value"] == pytest.approx(1, abs=0.03)

    command("freeze", run.study_folder, "First")
    command(
        "recheck",
        run.study_folder,
        export(followed(1, 2).drop(columns="Patient ID")),
        "--model",
        "First",
        "--recalibrate",
        "Second",
    )
    command("publish", run.study_folder, "--model", "Second", "-o", new)
    frozen = risks_of(command("predict", run.study_folder, file, "--model", "Second"))
    np.testing.assert_allclose(risks_of(command("predict", new, file)), frozen, atol=1e-9)
    assert frozen.mean() > risks_of(ours).mean() + 0.05


def test_a_column_of_risks_is_validated_untouched_and_kept_from_the_models(patients, export):
    frame = patients(300, n_noise=0)
    frame["Printed risk"] = (
        (100 / (1 + np.exp(2 - 0.08 * (frame["Age"] - 58)))).round(1).where(frame.index > 9)
    )

    def cohort_of(table):
        source = Source(path=str(export(table)))
        recipe = Recipe(source=source, outcome={"column": "Result", "event": "Died"}, risk="printed risk")
        return build_cohort(recipe, assemble(recipe, read_table))

    found, known = RiskColumnCheck(cohort := cohort_of(frame), "printed risk").document(), frame[10:]
    died, risks = known["Result"] == "Died", known["Printed risk"] / 100
    assert "Printed risk" not in cohort.metadata.names
    assert found["auroc"]["value"] == pytest.approx(roc_auc_score(died, risks))
    assert found["observed_over_expected"]["value"] == pytest.approx(died.mean() / risks.mean())
    assert "Left out 10 rows with no risk." in found["notes"]
    with pytest.raises(InputError, match="is not a risk in rows"):
        cohort_of(frame.assign(**{"Printed risk": 3 * frame["Printed risk"]}))
    survival = cohort_of(frame.assign(**{"Printed risk": 100 - frame["Printed risk"]}))
    assert "wrong way round" in RiskColumnCheck(survival, "printed risk").verdict.headline


def test_risks_with_too_little_spread_to_judge_are_not_said_to_hold():
    risks = np.linspace(0.15, 0.25, 2000)
    as_expected = np.diff(risks.cumsum().astype(np.intp), prepend=0)

    class Flat(OutsideValidation):
        held_out = one_hold_out(risks, Outcomes(as_expected, np.ones(2000)), np.arange(2000))

    assert Flat().auroc.low > 0.5
    assert "not yet confirmed" in Flat().verdict.headline


def test_run_validates_a_column_of_risks_which_may_be_the_score_too(patients, export, command, tmp_path):
    frame = patients(150, n_noise=0)
    frame["Risk"] = (1 / (1 + np.exp(2 - 0.08 * (frame["Age"] - 58)))).round(4)
    options = (
        "--outcome Result --event Died --risk Risk --score Risk --methods logistic --folds 2 --workers 1"
    )
    told = command("run", export(frame), *options.split(), "--out", tmp_path / "study")
    published, died = told["published"], frame["Result"] == "Died"
    reference = LogisticRegression(C=1e9, tol=1e-9).fit(np.log(frame[["Risk"]] / (1 - frame[["Risk"]])), died)
    assert published["auroc"]["value"] == pytest.approx(roc_auc_score(died, frame["Risk"]))
    assert published["slope"]["value"] == pytest.approx(reference.coef_[0, 0], abs=1e-3)
    assert published["observed_over_expected"].keys() == {"value", "low", "high"}
    assert [each["name"] for each in told["models"] if "Risk" in each["features"]] == ["clinical-score"]
    command("report", tmp_path / "study", "-o", tmp_path / "pack.html")
    pack = (tmp_path / "pack.html").read_text("utf-8")
    assert all(
        title in pack for title in ("The published model, untouched", "A worked example", "The points chart")
    )
