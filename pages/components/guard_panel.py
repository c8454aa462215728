"""Which columns are left out of the models, and the user's say in it."""

import pandas as pd
import streamlit as st

from engine.cohort.description import Description, Exclusion
from engine.cohort.linking import Assembly
from engine.cohort.names import listed
from engine.recipe import Recipe
from engine.studies.study import Study
from pages.components.bound import bound, setting
from pages.components.text import literal

_SUSPECT = ("leak", "question")


def guard_summary(cohort: Description) -> None:
    if asked := [found.column for found in cohort.excluded if found.kind == "question"]:
        st.warning(
            literal(f"{listed(asked, 5)} may be known only afterwards, so no model uses them yet. ")
            + " If they are known when the prediction is made, tick them under **Variables** below.",
            title="Known in time?",
        )


def guard_panel(study: Study, recipe: Recipe, assembly: Assembly, cohort: Description | None) -> None:
    if cohort:
        suspects = [found for found in (*cohort.excluded, *cohort.overridden) if found.kind in _SUSPECT]
        if suspects:
            st.subheader("Possibly known only afterwards", anchor=False)
            st.caption(
                "These stay out unless you tick them as known at the moment of prediction. A tick is recorded."
            )
        for found in sorted(suspects, key=lambda found: (found.kind != "question", found.column))[:60]:
            _override(study, recipe, found)
    names = [name for name in assembly.columns if not recipe.outcome or name != recipe.outcome.column]
    excluded = [name for name in recipe.exclude if name in names]
    hint = "Anything that would not be known, or that you do not want asked, at the bedside."
    bound(
        st.multiselect,
        "Also leave out",
        study,
        excluded,
        setting("exclude"),
        names,
        help=hint,
        placeholder="Nothing",
    )
    with st.container(horizontal=True):
        hint = "Rows with the same value stay in one fold. By default, any identifier that repeats."
        bound(
            st.selectbox,
            "Patient identifier",
            study,
            recipe.patient,
            setting("patient"),
            names,
            index=None,
            placeholder="Automatic",
            help=hint,
        )
        numbers = [name for name in names if assembly.columns[name].type == "number"]
        hint = "The score that you use today, such as MELD or SAPS II. Every model is compared with it."
        bound(
            st.selectbox,
            "Clinical score",
            study,
            recipe.clinical_score,
            setting("clinical_score"),
            numbers,
            index=None,
            placeholder="None",
            help=hint,
        )
    if cohort and cohort.excluded:
        left_out = pd.DataFrame({"Left out": found.column, "Why": found.reason} for found in cohort.excluded)
        st.dataframe(left_out, hide_index=True, alt="Every column left out of the models, and why")


def _override(study: Study, recipe: Recipe, found: Exclusion) -> None:
    def save(recipe: Recipe, known: bool) -> Recipe:
        others = [name for name in recipe.known if name != found.column]
        return recipe.changed(known=sorted([*others, found.column]) if known else others)

    bound(
        st.checkbox,
        f"**{literal(found.column)}**. {literal(found.reason)}",
        study,
        found.column in recipe.known,
        save,
    )
