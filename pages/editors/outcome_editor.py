"""Naming what is predicted."""

from functools import partial

import pandas as pd
import streamlit as st

from engine.cohort import MAX_CLASSES, Assembly, classes_of, timed_by
from engine.recipe import DAYS_IN, UNOS_FUNCTIONAL_STATUS, Outcome, Recipe
from engine.studies import Study
from engine.tables import as_categories, level_key
from engine.text import counted
from pages.editors.questions_panel import STATUSES
from pages.widgets.bound import bound, setting
from pages.widgets.text import literal

_MOST_VALUES_TO_GROUP = 60
_ROLES = {
    "censored": "Censored",
    "competing": "Competing event",
    "same_as_event": "Same as the event",
}


def choose_outcome(study: Study, recipe: Recipe, assembly: Assembly) -> None:
    names = [name for name, column in assembly.columns.items() if column.type in ("number", "category")]
    outcome = recipe.outcome if recipe.outcome and recipe.outcome.column in names else None
    left, middle, right = st.columns(3)
    with left:
        bound(
            st.selectbox,
            "Outcome",
            study,
            outcome and outcome.column,
            lambda recipe, column: recipe.changed(outcome=Outcome(column=column)),
            names,
            index=None,
            format_func=lambda name: assembly.columns[name].label,
            placeholder="The column to predict",
            required=True,
        )
    counts = pd.Series(classes_of(assembly, outcome)).value_counts(sort=False) if outcome else pd.Series()
    classes = list(counts.index) if len(counts) <= _MOST_VALUES_TO_GROUP else []
    chosen = outcome and outcome.event and level_key(outcome.event)
    with middle:
        bound(
            st.selectbox,
            "Event",
            study,
            next((name for name in classes if level_key(name) == chosen), None),
            setting("outcome", "event"),
            classes,
            index=None,
            format_func=lambda name: f"{name}  ({counted(counts.get(name, 0), 'row')})",
            placeholder="The value whose risk you want",
            required=True,
            disabled=not classes,
            help="Every risk that Graftwise shows is the risk of this value. In some exports 0 means died.",
        )
    with right:
        bound(
            st.selectbox,
            "Clinical score",
            study,
            recipe.clinical_score,
            setting("clinical_score"),
            list(dict.fromkeys([*names, *filter(None, [recipe.clinical_score])])),
            index=None,
            format_func=lambda name: assembly.columns[name].label if name in assembly.columns else name,
            placeholder="Optional: the one to beat",
            help="The score that you use today, such as MELD or SAPS II. To compute one, see Scores below.",
        )
    if outcome and outcome.time:
        choose_horizon(study, outcome, assembly)
    if outcome and not 2 <= len(counts) <= MAX_CLASSES:
        st.warning(
            f"This column has {len(counts):,} different values, and an outcome needs 2 to {MAX_CLASSES}."
        )
    if outcome and not outcome.event and len(classes) > 2:
        st.caption("To count several values as the event, group them under **Outcome** below.")


def refine_outcome(study: Study, recipe: Recipe, assembly: Assembly) -> None:
    outcome = recipe.outcome
    if outcome is None or outcome.column not in assembly.columns:
        st.caption("Choose the outcome above first.")
        return
    placeholder = "For example, death in hospital"
    bound(
        st.text_input,
        "The event in plain words",
        study,
        outcome.label or "",
        _save_label,
        placeholder=placeholder,
    )
    if not outcome.time:
        choose_horizon(study, outcome, assembly)
    bound(
        st.selectbox,
        "Column of a published model's risks",
        study,
        recipe.risk,
        setting("risk"),
        [
            name
            for name, column in assembly.columns.items()
            if column.type == "number" and name != outcome.column
        ],
        index=None,
        placeholder="None",
        help="It is validated unchanged, under Compare models, and is not used as a predictor.",
        width=360,
    )
    _statuses(study, outcome, assembly)
    _groups(study, outcome, assembly)


def _save_label(recipe: Recipe, label: str) -> Recipe:
    return setting("outcome", "label")(recipe, label.strip() or None)


