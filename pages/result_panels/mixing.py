"""Building a method from parts, and the settings that belong to one published method."""

from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

from engine.catalogue import (
    BALANCING,
    CLASSIFIERS,
    IMPUTERS,
    MIXABLE,
    SELECTORS,
    YARDSTICKS,
    FitContext,
    method_named,
    methods_of,
)
from engine.cohort import CohortMetadata
from engine.recipe import Recipe
from engine.studies import Study
from pages.state import editing, loaded, screens, session
from pages.widgets.bound import bound, edit, setting
from pages.widgets.text import literal

_DIRECTIONS = {"high": "High is worse", "low": "Low is worse", "both": "Either, or unknown"}


def mix_and_match(study: Study, recipe: Recipe) -> None:
    def part(label: str, parts: dict[str, Any], usual: str) -> str | None:
        return st.selectbox(
            label,
            list(parts),
            None,
            lambda name: getattr(parts[name], "label", parts[name]),
            placeholder=usual,
        )

    st.caption(
        "Any parts make a method. It is validated on the same folds, and joins the others under Compare models."
    )
    with st.container(horizontal=True):
        imputer = part("Imputer", IMPUTERS, "Mean and mode")
        selector = part("Selector", SELECTORS, "All variables")
        balancing = part(
            "Balancing", {name: label for name, label in BALANCING.items() if name != "none"}, "None"
        )
        # A model of time to the event has no classes to balance.
        timed = recipe.outcome is not None and recipe.outcome.time is not None and not balancing
        names = [*MIXABLE, *(name for name, part in CLASSIFIERS.items() if part.curve and timed)]
        classifier = st.selectbox("Classifier", names, format_func=lambda name: CLASSIFIERS[name].label)
    method = method_named("+".join(filter(None, (imputer, selector, classifier, balancing))))
    if st.button(
        f"Validate {method.label}", type="primary", icon=":material/play_arrow:"
    ) and editing.as_seen(study):
        names = [each.name for each in methods_of(recipe) if each.name not in YARDSTICKS]
        study.edit(lambda recipe: recipe.changed(methods=list(dict.fromkeys([*names, method.name]))))
        recipe = study.recipe
        session.start(study.prepare(recipe, loaded.cohort(study, recipe)))
        screens.go_to("compare")
    st.caption("To force variables in, see Settings on the Data screen; to force them out, see Variables.")


def directions(study: Study, recipe: Recipe, cohort: CohortMetadata) -> None:
    metadata = FitContext(cohort, recipe, recipe.seed)
    current, score = metadata.directions(), metadata.severity()
    with st.expander("Which way is worse, for score-band imputation"):
        st.text(
            f"Bands of {cohort.names[score]}."
            if score is not None
            else "There is no severity score, so all patients form one band."
        )
        table = pd.DataFrame(
            {"Variable": list(current), "Direction": [_DIRECTIONS[way] for way in current.values()]}
        )
        choices = st.column_config.SelectboxColumn(options=list(_DIRECTIONS.values()), required=True)
        key = f"{study.id}:directions:{recipe.directions}"
        edited = st.data_editor(
            table, hide_index=True, disabled=["Variable"], column_config={"Direction": choices}, key=key
        )
        ways = {words: way for way, words in _DIRECTIONS.items()}
        changes = {name: ways[words] for name, words in edited.to_numpy() if ways[words] != current[name]}
        if changes:
            study.edit(lambda recipe: recipe.changed(directions=recipe.directions | changes))
            st.rerun()


def discriminant_settings(study: Study, recipe: Recipe, cohort: CohortMetadata) -> None:
    with st.container(horizontal=True):
        subset = [name for name in recipe.subset if name in cohort.names]
        hint = "The paper compares all tests with routine labs alone."
        bound(
            st.multiselect,
            "A subset to compare with all tests",
            study,
            subset,
            setting("subset"),
            cohort.names,
            help=hint,
            placeholder="None",
        )
        bound(
            st.number_input,
            "False alarms worth one missed case",
            study,
            recipe.missed_case_penalty,
            setting("missed_case_penalty"),
            min_value=0.01,
            value=None,
            format="%g",
            placeholder="Automatic",
            help="By default the validated search weighs both classes equally, and the paper's protocol uses 20.",
            width=300,
        )
    with st.container(horizontal=True):
        for origin in dict.fromkeys(filter(None, (variable.origin for variable in cohort.variables))):
            names = [variable.name for variable in cohort.variables if variable.origin == origin]
            choose = partial(Recipe.changed, subset=names)
            label = literal(f"Take the {len(names)} from {origin} as the subset")
            st.button(label, on_click=edit, args=(study, choose), disabled=subset == names)


def subset_size(_: Study, recipe: Recipe, cohort: CohortMetadata) -> None:
    if (size := recipe.selection.max_variables) >= len(cohort.predictors):
        st.info(
            f"The paper's search takes exactly {size} variables and this cohort has {len(cohort.predictors)}, so it "
            "has nothing to choose. To score a real choice, lower **Most variables in a subset** under Data."
        )


PAPER_SETTINGS = {"lung": subset_size, "liver": directions, "thrombosis": discriminant_settings}
