import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from engine.recipe import read_recipe
from engine.report.documents.handover import handover, held_out_table
from engine.studies.evidence import evidence_of
from engine.studies.start import prepare_study


@pytest.fixture
def unpacked(evidence, tmp_path):
    zipfile.ZipFile(io.BytesIO(handover(evidence))).extractall(tmp_path)
    return tmp_path


def test_a_statistician_gets_every_auroc_from_the_predictions(evidence, unpacked, ward):
    table = pd.read_csv(unpacked / "held_out.csv")
    for result in (*evidence.results, *evidence.forms):
        folds = table[table["model"] == result.method.name].groupby(["repeat", "fold"])
        each = [roc_auc_score(fold["class"], fold["p_1"], sample_weight=fold["weight"]) for _, fold in folds]
        assert np.mean(each) == pytest.approx(result.auroc.value)
    # The header is row 1, as in a spreadsheet.
    assert (ward["Result"].to_numpy()[table["row"] - 2] == "Died").tolist() == (table["class"] == 1).tolist()


def test_the_recipe_reproduces_every_prediction(evidence, unpacked, ward):
    ward.to_csv(unpacked / "ward.csv", index=False)
    again = prepare_study(read_recipe(unpacked / "recipe.toml"), unpacked, unpacked / "study")
    again.start(2)
    again.wait()
    reproduced = evidence_of(again)
    pd.testing.assert_frame_equal(held_out_table(reproduced), held_out_table(evidence))
    assert reproduced.verdict == evidence.verdict
    assert reproduced.provenance["Recipe hash"] == evidence.provenance["Recipe hash"]
