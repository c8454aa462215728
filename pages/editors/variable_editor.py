"""Making a new variable from a menu."""

import re
from dataclasses import replace
from typing import Any

import pandas as pd
import streamlit as st
from pydantic import ValidationError

from engine.cohort import Assembly, add_variable, part_types, usual_name
from engine.errors import InputError
from engine.recipe import DAYS_IN, Derived, NewVariable, Operation, Recipe, plainly
from engine.studies import Study
from engine.tables import as_categories, typed_number
from engine.text import listed, number
from pages.widgets.bound import edit
from pages.widgets.text import literal

# Each operation's name, and those of its parts.
_MENU: dict[Operation, tuple[str, ...]] = {
    "ratio": ("Ratio", "Divide", "By"),
    "difference": ("Difference", "From", "Subtract"),
    "sum": ("Sum", "Add", "To"),
    "product": ("Product", "Multiply", "By"),
    "logarithm": ("Logarithm", "Natural logarithm of"),
    "interval": ("Time between dates", "From", "To"),
    "bands": ("Bands", "Band"),
    "regroup": ("Regrouped values", "Regroup"),
}
_MOST_VALUES, _MOST_GROUPS = 300, 12


def variable_editor(study: Study, recipe: Recipe, assembly: Assembly) -> str | None:
    """Returns the variable's name when one has just been added."""
    key = f"{study.id}:new-variable:{len(recipe.new_variables)}"
    operation = st.pills("Make", list(_MENU), format_func=lambda each: _MENU[each][0], key=key, wrap=True)
    if operation is None:
        return None
    key += f":{operation}"
    names = [name for name, column in assembly.columns.items() if column.type in part_types(operation)]
    labels = _MENU[operation][1:]
    if len(names) < len(labels):
        st.info(
            f"This needs {len(labels)} or more columns read as a {part_types(operation)[0]}. Check them under Data."
        )
        return None
    with st.container(horizontal=True):
        chosen = [
            st.selectbox(
                label,
                names,
                None,
                lambda name: assembly.columns[name].label,
                f"{key}:{label}",
                placeholder="Choose a column",
            )
            for label in labels
        ]
    if len(parts := [name for name in chosen if name]) < len(labels):
        return None
    try:
        if (details := _details(operation, assembly.frame[parts[0]], f"{key}:{parts}")) is None:
            return None
        usual = usual_name(operation, parts, details.get("unit", ""))
        name = st.text_input("Name", placeholder=usual, max_chars=80, key=f"{key}:name").strip() or usual
        new = NewVariable(column=name, operation=operation, parts=parts, **details)
        # Tried on a copy first, so that a variable that cannot be computed never enters the recipe.
        tried = replace(assembly, columns=dict(assembly.columns), parts={}, doubts={}, notes=[])
        add_variable(tried, new)
    except (InputError, ValidationError) as error:
        st.warning(literal(plainly(error)))
        return None
    st.caption(literal(f"{tried.notes[0]} {_preview(tried.frame[new.column])}"))
    if not st.button("Add the variable", type="primary"):
        return None
    study.edit(lambda recipe: recipe.changed(new_variables=[*recipe.new_variables, new]))
    return new.column


def computed_columns(study: Study, computed: tuple[Derived, ...], assembly: Assembly | None) -> None:
    """Each with what came of it, and a button that removes it."""
    for derived in computed:
        with st.container(border=True, horizontal=True, vertical_alignment="center", wrap=False):
            notes = [
                note
                for note in (assembly.notes if assembly else ())
                if note.startswith(f"{derived.column}: ")
            ]
            st.markdown(literal(" ".join(notes) or derived.column), width="stretch")
            remove = (study, lambda recipe, derived=derived: _without(recipe, derived))
            st.button("Remove", key=f"computed:{derived.column}", type="tertiary", on_click=edit, args=remove)


def _without(recipe: Recipe, derived: Derived) -> Recipe:
    def others(items: tuple[Any, ...]) -> list[Any]:
        return [each for each in items if each not in (derived, derived.column)]

    if users := [each.column for each in recipe.derived if derived.column in each.parts]:
        raise InputError(f'"{derived.column}" is a part of {listed(users)}. Remove that first.')
    return recipe.changed(
        **{
            field: others(getattr(recipe, field))
            for field in ("scores", "new_variables", "exclude", "only", "known")
        },
        selection=recipe.selection.changed(force=others(recipe.selection.force)),
        clinical_score=None if recipe.clinical_score == derived.column else recipe.clinical_score,
    )


def _details(operation: Operation, first: pd.Series, key: str) -> dict[str, Any] | None:
    """What else the operation needs, or None until it has been given."""
    if operation == "interval":
        return {
            "unit": st.segmented_control(
                "In", list(DAYS_IN), default="days", required=True, key=f"{key}:unit"
            )
        }
    if operation == "bands":
        return _cuts(first, key)
    return _groups(first, key) if operation == "regroup" else {}


def _cuts(values: pd.Series, key: str) -> dict[str, Any] | None:
    sides = {"above": "The higher band", "below": "The lower band"}
    with st.container(horizontal=True):
        example = "; ".join(
            dict.fromkeys(f"{cut:.10g}" for cut in values.quantile([0.25, 0.5, 0.75], "lower").round(2))
        )
        typed = st.text_input("Cut at", placeholder=f"For example {example}", key=f"{key}:cuts")
        on_cut = st.selectbox(
            "A value on a cut goes to", list(sides), format_func=sides.__getitem__, key=f"{key}:on"
        )
    # A comma parts two cuts only before a space or among several, since 1,5 is one and a half.
    texts = re.split(r"[;\s]+|,(?=\s)" + ("|," if re.search(r"[.,]\d+,\d|,\d+\.", typed) else ""), typed)
    cuts = sorted({typed_number(text, False) for text in texts if text})
    return {"cuts": cuts, "on_cut": on_cut} if cuts else None


def _groups(values: pd.Series, key: str) -> dict[str, Any] | None:
    left, groups = list(as_categories(values).cat.categories), {}  # type: ignore[var-annotated]
    if len(left) > _MOST_VALUES:
        raise InputError(f"This column has {len(left):,} different values, too many to regroup by hand.")
    for at in range(1, _MOST_GROUPS + 1):
        with st.container(horizontal=True, wrap=False):
            members = st.multiselect(f"Group {at}", left, placeholder="Values to merge", key=f"{key}:{at}")
            usual = " or ".join(members)[:60]
            name = st.text_input(
                f"Name of group {at}",
                placeholder=usual,
                max_chars=60,
                key=f"{key}:{at}:name",
                width=220,
            )
        if members:
            groups.setdefault(name.strip() or usual, []).extend(members)
        if not members or not (left := [value for value in left if value not in members]):
            break
    return {"groups": groups} if groups else None


def _preview(values: pd.Series) -> str:
    if values.dtype.kind == "f":
        low, middle, high = (number(each) for each in values.quantile([0, 0.5, 1]))
        return f"Median {middle}, from {low} to {high}." if values.count() else ""
    counts = values.value_counts(sort=False)[:_MOST_GROUPS]
    return "; ".join(f"{level}: {count:,}" for level, count in counts.items()) + "."
