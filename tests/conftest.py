import os
from pathlib import Path

import pytest
from hypothesis import settings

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
