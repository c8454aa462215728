import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from engine.cli.main import main
from engine.errors import InputError
from engine.execution.final_model import checked_final_model
from engine.recipe import Source
from engine.store.stored_model import read_fitted, write_fitted
from engine.studies import in_use
from engine.studies.evidence import evidence_of
from engine.studies.reporting import answers_of, pack_of
from engine.studies.study import Study
from engine.studies.versions import Newer, folder_of, frozen_versions, remember_recheck, update_version
from tests.conftest import finish

CREATININE = "Creatinine (mg/dL)"
PATIENT = {"Age": 70, CREATININE: 1.4, "Admission": "Emergency"}


@pytest.fixture
def frozen(studied, patients):
    def freeze(frame=None, method="logistic", **settings):
        run = studied(patients(600, n_noise=0) if frame is None else frame, methods=[method], **settings)
        return Study(run.study_folder), in_use.freeze(run, method, "First")

    return freeze


def risk(study, version):
    return in_use.open_version(study, version)[1].typed(PATIENT).probabilities[0, 1]


def renamed(frame, prefix="NEW"):
    return frame.assign(**{"Patient ID": frame["Patient ID"].str.replace("SYN", prefix)})


def recheck(study, version, path, **options):
    newer = Newer(sources={"": study.keep_source(Source(path=path.name), path.parent)}, **options)
    return in_use.recheck(study, version, in_use.open_version(study, version)[1], newer), newer


def test_a_frozen_model_does_not_change_when_the_study_does(frozen):
    study, version = frozen()
    before = risk(study, version)
    study.edit(lambda recipe: recipe.changed(exclude=["Age"], threshold=0.9))
    run = finish(study.prepare())
    assert in_use.bedside_of(run, "logistic").typed(PATIENT).probabilities[0, 1] != pytest.approx(
        before, abs=0.02
    )
    assert frozen_versions(study) == [version]
    assert risk(study, version) == before
    with pytest.raises(InputError, match='already a frozen model called "First"'):
        in_use.freeze(run, "logistic", " First ")
    with pytest.raises(InputError, match="Give the frozen model a name"):
        in_use.freeze(run, "logistic", "")


@pytest.mark.parametrize("method", ["logistic", "stepwise-forest"])
@pytest.mark.parametrize("damage", ["absent", "unreadable", "misreading"])
def test_a_model_that_fails_after_an_upgrade_is_rebuilt_to_the_same_risks(frozen, patients, method, damage):
    study, version = frozen(patients(150, n_noise=0), method)
    before, file = risk(study, version), folder_of(study, version) / "tasks" / f"{method}.final.skops"
    if damage == "misreading":
        state = read_fitted(file)
        state["model"].slope_ *= 2
        write_fitted(file, state)
    else:
        file.unlink() if damage == "absent" else file.write_bytes(b"PK")
    assert risk(study, version) == pytest.approx(before, abs=1e-9)
    assert frozen_versions(study) == [version]


def test_a_rebuild_that_gives_other_risks_is_a_new_version_and_says_so(frozen):
    study, version = frozen()
    tasks = folder_of(study, version) / "tasks"
    # As if other libraries had made the stored predictions.
    stored = pd.read_parquet(tasks / "logistic.final.parquet")
    (stored + np.array([-0.02, 0.02])).to_parquet(tasks / "logistic.final.parquet")
    successor, bedside = in_use.open_version(study, version)
    assert successor.rebuild_of == version.id
    assert "differ by up to 2.0 points" in bedside.cautions[0]
    assert in_use.open_version(study, version)[0] == successor
    assert frozen_versions(study) == [successor, version]


def test_a_type_outside_the_list_is_never_loaded(studied, patients):
    run = studied(patients(120))
    file = run.folder / "tasks" / "logistic.final.skops"
    write_fitted(file, read_fitted(file) | {"least_coverage": Study(run.study_folder)})
    with pytest.raises(TypeError, match="Untrusted"):
        read_fitted(file)
    assert isinstance(checked_final_model(run, "logistic").predictor.least_coverage, float)


