"""What the searches agree on, counted from hand-written steps."""

import numpy as np
import pandas as pd

from engine.figures.printing import image
from engine.report.exhibits.searches import (
    Searches,
    agreed_variables,
    agreement_exhibit,
    convergence_exhibit,
    growth_exhibit,
    searches_of,
    shares_of,
)
from engine.validation.comparison import ValidationResult
from tests.models.cohorts import noise

METADATA = noise(20, 4, 0).metadata


def step(round_, iteration, chosen, best=0.5, random=0.6):
    return {
        "round": round_,
        "iteration": iteration,
        "of": 2,
        "chosen": chosen,
        "best": best,
        "random": random,
    }


HISTORY = [step(1, 1, [3]), step(1, 2, [0, 1]), step(2, 1, [3]), step(2, 2, [1, 2], 0.7), step(3, 1, [3])]


def test_only_the_last_choice_of_a_finished_search_is_a_vote():
    found = searches_of("Colony", [HISTORY, [step(1, 2, [1, 2])], []], None, METADATA)
    assert found.votes.sum(axis=1).to_dict() == {"Marker 0": 1, "Marker 1": 3, "Marker 2": 2, "Marker 3": 0}
    assert searches_of("Colony", [HISTORY[:1]], None, METADATA) is None
    assert "in 1 of 2 rounds" in convergence_exhibit("Colony", HISTORY).note


def test_every_method_must_choose_a_variable_in_more_than_half_of_its_searches():
    colony = searches_of("Colony", [HISTORY, [step(1, 2, [1, 2])]], None, METADATA)
    folds = [["Marker 0", "Marker 1", "Marker 2"], ["Marker 0", "Marker 1"]]
    formula = searches_of("Formula", [], ValidationResult(None, None, [], folds, 0.0), METADATA)
    assert agreed_variables([colony]) == ["Marker 1", "Marker 2"]
    assert agreed_variables([colony, formula]) == ["Marker 1"]
    assert shares_of([colony, formula]).loc["Marker 2"].tolist() == [2 / 3, 0.5]


def test_lines_count_the_votes_beside_chance_and_every_chart_prints():
    votes = pd.DataFrame(
        [[1, 1, 1], [1, 0, 0], [0, 0, 0], [1, 1, 1]], ["<b>Age", "pH", "Sex", "INR"], dtype=bool
    )
    found = Searches("Colony", votes)
    chart = growth_exhibit(found).figure
    rare, steady, chance = chart.data
    np.testing.assert_array_equal(rare.y, [0, 1, 1, 1, np.nan])
    np.testing.assert_array_equal(steady.y, [0, 1, 2, 3, np.nan] * 2)
    np.testing.assert_array_equal(chance.y, [0, 3 / 4, 5 / 4, 7 / 4])
    assert [note.text for note in chart.layout.annotations] == ["&lt;b&gt;Age<br>and 1 more"]
    assert b"and 1 more" in image(chart, "svg", "")
    assert b"INR" in image(agreement_exhibit([found]).figure, "svg", "")
    assert b"Round 2" in image(convergence_exhibit("Colony", HISTORY).figure, "svg", "")
