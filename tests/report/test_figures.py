"""Figures that could flatter or mislead, each against a value worked out here."""

import io
import re
import zipfile
from dataclasses import replace
from html import unescape

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn.metrics import recall_score, roc_auc_score

from engine.cohort.metadata import Blanked
from engine.cohort.questions import Question
from engine.errors import InputError
from engine.execution.final_model import checked_final_model
from engine.explain.overview import Overview, overview
from engine.report.documents.handover import handover, held_out_table
from engine.report.documents.pack import make_pack
from engine.report.exhibits import people, performance, robustness
from engine.report.exhibits.time_to_event import survival
from engine.studies.evidence import evidence_of
from engine.studies.study import Study
from engine.validation.comparison import SelectedModel
from engine.validation.verdict import verdict

VARIABLES = ["Age", "Creatinine (mg/dL)", "Admission"]


def pack_text(evidence):
    """Page one, and the whole pack."""
    body = make_pack(evidence).html.decode().partition("<body>")[2].partition("<script>")[0]
    parts = (body.partition("<h2>The cohort")[0], body)
    return [" ".join(unescape(re.sub(r"<[^>]*>", " ", part)).split()) for part in parts]


def described(evidence, **changes):
    return replace(evidence, cohort=replace(evidence.cohort, metadata=evidence.metadata.changed(**changes)))


@pytest.fixture(scope="module")
def plain(studied, patients):
    return evidence_of(studied(patients(600, n_noise=0), known=VARIABLES))


def test_a_result_is_provisional_until_its_ten_main_variables_are_confirmed(studied, patients):
    run = studied(patients(600, n_noise=10))
    study, before = Study(run.study_folder), evidence_of(run)
    assert (len(before.focus.variables), before.unconfirmed) == (13, before.focus.variables[:10])
    assert before.verdict.headline == "Provisional. Recommended: Logistic regression"
    assert not before.verdict.favourable
    assert "Provisional. Recommended" in pack_text(before)[0]
    study.edit(lambda recipe: recipe.changed(known=[name.upper() for name in before.unconfirmed[1:]]))
    assert evidence_of(run).unconfirmed == before.unconfirmed[:1]
    study.edit(lambda recipe: recipe.changed(known=before.unconfirmed))
    after = evidence_of(run)
    assert (after.provisional, after.superseded, after.verdict.favourable) == (False, (), True)
    assert "rovisional" not in pack_text(after)[1]


def test_every_caution_is_on_page_one_and_in_each_download_and_withholds_green(plain):
    question = Question(
        topic="timing",
        columns=["Stay"],
        text="Is it known in time?",
        meanwhile="It is left out.",
        answers={},
        option="",
    )
    doubted = described(plain, warnings=["Score alone reaches 0.89."], questions=[question])
    assert (plain.verdict.favourable, doubted.verdict.favourable) == (True, False)
    sheet = openpyxl.load_workbook(io.BytesIO(make_pack(doubted).workbook)).worksheets[0]
    guide = zipfile.ZipFile(io.BytesIO(handover(doubted))).read("README.txt").decode()
    for text in (pack_text(doubted)[0], str(doubted.verdict), str(list(sheet.values)), guide):
        assert "Score alone reaches 0.89." in text
        assert "prediction is made: Stay." in text


def test_a_caution_gives_no_small_count_away_in_the_pack(plain):
    warned = described(
        plain, warnings=["It has only 4 patients, 1 row, 1,004 rows and 0.3 values in 14 rows."]
    )
    assert "only 4 patients" in str(warned.verdict)
    assert "only <5 patients, <5 rows, 1,004 rows and 0.3 values in 14 rows." in pack_text(warned)[0]


def test_an_override_of_the_leak_guard_is_a_caution(studied, patients, plain):
    frame = patients(200, n_noise=0).assign(Relapse=np.arange(200) % 3)
    assert 'only if "Relapse" can be known' in str(evidence_of(studied(frame, known=["Relapse"])).verdict)
    assert plain.cautions == []


def test_a_superseded_run_is_marked_and_not_green(plain):
    stale = replace(plain, superseded=("Changed since this run: Outcome.",))
    assert not stale.verdict.favourable
    assert "Superseded. The study has changed. Changed since this run: Outcome." in pack_text(stale)[0]
    assert b"Superseded" in zipfile.ZipFile(io.BytesIO(handover(stale))).read("README.txt")


def test_blanked_values_are_counted_and_small_counts_hidden(plain):
    blanked = [Blanked(column="Age", count=n, reason=why) for n, why in ((3, "Impossible."), (40, "A code."))]
    assert "Age <5 Impossible. Age 40 A code." in pack_text(described(plain, blanked=blanked))[1]


def test_the_pack_has_the_drivers_and_controls_of_every_model_that_has_them(evidence):
    other = next(model for model in evidence.models if model is not evidence.focus)
    name, label = other.method.name, other.method.label
    drivers = Overview(variables=[0], rows=[0, 1], contributions=[[0.1], [-0.1]])
    text = pack_text(replace(evidence, overviews={name: drivers}, controls={name: other}))[1]
    assert f"What moves the risk most in {label}" in text
    assert f"The shuffled-outcome control of {label}" in text


