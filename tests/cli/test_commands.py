import json
import subprocess
import sys

import pandas as pd
import pytest

from engine.cli import main
from engine.studies.in_use import bedside_of
from engine.studies.study import Study


@pytest.fixture
def graftwise(capsys):
    def call(*arguments):
        assert main([*map(str, arguments), "--json"]) == 0, capsys.readouterr().err
        return json.loads(capsys.readouterr().out)

    return call


@pytest.fixture
def refusal(capsys):
    def call(*arguments):
        assert main([*map(str, arguments), "--json"]) == 2
        printed = capsys.readouterr()
        assert not printed.out
        return printed.err

    return call


def test_inspect_agrees_with_pandas(graftwise, patients, export):
    frame = patients().assign(Seen="2020-03-25")
    frame.loc[:4, "Age"] = None
    document = graftwise("inspect", export(frame))
    columns = {column["name"]: column for column in document["columns"]}
    assert document["rows"] == 240
    assert [columns[name]["type"] for name in ("Patient ID", "Age", "Admission", "Seen")] == [
        "identifier",
        "number",
        "category",
        "date",
    ]
    assert (columns["Age"]["missing"], columns["Age"]["mean"]) == (5, pytest.approx(frame["Age"].mean()))
    assert "mean" not in columns["Admission"]


def test_from_a_file_to_a_pack_a_risk_and_a_recheck(graftwise, refusal, patients, export, tmp_path, capsys):
    frame, out = patients(300), tmp_path / "study"
    frame["Outcome copy"] = frame["Result"].str[0]
    options = [
        "--outcome",
        "result",
        "--event",
        "died",
        "--score",
        "Age",
        "--exclude",
        "Marker A",
        "--seed",
        3,
    ]
    ran = graftwise("run", export(frame), *options, "--methods", "logistic", "--out", out)
    assert (ran["rows"], ran["events"]) == (300, (frame["Result"] == "Died").sum())
    assert {each["column"] for each in ran["excluded"]} == {"Patient ID", "Marker A", "Outcome copy"}
    models = {model["name"]: model for model in ran["models"]}
    assert ran["recommended"] == "logistic"
    assert (
        0.5
        == models["baseline"]["auroc"]
        < models["logistic"]["auroc_low"]
        < models["logistic"]["auroc_high"]
    )
    assert models["clinical-score"]["features"] == ["Age"]

    new = export(frame.head(3).drop(columns=["Result", "Outcome copy"]), "new.csv")
    answers = graftwise("predict", out, new, "--explain", "--range", "-o", tmp_path / "risks.xlsx")[
        "predictions"
    ]
    bedside = bedside_of(Study(out).latest_run, "logistic")
    for answer, row in zip(answers, frame.head(3).to_dict("records"), strict=True):
        assert answer["risk"] == pytest.approx(bedside.typed(row).probabilities[0, 1])
        assert answer["baseline"] + sum(answer["contributions"].values()) == pytest.approx(answer["risk"])
        assert answer["range"][0] < answer["risk"] < answer["range"][1]
    assert len(pd.read_excel(tmp_path / "risks.xlsx", header=3, engine="openpyxl")) == 3
    assert 'lacks "Age"' in refusal("predict", out, export(frame.drop(columns="Age"), "short.csv"))
    assert "It has: baseline" in refusal("predict", out, new, "--model", "blend")

    graftwise("report", out, "-o", tmp_path / "pack.html")
    assert f"{models['logistic']['auroc']:.2f}" in (tmp_path / "pack.html").read_text("utf-8")
    assert (tmp_path / "pack-tables.xlsx").exists()

    assert graftwise("freeze", out, "First")["method"] == "logistic"
    assert graftwise("predict", out, new, "--model", "First")["predictions"][0]["risk"] == answers[0]["risk"]
    later = export(pd.concat([frame.drop(columns="Outcome copy"), patients(700, seed=1)[300:]]), "later.csv")
    checked = graftwise("recheck", out, later, "--model", "First", "--recalibrate", "Second")
    assert (checked["rows"], checked["already_seen"]) == (400, 300)
    assert "Every patient" in refusal("recheck", out, later, "--model", "Second")
    assert '"First"' in refusal("recheck", out, later, "--model", "Third")

    for command, text in [
        (["run", export(frame), *options, "--methods", "logistic", "--out", out], ran["verdict"]),
        (["predict", out, new, "--explain", "--range"], "points  Age"),
        (["recheck", out, later, "--model", "First"], checked["verdict"]),
        (["freeze", out, "Again"], '"Again"'),
        (["inspect", new], "3 rows"),
    ]:
        assert main(list(map(str, command))) == 0
        assert text in capsys.readouterr().out


