import numpy as np
import pandas as pd

from engine.recipe import Recipe
from engine.studies.start import prepare_study
from engine.studies.study import Study
from engine.studies.windows import compared_windows, prepare_windows
from tests.conftest import finish


def test_comparing_windows_adds_no_candidate_to_the_studys_own_run(patients, export, tmp_path):
    frame = patients(200)
    export(frame.drop(columns="Age"))
    # Age is recorded on day -1, and only noise on day -5.
    results = {-1: frame["Age"], -5: np.random.default_rng(1).permutation(frame["Age"])}
    export(
        pd.concat(frame[["Patient ID"]].assign(Day=day, Level=each) for day, each in results.items()),
        "labs.csv",
    )
    recipe = Recipe(
        source={"path": "export.csv"},
        patient="Patient ID",
        labs=[{"name": "labs", "source": {"path": "labs.csv"}, "time": "Day", "start": -2, "end": 0}],
        outcome={"column": "Result", "event": "Died"},
        methods=["logistic"],
        validation={"folds": 3, "repeats": 1},
        windows=[(-2, 0), (-6, -4)],
    )
    own = finish(prepare_study(recipe, tmp_path, tmp_path / "study"))
    study = Study(tmp_path / "study")
    for run in prepare_windows(study, own.recipe):
        finish(run)
    recent, early = (window.result.auroc.value for window in compared_windows(study, own.recipe))
    assert recent > early
    assert [result.method.name for result in study.latest_run.results()] == ["baseline", "logistic"]
