"""The caution where a model that validated as well gives another risk."""

import numpy as np
import pandas as pd

from engine.bedside.disagreement import disagree
from engine.bedside.wording import in_hundred
from engine.studies import in_use
from engine.studies.study import Study


def test_risks_disagree_by_ten_points_or_by_doubling():
    pairs = [(0.40, 0.51), (0.40, 0.49), (0.09, 0.04), (0.06, 0.09), (0.005, 0.02)]
    assert (disagree(*np.array(pairs).T) > 0).tolist() == [True, False, True, False, False]


def test_a_patient_is_told_of_a_rivals_risk_also_by_the_frozen_model(studied, tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300, 2)).round(2), columns=["Marker A", "Marker B"])
    died = 1.5 * frame["Marker A"] + frame["Marker B"] ** 2 + rng.logistic(size=300) > 1.5
    run = studied(frame.assign(Result=np.where(died, "Died", "Lived")), methods=["logistic", "additive"])
    frame.to_csv(new := tmp_path / "new.csv", index=False)
    straight, bent = (in_use.bedside_of(run, name).from_file(new) for name in ("logistic", "additive"))
    ours, theirs = straight.probabilities[:, 1], bent.probabilities[:, 1]
    told = np.array(["models disagree" in " ".join(each) for each in straight.warnings])
    assert told[abs(ours - theirs) > 0.1].all()
    assert not told[abs(ours - theirs) < 0.03].any()
    assert 0 < told.mean() < 1
    assert in_hundred(theirs[told.argmax()]) in straight.warnings[told.argmax()][-1]
    # The straight model is clearly worse, so it is no second opinion on the other.
    assert "disagree" not in str(bent.warnings)
    frozen = in_use.open_version(Study(run.study_folder), in_use.freeze(run, "logistic", "First"))[1]
    assert frozen.from_file(new).warnings == straight.warnings
