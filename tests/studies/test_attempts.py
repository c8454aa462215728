from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from streamlit.testing.v1 import AppTest

from engine.errors import InputError
from engine.report.documents import prose
from engine.studies import holdings, library
from engine.studies.attempts import attempt_count, paired_difference, reopen, tried_recipes
from engine.studies.evidence import evidence_of
from engine.studies.study import Study

CREATININE = "Creatinine (mg/dL)"
VARIANTS = [
    {"exclude": [CREATININE]},
    {},
    {"methods": ["naive-bayes"]},
    {"validation": {"folds": 3, "repeats": 2}, "filters": [{"column": "Age", "low": 50}]},
    {"outcome": {"column": "Admission", "event": "Emergency"}, "exclude": ["Result"]},
]


@pytest.fixture(scope="module")
def frame(patients):
    return patients(300, n_noise=0)


@pytest.fixture(scope="module")
def original(studied, frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("attempts") / "study"
    for settings in VARIANTS:
        studied(frame, folder, **settings)
    return Study(folder)


@pytest.fixture
def study(original):
    return library.copy_in(original.folder)


def test_attempts_are_listed_with_what_changed_and_their_own_models(original):
    attempts = tried_recipes(original)
    assert [each.number for each in attempts] == [1, 2, 3, 4, 5]
    assert attempts[1].changes == [f'Columns left out: removed "{CREATININE}".']
    assert attempts[1].run.folder == attempts[2].run.folder
    assert [each.pick.result.method.name for each in attempts[1:3]] == ["logistic", "naive-bayes"]
    assert "one of 5 attempts" in " ".join(prose.limits(evidence_of(original.latest_run)))


def test_two_on_the_same_patients_are_paired(original):
    first, second, *_ = tried_recipes(original)
    found = paired_difference(first, second)
    assert (found.patients, found.everyone) == (300, True)
    assert found.auroc == pytest.approx(second.pick.lead_over(first.pick.result))
    assert paired_difference(first, first).auroc == (0, 0, 0)


def test_the_allowance_for_picking_does_not_make_one_model_worse_than_itself(original):
    same, luckier = (tried_recipes(original)[0] for _ in range(2))
    vars(luckier)["pick"] = replace(luckier.pick, optimism=0.01)
    assert paired_difference(same, luckier).auroc == (-0.01, -0.01, 0)


def test_a_narrower_cohort_is_compared_on_the_patients_in_both(original, frame):
    _, whole, _, older, _ = tried_recipes(original)
    both = (frame["Age"] >= 50).to_numpy()
    held_out = whole.pick.result.held_out
    folds = [both & (held_out.folds[0] == fold) for fold in (0, 1)]
    among = np.mean([roc_auc_score(held_out.y[rows], held_out.probabilities[0, rows, 1]) for rows in folds])
    found = paired_difference(whole, older)
    assert (found.patients, found.everyone) == (both.sum(), False)
    assert found.auroc.value == pytest.approx(older.pick.auroc.value - among)


def test_another_outcome_or_file_is_not_paired_and_a_purged_attempt_still_counts(study, studied, patients):
    studied(patients(300, n_noise=0, seed=5), study.folder)
    _, usual, _, _, other_outcome, other_file = tried_recipes(study)
    with pytest.raises(InputError, match="different outcomes"):
        paired_difference(usual, other_outcome)
    with pytest.raises(InputError, match="different files"):
        paired_difference(usual, other_file)
    holdings.purge(study, [usual.recipe.source.path])
    study.prepare()
    assert ([each.number for each in tried_recipes(study)], attempt_count(study)) == ([6], 6)


def test_reopening_brings_back_the_results_with_no_fit_and_no_new_attempt(study):
    study.edit(lambda recipe: recipe.changed(name="Renamed"))
    before = tried_recipes(study)
    reopen(study, before[1])
    run = study.latest_run
    assert (run.pending(), study.changes_since(run), study.recipe.name) == ([], [], "Renamed")
    assert evidence_of(run).pick.auroc == before[1].pick.auroc
    study.prepare()
    assert [(each.number, each.methods) for each in tried_recipes(study)] == [
        (each.number, each.methods) for each in before
    ]


def screen():
    from pages.result_panels.markers import marker_panel
    from pages.state import editing, loaded, session
    from pages.study_panels.attempts import attempts_panel

    study = editing.watched(session.current_study())
    with editing.showing(study):
        attempts_panel(study, run := loaded.latest_run(study))
        marker_panel(study, loaded.evidence(study, run), 1)


def test_on_the_screen_an_attempt_is_reopened_and_a_marker_is_chosen(study):
    tab = AppTest.from_function(screen, default_timeout=60)
    tab.query_params["study"] = study.id
    assert "no paired comparison" in tab.run().info[0].value
    tab.selectbox[2].set_value(2).run()
    next(button for button in tab.button if button.label == "Reopen").click().run()
    assert study.recipe.methods == ("logistic",)
    assert "the same 300 patients" in tab.selectbox[1].set_value(1).run().info[0].value
    tab.multiselect[0].select(CREATININE).run()
    assert "gives information beyond chance" in tab.info[1].value
    assert (study.recipe.added_value.markers, study.changes_since(study.latest_run)) == ((CREATININE,), [])
