"""The pack under each kind of outcome and split."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest

from engine.recipe import Recipe
from engine.report.documents.pack import make_pack
from engine.studies.evidence import evidence_of
from engine.studies.start import prepare_study
from tests.conftest import finish

DIED = {"column": "Result", "event": "Died"}
GRADES = {"column": "Grade", "event": "3", "ordered": True}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        (
            {"outcome": {"column": "Rare", "event": "1"}},
            ["Too few events to tell", "<5 events", "Any decision about a patient"],
        ),
        ({"outcome": GRADES}, ["Each grade or beyond", "These are for 3 against the other outcomes"]),
        ({"split": {"kind": "centre", "column": "Unit"}}, ["Each of 3 centres", "By Unit"]),
        (
            {"split": {"kind": "external", "source": {"path": "second.csv"}}},
            ["Cannot tell yet", "Trained on 150 rows, and tested on a separate file of 90 rows"],
        ),
    ],
)
def test_the_pack_says_what_was_done_and_has_no_undefined_figure(
    settings, expected, patients, export, tmp_path
):
    frame, at = patients(240, n_noise=0), np.arange(240)
    grade = pd.qcut(frame["Age"] + np.random.default_rng(1).normal(0, 15, 240), 3, labels=False) + 1
    frame = frame.assign(Unit=np.array([*"ABC"])[at % 3], Rare=(at < 4) * 1, Grade=grade)
    export(frame[150:], "second.csv")
    fixed = {
        "source": {"path": export(frame[:150]).name},
        "methods": ["logistic"],
        "validation": {"repeats": 1},
    }
    run = finish(prepare_study(Recipe(**{"outcome": DIED} | fixed | settings), tmp_path, tmp_path / "study"))
    body = make_pack(evidence_of(run)).html.decode().partition("<body>")[2].partition("<script>")[0]
    text = " ".join(unescape(re.sub(r"<[^>]*>", "", body)).split())
    assert [words for words in expected if words not in text] == []
    assert re.findall(r".{40}\b(?:nan|inf)\b.{20}", text) == []
