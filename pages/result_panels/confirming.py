"""Confirming, in one step, that a model's main variables are known at the moment of prediction."""

import streamlit as st

from engine.errors import InputError
from engine.recipe import Recipe
from engine.report import Evidence
from engine.studies import Study
from engine.text import listed
from engine.validation import ValidationResult
from pages.state import loaded
from pages.widgets import running
from pages.widgets.bound import edit
from pages.widgets.text import literal


def confirm_variables(
    study: Study, evidence: Evidence, model: ValidationResult, folded: bool = False
) -> None:
    """Asks about the unconfirmed variables. If some were turned down, it offers a run without them."""
    recipe, unconfirmed = study.recipe, evidence.unconfirmed_of(model)
    excluded = {name.casefold() for name in recipe.exclude}
    # A score can be kept from the models and still be the yardstick.
    excluded -= {recipe.clinical_score.casefold()} if recipe.clinical_score else set()
    refused = [name for name in unconfirmed if name.casefold() in excluded]
    # One element whatever the state, so that confirming does not move, and so reset, what is below.
    with st.container():
        if refused:
            _offer_run(study, recipe, [*map(evidence.metadata.label_of, refused)])
        elif unconfirmed:
            title = "Is each of these known at the moment of prediction?"
            with st.expander(title, expanded=not folded, icon=":material/fact_check:"):
                _ask(study, evidence, unconfirmed, f"{study.id}:confirm:{model.method.name}")


def _ask(study: Study, evidence: Evidence, names: list[str], key: str) -> None:
    def save() -> None:
        answers = {name: st.session_state[f"{key}:{name}"] for name in names}
        edit(study, lambda recipe: answered(recipe, answers))

    with st.form(key, border=False):
        with st.container(horizontal=True):
            for name in names:
                st.checkbox(literal(evidence.metadata.label_of(name)), True, key=f"{key}:{name}")
        with st.container(horizontal=True, vertical_alignment="center"):
            st.form_submit_button("Confirm", on_click=save, type="primary")
            st.caption("The model leans most on these. Untick any that is recorded, or changed, only later.")


def _offer_run(study: Study, recipe: Recipe, labels: list[str]) -> None:
    with st.container(border=True):
        st.markdown(literal(f"These figures still use {listed(labels)}, which you have left out."))
        try:
            running.run_button(study, recipe, loaded.cohort(study, recipe))
        except InputError as error:
            st.error(literal(str(error)))


def answered(recipe: Recipe, answers: dict[str, bool]) -> Recipe:
    """`answers` says whether each variable is known in time. One that is not leaves every setting too."""
    late = [name for name, known in answers.items() if not known]
    gone = {name.casefold() for name in late}

    def kept(names: tuple[str, ...]) -> list[str]:
        return [name for name in names if name.casefold() not in gone]

    return recipe.changed(
        known=list(dict.fromkeys(kept((*recipe.known, *answers)))),
        exclude=[*kept(recipe.exclude), *late],
        clinical_score=None if (recipe.clinical_score or "").casefold() in gone else recipe.clinical_score,
        selection=recipe.selection.changed(force=kept(recipe.selection.force)),
        directions={name: recipe.directions[name] for name in kept(tuple(recipe.directions))},
        subset=kept(recipe.subset),
    )