def test_recall_is_the_share_of_events_caught(plain):
    rows = {row["Model"]: row["Recall"] for row in performance.head_to_head(plain)[1].rows}
    caught = recall_score(plain.cohort.y, plain.focus.held_out.probabilities[0, :, 1] > 0.5)
    assert rows == {"No model (cohort rate)": "0.00", "Logistic regression": f"{caught:.2f}"}


def test_the_censored_are_not_called_left_out_and_table_one_describes_them_unless_few(evidence, monkeypatch):
    metadata = evidence.metadata
    notes = [note.text for note in people.flow(evidence).figure.layout.annotations]
    assert metadata.unknown > 5
    assert notes[-1] == f"{metadata.unknown} rows censored earlier"
    assert f"{sum(metadata.counts)} patients" in notes[-3]
    monkeypatch.setattr(people, "_FEWEST_CENSORED", metadata.unknown)
    heads = {f"Censored, n = {metadata.unknown}", f"Overall, n = {metadata.rows}"}
    assert heads <= set(people.characteristics(evidence).rows[0])
    monkeypatch.setattr(people, "_FEWEST_CENSORED", metadata.unknown + 1)
    assert f"the {sum(metadata.counts)} rows whose outcome is known" in people.characteristics(evidence).note


def test_survival_runs_to_the_horizon_in_the_follow_ups_unit(evidence):
    outcome = evidence.recipe.outcome.changed(horizon=720, horizon_unit="hours")
    in_hours = replace(evidence, recipe=evidence.recipe.changed(outcome=outcome))
    across = survival(in_hours, evidence.focus)[0].figure.layout.xaxis
    assert (across.title.text, " ".join(across.ticktext)) == ("Days", "0 5 10 15 20 25 30")


def test_a_rare_event_gets_a_threshold_that_flags_someone(plain):
    rare = described(plain, event_rate=12 / 20_000)
    assert rare.threshold == 0.0006
    assert "risks of 0.06% or more" in performance.consequences(rare, rare.focus, 1)[0].title
    assert "a risk of 0.06 in 100" in rare.population


def test_a_model_has_one_auroc_in_the_verdict_the_table_and_the_chart(studied, patients):
    methods = ["logistic", "naive-bayes"]
    evidence = evidence_of(
        studied(patients(400, n_noise=2), methods=methods, clinical_score="Age", known=VARIABLES)
    )
    model = evidence.named("logistic")
    vars(evidence)["pick"] = SelectedModel(model, optimism=0.03)
    shown = model.auroc.less(0.03)
    table, chart = performance.league(evidence), performance.auroc_chart(evidence).figure
    assert f"AUROC of {shown.value:.2f} (95% CI {shown.low:.2f} to {shown.high:.2f})" in str(evidence.verdict)
    assert len(verdict(evidence.results, evidence.pick, evidence.metadata).sentences) == 2
    assert table.rows[table.lead]["AUROC (95% interval)"] == str(shown)
    assert "Time" not in table.rows[0]
    drawn = dict(zip(chart.layout.yaxis.ticktext, (trace.x[0] for trace in chart.data), strict=True))
    assert drawn[f"<b>Logistic regression (recommended):  {shown}</b>"] == shown.value
    assert drawn[f"Age, recalibrated:  {evidence.score.auroc}"] == chart.layout.shapes[1].x0


def test_a_recalibrated_score_says_so_and_gives_its_own_ratio(studied, patients):
    frame = patients(400, n_noise=0)
    died, score = (frame["Result"] == "Died").to_numpy(), frame["Age"].to_numpy() ** 3
    score = np.where(np.arange(400) % 4, score, np.nan)
    has = ~np.isnan(score)
    frame["Risk"] = (score * died[has].mean() / 5 / score[has].mean()).round(5)
    evidence = evidence_of(studied(frame, clinical_score="Risk", exclude=["Risk"]))
    plot, _, table = performance.risks(evidence, evidence.score, 1)
    assert table.rows[0]["Model"] == "Risk, recalibrated"
    assert all("their observed / expected is 5.00" in exhibit.note for exhibit in (plot, table))
    folds = evidence.score.held_out.folds[0]
    fair = np.mean([roc_auc_score(died[has & (folds == at)], score[has & (folds == at)]) for at in (0, 1)])
    row = next(row for row in performance.league(evidence).rows if row["Model"].startswith("Risk"))
    assert row["Where Risk was recorded"] == f"{fair:.2f}"


@pytest.fixture(scope="module")
def three_classes(studied, patients):
    """Death follows age and creatinine, and nothing tells the other two outcomes apart but a marker."""
    frame = patients(500, n_noise=1).assign(Sex=np.arange(500) % 2)
    other = np.where(frame["Marker A"] + np.random.default_rng(3).normal(0, 2, 500) > 0, "Home", "Ward")
    return studied(frame.assign(Result=np.where(frame["Result"] == "Died", "Died", other)))


