import re
import tomllib
from pathlib import Path

import pytest
import tomli_w
from hypothesis import given, strategies as st

from engine.errors import InputError
from engine.recipe import (
    ColumnSpec,
    Filter,
    Labs,
    Outcome,
    Range,
    Recipe,
    Source,
    cohort as parts,
    read_recipe,
)
from engine.recipe.base import Spec

MANUAL = (Path(__file__).parents[2] / "docs" / "data.md").read_text("utf-8")

names, numbers = st.text(max_size=6), st.floats(-1e6, 1e6)
words = st.lists(names, max_size=2)
bounds = st.none() | numbers | st.dates().map(str)
sources = st.builds(
    Source, path=names, columns=st.dictionaries(names, st.builds(ColumnSpec, missing=words), max_size=2)
)
recipes = st.builds(
    Recipe,
    source=sources,
    labs=st.lists(st.builds(Labs, name=names, source=sources, time=names, end=numbers), max_size=1),
    filters=st.lists(st.builds(Filter, column=names, values=words, low=bounds, high=bounds), max_size=2),
    plausible=st.dictionaries(names, st.builds(Range, low=numbers), max_size=2),
    outcome=st.builds(
        Outcome, column=names, horizon=st.none(), groups=st.dictionaries(names, words, max_size=3)
    ),
)


@given(recipes)
def test_a_recipe_survives_json_and_toml(recipe):
    as_toml = tomli_w.dumps(recipe.model_dump(mode="json", exclude_none=True))
    for again in (Recipe.model_validate_json(recipe.model_dump_json()), Recipe(**tomllib.loads(as_toml))):
        assert again == recipe
        assert list(again.outcome.groups) == list(recipe.outcome.groups)


def test_the_manuals_example_is_a_recipe():
    recipe = Recipe(**tomllib.loads(re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]))
    assert [link.name for link in recipe.linked] == ["Donors", "Echo", "Blood tests"]
    assert [rule.low for rule in recipe.filters] == [18, "2015-01-01"]


def test_the_manual_names_every_key():
    specs = [each for each in vars(parts).values() if isinstance(each, type) and issubclass(each, Spec)]
    keys = {key for spec in specs if spec is not Source for key in spec.model_fields}
    assert [key for key in keys if f"`{key}`" not in MANUAL] == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('outcome = {column = "y", time = "t"}', "needs both the time column and the horizon"),
        ('outcome = {column = "y", evnt = 1}', "outcome.evnt: there is no such setting"),
        ('labs = [{name = "a", source.path = "a", time = "t", start = 1}]', "starts after it ends"),
        ('labs = [{name = "a", source.path = "a", time = "t", end = inf}]', "finite number"),
        ('labs = [{name = "a", source.path = "a", time = "t", test = "x"}]', "both its test column and"),
        ('joins = [{name = "a", source.path = "a"}, {name = "a", source.path = "b"}]', "same name"),
    ],
)
def test_a_contradictory_recipe_is_refused(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        read_recipe(tmp_path / "study.toml")
