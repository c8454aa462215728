import io
import tomllib

from hypothesis import given, strategies as st

from engine.recipe import Join, Recipe, Selection, Source, Split, Validation
from engine.report.documents.handover import recipe_toml
from engine.studies import archive, library

names = st.text(max_size=6)
words = st.lists(names, max_size=2)
sources = st.builds(
    Source,
    path=st.sampled_from(["a.csv", "é b.xlsx"]),
    sheet=st.none() | names,
    header_row=st.none() | st.integers(1, 9),
    decimal=st.sampled_from([None, ".", ","]),
)
recipes = st.builds(
    Recipe,
    name=names,
    source=sources,
    joins=st.lists(st.builds(Join, name=names, source=sources, days_before=st.floats(0, 1e4)), max_size=1),
    exclude=words,
    methods=words,
    seed=st.integers(0, 2**31 - 1),
    validation=st.builds(Validation, folds=st.integers(2, 20), repeats=st.none() | st.integers(1, 20)),
    selection=st.builds(Selection, fixed_size=st.booleans(), force=words),
    directions=st.dictionaries(names, st.sampled_from(["high", "low", "both"]), max_size=2),
    threshold=st.none() | st.floats(0.001, 0.999),
    donor=st.none() | words,
    windows=st.lists(st.tuples(st.floats(-9, 0), st.floats(0, 9)), max_size=2),
    split=st.none()
    | st.builds(Split, kind=st.just("temporal"), column=names, start=st.none() | st.dates())
    | st.builds(Split, kind=st.just("external"), source=sources),
)


@given(recipes)
def test_a_recipe_keeps_its_meaning_and_fingerprint_in_the_store_an_archive_and_the_handover(recipe):
    study, content = library.new_study("Ward"), io.BytesIO()
    study.edit(lambda _: recipe)
    archive.export_study(study, content)
    for again in (
        study.recipe,
        archive.import_study(content).recipe,
        Recipe(**tomllib.loads(recipe_toml(recipe))),
    ):
        assert again == recipe
        assert again.fingerprint == recipe.fingerprint
