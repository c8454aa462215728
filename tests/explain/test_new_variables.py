"""New variables at the bedside: computed from their parts, on a form and in a file."""

import numpy as np
import pandas as pd
import pytest

from engine.cohort.new_data.new_patients import raw_inputs, read_patients, typed_patients
from tests.cohort.exports import built, cells, recipe_of, save

SETTINGS = {
    "new_variables": [
        {"column": "band", "operation": "bands", "parts": ["ratio"], "cuts": [1]},
        {"column": "ratio", "operation": "ratio", "parts": ["a", "b"]},
        {"column": "viral", "operation": "regroup", "parts": ["kind"], "groups": {"Viral": ["HBV", "HCV"]}},
        {"column": "wait", "operation": "interval", "parts": ["listed", "done"]},
    ],
    "time_zero": "done",
    "only": ["band", "ratio", "viral", "wait"],
}
RECIPE, NEEDED = recipe_of(**SETTINGS), SETTINGS["only"]


@pytest.fixture(scope="module")
def metadata():
    rng = np.random.default_rng(0)
    done = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, 100), "D")
    frame = pd.DataFrame(rng.uniform(1, 9, (100, 2)), columns=["a", "b"]).assign(
        kind=rng.choice(["HBV", "HCV", "PBC"], 100),
        listed=done - pd.to_timedelta(rng.integers(1, 400, 100), "D"),
        done=done,
        y=rng.integers(0, 2, 100),
    )
    return built(frame, **SETTINGS).metadata


def test_a_form_asks_for_the_parts_and_for_a_time_itself(metadata):
    assert set(raw_inputs(RECIPE, metadata, NEEDED)[1]) == {"a", "b", "kind", "wait"}
    typed = pd.DataFrame({"a": [6.0], "b": [4.0], "kind": ["HCV"], "wait": [30.0]})
    assert typed_patients(RECIPE, metadata, NEEDED, typed).frame[NEEDED].iloc[0].tolist() == [
        "1 or more",
        1.5,
        "Viral",
        30,
    ]


def test_a_file_may_give_the_dates_and_a_bad_one_refuses_only_its_row(metadata, tmp_path):
    text = "a,b,kind,listed,done\n2,4,pbc,2021-01-01,2021-02-01\n2,4,HBV,soon,2021-02-01\n"
    found = read_patients(RECIPE, metadata, NEEDED, save(tmp_path / "new.csv", text), {})
    assert cells(found.frame[NEEDED].iloc[0]) == ["under 1", 0.5, "PBC", 31]
    assert list(found.faults) == [1]
