"""Which columns are in the models and which are left out, and the user's say in it."""

import streamlit as st

from engine.cohort import Assembly, CohortMetadata, Exclusion
from engine.recipe import Recipe
from engine.studies import Study
from engine.text import counted, listed
from pages.editors.settings_editor import limiting
from pages.widgets.bound import bound, setting
from pages.widgets.tables import long_table
from pages.widgets.text import literal

_SUSPECT = ("leak", "question")


def guard_summary(cohort: CohortMetadata) -> None:
    """What was done to the data unasked, and any warning."""
    done = []
    if leaks := [found.column for found in cohort.excluded if found.kind == "leak"]:
        done.append(f"Left out, as they could give the outcome away: {listed(leaks, 8)}.")
    if names := list(dict.fromkeys(found.column for found in cohort.blanked)):
        values = counted(sum(found.count for found in cohort.blanked), "value")
        done.append(
            f"Treated as missing (impossible, or a code such as 999): {values} in {listed(names, 5)}."
        )
    if done:
        st.caption(literal(" ".join(done)))
    if cautions := [literal(warning) for warning in cohort.warnings]:
        st.warning("\n".join(f"- {each}" for each in cautions) if len(cautions) > 1 else cautions[0])


def guard_panel(study: Study, recipe: Recipe, assembly: Assembly, cohort: CohortMetadata | None) -> None:
    _choices(study, recipe, assembly, cohort)
    if cohort:
        _in_the_models(recipe, cohort)
    judged = (*cohort.excluded, *cohort.overridden) if cohort else ()
    suspects = sorted(
        (found for found in judged if found.kind in _SUSPECT),
        key=lambda found: (found.kind != "question", found.column),
    )
    if suspects:
        st.subheader("Possibly known only afterwards", anchor=False)
        st.caption(
            "These stay out unless you tick them as known at the moment of prediction. A tick is recorded."
        )
        with st.container(height=420 if len(suspects) > 12 else "content", border=False):
            for found in suspects:
                _override(study, recipe, found)
    bound(
        st.selectbox,
        "Patient identifier",
        study,
        recipe.patient,
        setting("patient"),
        _not_the_outcome(recipe, assembly),
        index=None,
        placeholder="Automatic",
        help="One patient's rows are never split between training and testing.",
        width=360,
    )
    if others := [found for found in (cohort.excluded if cohort else ()) if found not in suspects]:
        left_out = [{"Also left out": found.column, "Why": found.reason} for found in others]
        long_table(left_out, "The other columns left out of the models, and why")


def _not_the_outcome(recipe: Recipe, assembly: Assembly) -> list[str]:
    return [name for name in assembly.columns if not recipe.outcome or name != recipe.outcome.column]


def _choices(study: Study, recipe: Recipe, assembly: Assembly, cohort: CohortMetadata | None) -> None:
    def save_only(recipe: Recipe, names: list[str]) -> Recipe:
        """Those that are always included stay in."""
        only = list(dict.fromkeys([*names, *recipe.selection.force])) if names else []
        return recipe.changed(only=only, exclude=[name for name in recipe.exclude if name not in only])

    def save_left_out(recipe: Recipe, names: list[str]) -> Recipe:
        force = [name for name in recipe.selection.force if name not in names]
        return recipe.changed(exclude=names, selection=recipe.selection.changed(force=force))

    names = _not_the_outcome(recipe, assembly)
    usable = [name for name in names if assembly.columns[name].type in ("number", "category")]
    modelled = [cohort.names[at] for at in cohort.predictors] if cohort else []
    choices = {
        "Use only these variables": (recipe.only, save_only, usable, "All"),
        "Always include": (recipe.selection.force, limiting("force"), modelled, "None"),
        "Also leave out": (
            [name for name in recipe.exclude if name in names],
            save_left_out,
            names,
            "Nothing",
        ),
    }
    hints = (
        "Models use no other variable. Any listed below as possibly known only afterwards must still be ticked.",
        "Feature selection always keeps these.",
        "Anything that would not be known, or that you do not want asked, at the bedside.",
    )
    for place, (label, (chosen, save, options, blank)), hint in zip(
        st.columns(3), choices.items(), hints, strict=True
    ):
        with place:
            bound(
                st.multiselect,
                label,
                study,
                list(chosen),
                save,
                options,
                help=hint,
                placeholder=blank,
                wrap=True,
            )


def _in_the_models(recipe: Recipe, cohort: CohortMetadata) -> None:
    variables = [cohort.variables[at] for at in cohort.predictors]
    st.subheader(f"In the models: {counted(len(variables), 'variable')}", anchor=False)
    rows = [
        {
            "Variable": variable.title,
            "Values": listed(variable.levels, 4)
            or f"{variable.spell(variable.low or 0)} to {variable.spell(variable.high or 0)}",
            "Known in time": "Confirmed" if variable.name in recipe.known else "Not yet confirmed",
        }
        for variable in variables
    ]
    note = "After a run, Compare models asks you to confirm those that matter most to the recommended model."
    long_table(rows, "The variables in the models", note)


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
