"""Computing a clinical score from the cohort's columns."""

from dataclasses import replace

import streamlit as st

from engine.cohort import YES_NO, Assembly, add_score, recognise, stated_unit, usual_meaning
from engine.recipe import DerivedScore, Recipe, ScoreInput
from engine.scores import SCORES, Input, Score
from engine.studies import Study
from engine.tables import as_categories, level_key
from engine.text import words
from pages.editors.variable_editor import computed_columns
from pages.widgets.text import literal

_MOST_LEVELS = 30


def scores_editor(study: Study, recipe: Recipe, assembly: Assembly | None) -> None:
    computed_columns(study, (*recipe.scores, *recipe.new_variables), assembly)
    if assembly is None:
        return
    key = f"{study.id}:score:{len(recipe.scores)}"
    name = st.selectbox(
        "Compute a score",
        list(SCORES),
        None,
        lambda name: SCORES[name].label,
        key,
        placeholder="Choose one",
        width=360,
    )
    if name is None:
        st.caption("For a ratio, bands or the time between two dates, use New variable under Review.")
        return
    score = SCORES[name]
    st.caption(literal(f"{score.citation}. {score.clamps}"))
    inputs = {
        item.name: given
        for item in score.inputs
        if (given := _ask(assembly, item, f"{key}:{name}:{item.name}"))
    }
    if st.button(f"Add {score.label}", type="primary"):
        _add(study, assembly, score, inputs)


def _add(study: Study, assembly: Assembly, score: Score, inputs: dict[str, ScoreInput]) -> None:
    column = score.label
    while column in assembly.columns:
        column += " (derived)"
    derived = DerivedScore(score=score.name, column=column, inputs=inputs)
    # Tried on a copy first, so that a score that cannot be computed never enters the recipe.
    add_score(replace(assembly, columns=dict(assembly.columns), parts={}, notes=[]), derived)
    yardstick = column if score.forecast else None
    study.edit(
        lambda recipe: recipe.changed(
            scores=[*recipe.scores, derived], clinical_score=recipe.clinical_score or yardstick
        )
    )
    st.rerun()


def _ask(assembly: Assembly, item: Input, key: str) -> ScoreInput | None:
    kinds = ("number",) if item.kind == "number" else ("number", "category")
    names = [name for name, column in assembly.columns.items() if column.type in kinds]
    wanted = recognise(item.label)
    alike = (
        at
        for at, name in enumerate(names)
        if (wanted and recognise(name) == wanted) or words(name) == words(item.name)
    )
    left, right = st.columns(2)
    name = left.selectbox(
        item.label,
        names,
        next(alike, None),
        key=key,
        placeholder="Optional" if item.optional else "Choose a column",
    )
    if name is None:
        return None
    if item.kind == "number":
        units, unit = list(item.units), stated_unit(item, assembly.columns[name])
        if len(units) > 1:
            unit = right.selectbox(
                f"Unit of {item.label}",
                units,
                units.index(unit) if unit else None,
                key=f"{key}:{name}",
                placeholder="Choose the unit",
            )
        return ScoreInput(column=name, unit=unit)
    levels, meaning = list(as_categories(assembly.frame[name]).cat.categories[:_MOST_LEVELS]), {}
    for option in item.options or YES_NO[::-1]:
        usual = {level_key(value) for value in usual_meaning(item)[option]}
        default = [level for level in levels if level_key(level) in usual]
        meaning[option] = right.multiselect(
            f"Values that mean: {option}", levels, default, key=f"{key}:{name}:{option}"
        )
    return ScoreInput(column=name, meaning=meaning if any(meaning.values()) else {})