def test_with_three_classes_each_figure_is_of_the_class_that_it_names(three_classes):
    evidence = evidence_of(three_classes)
    held_out, sex = evidence.focus.held_out, evidence.cohort.variables_frame(["Sex"])["Sex"].astype(float)
    aurocs = {}
    for code, name in enumerate(evidence.metadata.classes):
        case, risks, folds = held_out.y == code, held_out.probabilities[0, :, code], held_out.folds[0]
        aurocs[name] = np.mean([roc_auc_score(case[folds == at], risks[folds == at]) for at in (0, 1)])
        row = performance.league(evidence, code).rows[0]
        assert row[f'AUROC, for "{name}" (95% interval)'].startswith(f"{aurocs[name]:.2f}")
        lead = performance.head_to_head(evidence, code)[0].rows[0]["AUROC against no model"]
        assert lead.startswith(f"{aurocs[name] - 0.5:+.3f}")
        by_sex, first = robustness.by_subgroup(evidence, evidence.focus, "Sex", code), (sex == 0).to_numpy()
        assert (by_sex.title, by_sex.rows[0]["Events"]) == (f'By Sex, for "{name}"', case[first].sum())
        pairs = [first & (folds == at) for at in (0, 1)]
        within = np.mean([roc_auc_score(case[rows], risks[rows]) for rows in pairs])
        assert float(by_sex.rows[0]["AUROC (95% interval)"][:4]) == pytest.approx(within, abs=0.015)
        assert evidence.threshold_for(code) == round(case.mean(), 2)
    mean = np.mean(list(aurocs.values()))
    assert aurocs["Died"] > mean + 0.05
    page_one = pack_text(evidence)[0]
    assert f'an AUROC for "Died" of {aurocs["Died"]:.2f}' in page_one
    assert row["Mean of all outcomes"] == f"{mean:.2f}"


def test_with_three_classes_each_has_its_own_drivers(three_classes, monkeypatch):
    monkeypatch.setattr("engine.explain.overview.PATIENTS", 12)
    metadata = three_classes.metadata
    made = overview(checked_final_model(three_classes, "logistic").predictor, three_classes.cohort, 0)
    found = Overview.model_validate_json(made.model_dump_json())
    each = {name: found.of_class(code, metadata.event) for code, name in enumerate(metadata.classes)}
    # The classes' risks add up to 1, so what moves them adds up to 0.
    np.testing.assert_allclose(np.sum([one.contributions for one in each.values()], axis=0), 0, atol=1e-6)
    marker = found.variables.index(metadata.names.index("Marker A"))
    assert each["Home"].importance[marker] > 2 * each["Died"].importance[marker]


def test_an_external_file_has_its_own_counts_rate_and_row_numbers(studied, patients, export):
    frame = patients(400, n_noise=0)
    first, second = frame[:250], frame[250:].sort_values("Age").tail(100)
    path = export(second, "second.csv")
    evidence = evidence_of(studied(first, split={"kind": "external", "source": {"path": str(path)}}))
    ours, theirs = ((part["Result"] == "Died").sum() for part in (first, second))
    assert (
        f"250 patients and {ours} events (a risk of {ours / 2.5:.1f} in 100) to learn from, and "
        f"100 patients and {theirs} events (a risk of {theirs:.1f} in 100) in the second file."
    ) in pack_text(evidence)[0]
    table = held_out_table(evidence)
    assert set(table["file"]) == {"external"}
    assert (second["Result"].to_numpy()[table["row"] - 2] == "Died").tolist() == (
        table["class"] == 1
    ).tolist()


@pytest.mark.parametrize(("start", "words"), [(None, "after 2020-05-29"), ("2020-04-01", "from 2020-04-01")])
def test_a_temporal_result_states_its_cut_off(studied, patients, start, words):
    frame = patients(200, n_noise=0).assign(Admitted=pd.date_range("2020-01-01", periods=200))
    run = studied(frame, split={"kind": "temporal", "column": "admitted", "start": start})
    assert f"later by admitted ({words})" in evidence_of(run).design


def test_a_centre_whose_risks_are_wrong_is_named_beside_the_verdict(studied, patients):
    frame = patients(1_500, n_noise=0).assign(Unit=np.repeat([*"ABCDE"], [340] * 4 + [140]))
    frame.loc[1_360::3, "Result"] = "Died"
    evidence = evidence_of(studied(frame, split={"kind": "centre", "column": "Unit"}, known=VARIABLES))
    risks = evidence.focus.held_out.probabilities[0, 1_360:, 1]
    ratio = (frame["Result"][1_360:] == "Died").sum() / risks.sum()
    assert ratio > 1.5
    assert f'{ratio:.2f} at "E"' in pack_text(evidence)[0]
    assert not evidence.verdict.favourable


@pytest.mark.parametrize("kind", ["temporal", "centre", "external"])
def test_a_split_without_its_column_or_file_never_falls_back_on_random_folds(studied, patients, kind):
    with pytest.raises(InputError, match="or else test on random folds"):
        studied(patients(100), split={"kind": kind})
