"""format-1.zip is a synthetic study, stored with its fitted models by scikit-learn 1.9. It is never regenerated."""

import json
import shutil
from pathlib import Path

import pytest

from engine.report.pack import make_pack
from engine.studies.answers import model_named, summary
from engine.studies.archive import import_study
from engine.studies.evidence import evidence_of
from engine.studies.study import Study
from engine.studies.versions import versions

STORED = Path(__file__).parent / "format-1.zip"
EXPECTED = json.loads(STORED.with_suffix(".json").read_text("utf-8"))


@pytest.fixture(params=["with its models", "without its models"])
def study(request, tmp_path):
    if "without" in request.param:
        return import_study(STORED)
    shutil.unpack_archive(STORED, tmp_path / "study")
    return Study(tmp_path / "study")


def test_it_opens_whole(study):
    run = study.latest_run
    assert run.validated
    assert run.recipe.fingerprint == study.recipe.fingerprint == run.folder.name
    assert len(study.read(study.recipe.source).frame) == run.description.rows
    assert {model["name"]: model["auroc"] for model in summary(run)["models"]} == pytest.approx(
        EXPECTED["auroc"]
    )
    assert b"Synthetic data" in make_pack(evidence_of(run)).html
    assert {version.name for version in versions(study)} == set(EXPECTED["risk"])


@pytest.mark.parametrize("name", EXPECTED["risk"])
def test_a_frozen_model_gives_its_risk_or_says_that_it_is_a_new_version(study, name):
    used, bedside = model_named(study, name, ranged=True)
    risk = bedside.typed(EXPECTED["patient"]).probabilities[0, 1]
    if used == name:
        assert risk == pytest.approx(EXPECTED["risk"][name], abs=0.001)
    else:
        # Only a forest's random draws may change with the library.
        assert name == "Forest"
        assert "no longer gives the same risks" in bedside.cautions[0]
