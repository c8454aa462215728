"""Survival by any group, and crude and adjusted ratios."""

from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.errors import InputError
from engine.exhibit import Exhibit
from engine.recipe import IncidenceView, Outcome, RatiosView
from engine.report import incidence_exhibits, ratio_exhibits
from engine.review import explanatory_columns, regressor
from pages.review_panels.outcome_choice import chosen_outcome, unless_the_studys
from pages.review_panels.view import View, show_view
from pages.widgets.text import literal


@st.cache_resource(max_entries=16, show_spinner="Calculating")
def _exhibits(key: str, choices: str, _view: View, _spec: IncidenceView | RatiosView) -> list[Exhibit]:
    if isinstance(_spec, IncidenceView):
        return incidence_exhibits(_view.data, _spec)
    return ratio_exhibits(_view.data, _spec)


def _show(view: View, spec: IncidenceView | RatiosView) -> None:
    if spec.outcome is None and view.data.coding:
        for question in view.data.coding.questions:
            st.caption(literal(f"Not yet answered under Data: {question.text} {question.meanwhile}"))
    show_view(view, spec, _exhibits(view.key, spec.model_dump_json(), view, spec))


def _controls() -> tuple[DeltaGenerator, DeltaGenerator]:
    """A row for the main choices, and at its end a menu for the rest."""
    row = st.container(horizontal=True, vertical_alignment="bottom", wrap=False)
    return row.container(horizontal=True, vertical_alignment="bottom"), row.popover("Options")


def show_incidence(view: View) -> None:
    boxes, options = _controls()
    with boxes:
        outcome = chosen_outcome(view, True, options)
        by = st.selectbox(
            "Groups",
            ["", *explanatory_columns(view.data, outcome)],
            format_func=lambda name: view.data.label(name) if name else "None",
            width=160,
            **view.kept("curve-groups"),
        )
        with options:
            until = _until(view, outcome)
            typed = st.multiselect(
                f"Give estimates at ({outcome.unit})",
                [],
                placeholder="Type a time, then Enter",
                accept_new_options=True,
                max_selections=6,
                **view.kept(f"times:{outcome.time}"),
            )
    try:
        spec = IncidenceView(times=sorted({float(time) for time in typed}))
    except ValueError:
        raise InputError(
            "Under Options, write each time as a plain number of 0 or more, such as 365 or 0.5."
        ) from None
    _show(view, spec.changed(outcome=unless_the_studys(view, outcome), by=by or None, until=until))


def show_ratios(view: View) -> None:
    data = view.data
    boxes, options = _controls()
    with boxes:
        outcome = chosen_outcome(view, False, options)
    names = st.multiselect(
        "Variables",
        [name for name in explanatory_columns(data, outcome) if data.kind(name) != "date"],
        format_func=data.label,
        placeholder="Choose the variables",
        label_visibility="collapsed",
        wrap=True,
        **view.kept("ratio-variables"),
    )
    with options:
        choices = _references_and_amounts(view, names)
        until = _until(view, outcome) if outcome.time else None
    if not names:
        raise InputError("Each variable that you choose gets a crude ratio, and one adjusted for the others.")
    _show(view, RatiosView(outcome=unless_the_studys(view, outcome), variables=names, until=until, **choices))


def _until(view: View, outcome: Outcome) -> float | None:
    return (
        st.number_input(
            f"Stop follow-up at ({outcome.unit})",
            min_value=0.0,
            value=None,
            step=1.0,
            format="%g",
            placeholder="No limit",
            **view.kept(f"until:{outcome.time}"),
        )
        or None
    )


def _references_and_amounts(view: View, names: list[str]) -> dict[str, Any]:
    """Only what the user sets: an empty box leaves the choice to the engine."""
    references, per = {}, {}
    for name in names:
        variable = regressor(view.data, name)
        label = literal(variable.label)
        if variable.kind == "number" and not variable.two_valued:
            per[name] = st.number_input(
                f"{label}: ratio per",
                min_value=0.0,
                value=None,
                step=1.0,
                format="%g",
                placeholder="Automatic",
                **view.kept(f"per:{name}"),
            )
            continue
        levels = [variable.spell(value) for value in view.data.tally(name).values]
        references[name] = st.selectbox(
            f"{label}: reference", levels, None, placeholder="Automatic", **view.kept(f"reference:{name}")
        )
    return {
        "references": {name: level for name, level in references.items() if level},
        "per": {name: amount for name, amount in per.items() if amount},
    }
