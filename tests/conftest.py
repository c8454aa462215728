import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import settings

from engine.execution.fitting import carry_out
from engine.recipe import Recipe
from engine.store.files import write_json
from engine.studies.start import prepare_study

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def cohorts():
    """The folder of real public cohorts, which is kept outside the project."""
    folder = os.environ.get("GRAFTWISE_COHORTS")
    if not folder:
        pytest.skip("GRAFTWISE_COHORTS does not name a folder of real cohorts")
    return Path(folder)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test touches the user's own studies."""
    monkeypatch.setenv("GRAFTWISE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def simulated_patients(n_rows=240, seed=0, n_noise=3):
    """Synthetic rows in which age, creatinine and an emergency admission raise the risk of death."""
    rng = np.random.default_rng(seed)
    age, creatinine = (
        rng.normal(58, 12, n_rows).clip(18, 95).round(),
        rng.lognormal(0.1, 0.4, n_rows).round(2),
    )
    admission = rng.choice(["Elective", "Emergency", "Transfer"], n_rows)
    odds = -1.3 + 0.08 * (age - 58) + 2.2 * np.log(creatinine) + 0.9 * (admission == "Emergency")
    noise = {f"Marker {letter}": rng.normal(size=n_rows).round(3) for letter in "ABCDEFGHIJKLMNOP"[:n_noise]}
    columns = {
        "Patient ID": [f"SYN-{at:04}" for at in range(n_rows)],
        "Age": age,
        "Creatinine (mg/dL)": creatinine,
    }
    outcome = np.where(odds + rng.logistic(size=n_rows) > 0, "Died", "Survived")
    return pd.DataFrame(columns | {"Admission": admission, **noise, "Result": outcome})


@pytest.fixture(scope="session")
def patients():
    return simulated_patients


@pytest.fixture
def export(tmp_path):
    """Writes a table as the CSV that a user would bring."""

    def write(frame, name="export.csv"):
        frame.to_csv(tmp_path / name, index=False)
        return tmp_path / name

    return write


def finish(run):
    """Carries out a run in this process, which spares starting workers."""
    while pending := run.pending():
        write_json(run.path(pending[0], "json"), carry_out(run, pending[0]))
    assert not run.failures()
    return run


@pytest.fixture(scope="session")
def studied(tmp_path_factory):
    """The finished run of a table, on two folds. Its outcome is Result = Died unless the settings say otherwise."""

    def run(frame, out=None, **settings):
        folder = tmp_path_factory.mktemp("studied")
        frame.to_csv(folder / "export.csv", index=False)
        usual = {
            "source": {"path": "export.csv"},
            "outcome": {"column": "Result", "event": "Died"},
            "methods": ["logistic"],
            "validation": {"folds": 2, "repeats": 1},
        }
        return finish(prepare_study(Recipe(**usual | settings), folder, out or folder / "study"))

    return run