def test_a_result_is_provisional_until_its_variables_are_confirmed(graftwise, patients, export, tmp_path):
    command = [
        "run",
        export(patients(240)),
        "--outcome",
        "Result",
        "--event",
        "Died",
        "--methods",
        "logistic",
    ]
    command += ["--folds", 2, "--out", tmp_path / "study"]
    first = graftwise(*command)
    assert (first["patients"], first["provisional"], first["questions"]) == (240, True, [])
    assert first["verdict"].startswith("Provisional")
    second = graftwise(*command, "--known", ",".join(first["unconfirmed"]))
    assert (second["provisional"], second["unconfirmed"], second["models"]) == (False, [], first["models"])


def test_unnamed_statuses_are_refused_with_the_options_that_name_them(refusal, patients, export, tmp_path):
    frame = patients(240).assign(Days=range(1, 2400, 10))
    frame.loc[::5, "Result"] = "Transplanted"
    options = ["--outcome", "Result", "--event", "Died", "--time", "Days", "--horizon", 365]
    assert "--censored, --competing" in refusal("run", export(frame), *options, "--out", tmp_path / "study")


def test_three_classes_from_a_recipe(graftwise, patients, export, tmp_path):
    frame = patients(240)
    frame.loc[frame["Marker A"] + frame.pop("Marker B") / 2 > 0.8, "Result"] = "Moved"
    recipe = 'methods = ["logistic"]\nknown = ["Marker A"]\nsource.path = "export.csv"\n'
    recipe += '[outcome]\ncolumn = "Result"\nevent = "Moved"\n'
    export(frame).with_name("recipe.toml").write_text(recipe)
    ran = graftwise("run", tmp_path / "recipe.toml", "--out", tmp_path / "study")
    assert ran["events"] == (frame["Result"] == "Moved").sum()
    answer = graftwise("predict", tmp_path / "study", export(frame.nlargest(1, "Marker A")), "--explain")[
        "predictions"
    ][0]
    assert sum(answer["probabilities"].values()) == pytest.approx(1)
    assert answer["risk"] == answer["probabilities"]["Moved"]
    assert max(answer["contributions"], key=lambda name: abs(answer["contributions"][name])) == "Marker A"


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda frame: frame.iloc[:0, :0], [], "empty"),
        (lambda frame: frame.assign(Result="Died"), [], "Died"),
        (lambda frame: frame.assign(Result=["Died"] * 2 + ["Survived"] * 238), [], "has only 2 patients"),
        (lambda frame: frame, ["--outcome", "Reslt"], 'Did you mean "Result"'),
        (lambda frame: frame, ["--event", "Dead"], "Dead"),
        (lambda frame: frame, ["--methods", "oracle"], 'no method "oracle"'),
        (lambda frame: frame, ["--seed", "-1"], "seed"),
    ],
)
def test_bad_input_gets_a_plain_message_and_writes_nothing(
    refusal, patients, export, tmp_path, change, options, message
):
    usual = ["--outcome", "Result", "--event", "Died", "--out", tmp_path / "study"]
    assert message in refusal("run", export(change(patients())), *usual, *options)
    assert not (tmp_path / "study").exists()


def test_a_reader_that_stops_early_causes_no_traceback(patients, export):
    command = [sys.executable, "-m", "engine.cli", "inspect", export(patients())]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    ("file", "outcome", "event", "rows", "events"),
    [
        ("icu-surgical.csv", "In-hospital_death", 1, 1068, 155),
        ("liver-cancer.csv", "1_survives_0_dies", 0, 165, 63),
    ],
)
def test_real_cohorts_run_and_the_risk_is_of_the_named_event(
    graftwise, cohorts, tmp_path, file, outcome, event, rows, events
):
    options = ["--outcome", outcome, "--event", event, "--methods", "aco-knn,logistic", "--folds", 3]
    ran = graftwise("run", cohorts / file, *options, "--out", tmp_path / "study")
    assert (ran["rows"], ran["events"], ran["failed"]) == (rows, events, [])
    assert all(0.6 < model["auroc"] < 0.9 for model in ran["models"][1:])
    risks = pd.Series(
        each["risk"] for each in graftwise("predict", tmp_path / "study", cohorts / file)["predictions"]
    )
    had = pd.read_csv(cohorts / file)[outcome] == event
    assert risks.mean() == pytest.approx(events / rows, abs=0.02)
    assert risks[had].mean() > risks[~had].mean()


def test_naming_the_outcome_again_keeps_the_recipes_horizon(graftwise, patients, export, tmp_path):
    frame = patients(240).assign(Days=[10, 50] * 120)
    outcome = 'column = "Result"\nevent = "Died"\ntime = "Days"\nhorizon = 30\n'
    recipe = export(frame).with_name("recipe.toml")
    recipe.write_text(f'methods = ["logistic"]\n[source]\npath = "export.csv"\n[outcome]\n{outcome}')
    ran = graftwise("run", recipe, "--outcome", "result", "--out", tmp_path / "study")
    assert ran["events"] == ((frame["Result"] == "Died") & (frame["Days"] == 10)).sum()