def test_a_recheck_scores_only_new_patients_and_agrees_with_scikit_learn(frozen, patients, export):
    old = patients(600)
    study, version = frozen(old)
    fresh = renamed(patients(900, seed=5))
    # The same people, once under their own identifiers and once under new ones.
    checked, _ = recheck(
        study, version, export(pd.concat([old[:300].assign(Age=50), renamed(old[300:], "OLD"), fresh]))
    )
    assert checked.export.already_seen == 600
    kept = checked.export.frame
    assert kept["Patient ID"].tolist() == fresh["Patient ID"].tolist()
    risks = checked.bedside.from_file(export(kept)).probabilities[:, 1]
    assert checked.auroc.value == pytest.approx(roc_auc_score(kept["Result"] == "Died", risks))
    assert checked.calibration.observed_over_expected.value == pytest.approx(
        (kept["Result"] == "Died").sum() / risks.sum()
    )
    assert not any(shift.remark for shift in checked.shifts)
    with pytest.raises(InputError, match="Every patient in this export"):
        recheck(study, version, export(old))


def test_the_committee_is_told_of_a_failed_recheck_of_this_model_and_of_no_other(frozen, patients, export):
    study, version = frozen()

    def answer():
        return answers_of(study.latest_run, evidence_of(study.latest_run))[-1]

    assert answer().headline.startswith("Not known")
    later = renamed(patients(900, seed=5))
    checked, newer = recheck(study, version, export(later.assign(Result=later["Result"].to_numpy()[::-1])))
    in_use.record_recheck(study, version, checked)
    assert (answer().headline, answer().exhibit) == ("It failed its re-check.", None)
    page_one = pack_of(study.latest_run, evidence_of(study.latest_run)).html.decode()
    assert f"<b>Cautions.</b> {answer().detail}" in page_one
    assert 'class="verdict favourable"' not in page_one
    assert "failed its re-check" in evidence_of(study.latest_run).verdict.cautions[0]
    remember_recheck(study, version, newer)
    assert str(checked.auroc) in answer().detail
    assert answer().exhibit.figure
    study.edit(lambda recipe: recipe.changed(exclude=["Age"]))
    finish(study.prepare())
    assert answer().headline.startswith("Not known")


def test_changed_units_codes_and_case_mix_are_named(frozen, patients, export):
    study, version = frozen()
    fresh = renamed(patients(400, seed=5, n_noise=0))
    changed = fresh.assign(Age=fresh["Age"] + 8, Admission=fresh["Admission"].replace("Transfer", "Referral"))
    checked, newer = recheck(study, version, export(changed.assign(**{CREATININE: fresh[CREATININE] * 88.4})))
    remarks = {shift.variable.name: shift.remark for shift in checked.shifts}
    assert "unit changed" in remarks[CREATININE]
    assert '"Referral"' in remarks["Admission"]
    assert "case mix" in remarks["Age"]
    assert checked.verdict.headline == "Check the export first"
    with pytest.raises(InputError, match="units and codes"):
        in_use.recalibrate(study, version, checked, newer, "Second")

    stated = fresh.assign(**{CREATININE: fresh[CREATININE] * 88.4}).rename(
        columns={CREATININE: "Creatinine (µmol/L)"}
    )
    converted, plain = (recheck(study, version, export(each))[0] for each in (stated, fresh))
    assert converted.auroc == pytest.approx(plain.auroc)
    assert "µmol/L to mg/dL" in converted.export.conversions[0]


def test_drift_is_found_and_recalibrating_mends_it_on_other_patients(frozen, patients, export):
    def safer(seed, prefix):
        frame = renamed(patients(2400, seed=seed, n_noise=0), prefix)
        return frame[(frame["Result"] == "Survived") | (frame.index % 3 == 0)]

    study, version = frozen()
    before = risk(study, version)
    checked, newer = recheck(study, version, export(safer(5, "A")))
    assert checked.verdict.headline == "Its risks have drifted"
    second = in_use.recalibrate(study, version, checked, newer, "Second")
    assert risk(study, second) < before == risk(study, version)
    assert second.threshold == round(checked.event_rate, 2) < version.threshold
    assert "threshold follows the event rate" in second.evidence
    assert in_use.recalibrated_threshold(version.changed(threshold=0.15), checked)[0] == 0.15

    again, _ = recheck(study, second, export(pd.concat([safer(5, "A"), safer(6, "B")])))
    assert again.export.frame["Patient ID"].str.startswith("B").all()
    ratio = again.calibration.observed_over_expected
    assert ratio.low < 1 < ratio.high
    assert again.auroc.value == pytest.approx(
        recheck(study, version, export(again.export.frame))[0].auroc.value
    )


