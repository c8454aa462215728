"""The expert's settings: methods, budget, folds and seed."""

from collections.abc import Callable
from functools import partial
from typing import Any

import streamlit as st

from engine.catalogue import CATALOGUE, CURVE_METHODS, YARDSTICKS, method_named, methods_of
from engine.cohort import Assembly
from engine.recipe import Recipe
from engine.studies import Study
from pages.editors.split_editor import split_editor
from pages.widgets.bound import bound, edit, setting

_SIMPLEST = "penalised-logistic"
_PRESETS = {"quick": "Quick: shorter searches", "full": "Full: as in the papers"}


def limiting(field: str) -> Callable[[Recipe, Any], Recipe]:
    """A `save` for a limit on the variable search, which refuses limits that contradict each other."""

    def save(recipe: Recipe, value: Any) -> Recipe:
        selection = recipe.selection.changed(**{field: value})
        if len(selection.force) >= len(recipe.selection.force):
            selection.check()
        return recipe.changed(selection=selection)

    return save


def settings_editor(study: Study, recipe: Recipe, assembly: Assembly) -> None:
    split_editor(study, recipe, assembly)
    chosen = [method.name for method in methods_of(recipe) if method.name not in YARDSTICKS]
    every = [*CATALOGUE, *(CURVE_METHODS if recipe.outcome and recipe.outcome.time else ())]
    offered = list(dict.fromkeys([*(name for name in every if name not in YARDSTICKS), *chosen]))
    bound(
        st.multiselect,
        "Models",
        study,
        chosen,
        # With none left, the usual ones would all come back, and nobody could start from one.
        lambda recipe, names: recipe.changed(methods=names or [_SIMPLEST]),
        offered,
        format_func=lambda name: method_named(name).label,
        wrap=True,
    )
    if recipe.methods:
        usual = partial(Recipe.changed, methods=())
        st.button("Go back to the usual models", type="tertiary", on_click=edit, args=(study, usual))
    with st.container(horizontal=True):
        bound(
            st.selectbox,
            "Search effort",
            study,
            recipe.preset,
            setting("preset"),
            list(_PRESETS),
            format_func=_PRESETS.get,
        )
        validation = recipe.validation
        bound(
            st.number_input,
            "Folds",
            study,
            validation.folds,
            setting("validation", "folds"),
            2,
            20,
            help="Cross-validation folds. Each part of the cohort is held out once, to test on.",
        )
        save = setting("validation", "repeats")
        bound(
            st.number_input,
            "Repeats",
            study,
            validation.repeats,
            save,
            1,
            20,
            value=None,
            placeholder="Automatic",
            help="How often cross-validation is repeated with new folds. Small cohorts get more.",
        )
        bound(
            st.number_input,
            "Seed",
            study,
            recipe.seed,
            setting("seed"),
            0,
            2**31 - 1,
            help="The random seed. The same seed always gives the same result.",
        )
    selection = recipe.selection
    with st.container(horizontal=True, vertical_alignment="bottom"):
        save = limiting("max_variables")
        bound(
            st.number_input, "Most variables in a subset", study, selection.max_variables, save, 1, width=230
        )
        bound(
            st.checkbox, "Exactly that many", study, selection.fixed_size, setting("selection", "fixed_size")
        )
