"""A refused setting is explained in plain words."""

import pytest
from pydantic import ValidationError

from engine.errors import InputError
from engine.recipe import Recipe, Selection
from engine.recipe.study import plainly

LABS = {"name": "a", "source": {"path": "a"}, "time": "t"}


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"labs": [LABS | {"summaries": []}]}, "labs.0.summaries: choose at least 1."),
        ({"validation": {"folds": 1}}, "validation.folds: it must be at least 2."),
        ({"seed": "x"}, "seed: it must be a whole number."),
        ({"threshold": 2}, "threshold: it must be less than 1."),
        ({"exclude": "Age"}, "exclude: it must be a list."),
        ({"outcome": {}}, "outcome.column: this is needed."),
    ],
)
def test_no_message_is_the_librarys(settings, said):
    with pytest.raises(ValidationError) as refused:
        Recipe(**settings)
    assert plainly(refused.value, keys=True) == said
    assert plainly(refused.value).lower() == said.lower().replace("labs.0.", "").replace(
        "validation.", ""
    ).replace("outcome.", "")


def test_more_forced_variables_than_a_subset_holds_are_refused():
    Selection(max_variables=2, force=["a", "b"]).check()
    with pytest.raises(InputError, match="3 variables are always included"):
        Selection(max_variables=2, force=["a", "b", "c"]).check()