def test_a_model_that_no_longer_ranks_is_said_not_to(frozen, patients, export):
    study, version = frozen()
    fresh = renamed(patients(600, seed=5, n_noise=0))
    checked, newer = recheck(study, version, export(fresh.assign(Result=fresh["Result"].to_numpy()[::-1])))
    assert "less well" in checked.verdict.headline
    with pytest.raises(InputError, match="cannot help"):
        in_use.recalibrate(study, version, checked, newer, "Second")
    assert recheck(study, version, export(fresh.head(18)))[0].verdict.headline == "Too few events to tell"


def test_a_failed_recheck_goes_with_every_risk_until_one_is_passed(frozen, patients, export, capsys):
    study, _ = frozen()

    def command(name, frame, *more):
        assert not main([name, str(study.folder), str(export(frame)), "--model", "First", *more])
        return capsys.readouterr().out

    fresh = renamed(patients(600, seed=6, n_noise=0))
    command("recheck", fresh.assign(Result=fresh["Result"].to_numpy()[::-1]))
    assert "Too few events" in command("recheck", fresh.head(18))
    table = study.folder.parent / "risks.csv"
    assert "failed its re-check" in command("predict", fresh.head(1), "-o", str(table))
    assert pd.read_csv(table)["Model"][0] == "Provisional; failed its re-check"
    assert "No sign of drift" in command("recheck", fresh)
    assert "failed its re-check" not in command("predict", fresh.head(1))

    file = export(fresh.head(1))
    for output in (file, file.with_suffix(".pdf")):
        assert main(["predict", str(study.folder), str(file), "-o", str(output)])
    assert pd.read_csv(file).shape == (1, 5)
    assert not file.with_suffix(".pdf").exists()


def test_a_version_from_before_confirming_is_provisional_and_its_failed_recheck_is_found(
    frozen, patients, export
):
    study, version = frozen()
    fresh = renamed(patients(600, seed=5, n_noise=0))
    remember_recheck(
        study,
        version,
        recheck(study, version, export(fresh.assign(Result=fresh["Result"].to_numpy()[::-1])))[1],
    )
    version, bedside = in_use.open_version(study, update_version(study, version, unconfirmed=None))
    assert set(bedside.unconfirmed) == set(PATIENT)
    assert "failed its re-check" in bedside.cautions[0]

    study.edit(lambda recipe: recipe.changed(known=list(PATIENT)))
    assert in_use.open_version(study, version)[1].provisional is None
    study.edit(lambda recipe: recipe.changed(outcome=recipe.outcome.changed(event="Survived")))
    assert "provisional" in in_use.open_version(study, version)[1].provisional


def test_another_hospitals_patients_are_kept_though_their_numbers_coincide(frozen, patients, export):
    study, version = frozen()
    assert recheck(study, version, export(patients(400, seed=5, n_noise=0)))[0].export.already_seen == 0


def test_new_patients_short_follow_up_is_weighted_among_themselves(frozen, patients, export):
    from statsmodels.duration.survfunc import SurvfuncRight

    def followed(frame, seed, longest):
        rng, died = np.random.default_rng(seed), frame["Result"] == "Died"
        event, end = np.where(died, rng.uniform(0, 100, len(frame)), 1e4), rng.uniform(1, longest, len(frame))
        return frame.assign(Days=np.minimum(event, end), Result=np.where(event <= end, "Died", "Survived"))

    old = followed(patients(500, n_noise=0), 1, 3000).assign(Admitted="2019-03-15")
    fresh = followed(renamed(patients(500, seed=5, n_noise=0)), 2, 160).assign(Admitted="2024-03-15")
    outcome = {"column": "Result", "event": "Died", "time": "Days", "horizon": 100}
    study, version = frozen(old, outcome=outcome, filters=[{"column": "Admitted", "high": "2020-12-31"}])
    lifted = in_use.period_filters(in_use.open_version(study, version)[1])
    checked, _ = recheck(study, version, export(pd.concat([old, fresh])), lifted=lifted)
    kept = checked.export.frame
    assert checked.event_rate == pytest.approx(
        1 - SurvfuncRight(kept["Days"], kept["Result"] == "Died").surv_prob[-1]
    )