def choose_horizon(study: Study, outcome: Outcome, assembly: Assembly) -> None:
    """The follow-up column and the horizon, each with its own unit."""

    def save_time(recipe: Recipe, time: str | None) -> Recipe:
        changes: dict[str, object] = {"time": None, "horizon": None}
        if time:
            column = assembly.columns[time]
            changes = timed_by(column, assembly.frame[time] if column.type == "number" else None)
        return recipe.changed(outcome=(recipe.outcome or outcome).changed(**changes))

    def save_unit(recipe: Recipe, unit: str) -> Recipe:
        return recipe.changed(
            outcome=(recipe.outcome or outcome).changed(unit=unit, horizon_unit=outcome.horizon_unit or unit)
        )

    times = [name for name, column in assembly.columns.items() if column.type in ("number", "date")]
    hint = (
        "If patients were followed for different times, choose that column, so that censoring is allowed for."
    )
    with st.container(horizontal=True):
        bound(
            st.selectbox,
            "Follow-up time",
            study,
            outcome.time,
            save_time,
            times,
            index=None,
            placeholder="None",
            help=hint,
        )
        if not outcome.time:
            return
        if outcome.time in times and assembly.columns[outcome.time].type == "number":
            bound(st.selectbox, "Follow-up is in", study, outcome.unit, save_unit, list(DAYS_IN))
        save = setting("outcome", "horizon")
        bound(
            st.number_input,
            "Horizon",
            study,
            outcome.horizon,
            save,
            min_value=0.01,
            step=1.0,
            format="%g",
            help="The time by which the risk is predicted, such as 1 year.",
        )
        save = setting("outcome", "horizon_unit")
        bound(st.selectbox, "Horizon is in", study, outcome.horizon_unit or outcome.unit, save, list(DAYS_IN))


def _statuses(study: Study, outcome: Outcome, assembly: Assembly) -> None:
    others = [name for name in classes_of(assembly, outcome).categories if name != outcome.event]
    if not outcome.time or not 1 < len(others) <= MAX_CLASSES:
        return

    def save(recipe: Recipe, role: str, status: str) -> Recipe:
        now = recipe.outcome or outcome
        lists = {
            each: [name for name in getattr(now, each) if level_key(name) != level_key(status)]
            for each in _ROLES
        }
        return recipe.changed(outcome=now.changed(**lists | {role: [*lists[role], status]}))

    st.subheader("What each status means", anchor=False)
    st.caption(STATUSES)
    roles = {level_key(name): role for role in _ROLES for name in getattr(outcome, role)}
    for status in others:
        bound(
            st.segmented_control,
            literal(status),
            study,
            roles.get(level_key(status)),
            partial(save, status=status),
            list(_ROLES),
            scope="status",
            format_func=_ROLES.get,
            required=True,
        )


def _groups(study: Study, outcome: Outcome, assembly: Assembly) -> None:
    counts = as_categories(assembly.frame[outcome.column]).value_counts(sort=False)
    if not 2 < len(counts) <= _MOST_VALUES_TO_GROUP:
        return

    def regroup(
        groups: dict[str, tuple[str, ...]], ordered: bool = outcome.ordered, event: str | None = outcome.event
    ) -> None:
        event = event if event in groups else None
        study.edit(
            lambda recipe: recipe.changed(
                outcome=outcome.changed(groups=groups, event=event, ordered=ordered)
            )
        )
        st.rerun()

    st.subheader("Group the values", anchor=False)
    together = st.multiselect(
        "Count all of these as the event",
        counts.index,
        placeholder="Two or more values",
        key=f"{study.id}:together:{outcome!r}",
    )
    if 0 < len(together) < len(counts) and st.button("Make it a yes/no outcome"):
        rest = tuple(value for value in counts.index if value not in together)
        name = f"{assembly.columns[outcome.column].label} {' or '.join(together)}"
        regroup({"No event": rest, name: tuple(together)}, ordered=False, event=name)
    st.caption(
        "Or give values the same class name to merge them. Rows whose value has no class are left out."
    )
    class_of = {level_key(value): name for name, values in outcome.groups.items() for value in values}
    classes = [class_of.get(level_key(value)) if outcome.groups else value for value in counts.index]
    table = pd.DataFrame({"Value": list(counts.index), "Rows": counts.to_numpy(), "Class": classes})
    edited = st.data_editor(
        table, disabled=["Value", "Rows"], hide_index=True, placeholder="", key=f"{study.id}:{outcome!r}"
    )
    if not edited.equals(table):
        named = edited.groupby(edited["Class"].str.strip().replace("", None), sort=False)["Value"]
        regroup({name: tuple(values) for name, values in named})
    if len(outcome.groups) != 2:
        bound(
            st.checkbox,
            "The classes are in order of severity",
            study,
            outcome.ordered,
            setting("outcome", "ordered"),
        )
    registry_codes = {code for codes in UNOS_FUNCTIONAL_STATUS.values() for code in codes if len(code) == 4}
    if registry_codes & set(counts.index) and st.button("Group as UNOS functional status"):
        regroup(UNOS_FUNCTIONAL_STATUS, ordered=True)
