"""Choosing the outcome that curves or ratios describe. It starts as the study's, and changes nothing in it."""

import re

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from engine.cohort import MAX_CLASSES, stated_time_unit
from engine.errors import InputError
from engine.recipe import DAYS_IN, Outcome, TimeUnit
from engine.review import NO_HORIZON
from engine.tables import as_categories, find, level_key
from engine.text import words
from pages.review_panels.view import View

# Names only propose what the boxes start with, where the user sees it.
_STATUS = re.compile(r"(status|event|outcome|death|dead|died|fustat)\b")
_TIME = re.compile(r"(time|follow ?up|survival)\b")
_CENSORED = re.compile(r"\b(cens\w*|alive)\b")
_NONE_CENSORED = "None of them"
_WIDTH = 160


def chosen_outcome(view: View, timed: bool, options: DeltaGenerator) -> Outcome:
    """Draws its boxes here, and the censored statuses among the `options`. Refuses until they are filled in."""
    data = view.data
    own = view.recipe.outcome if data.coding else None
    own_column, own_time = (
        name and find(name, data.assembly.columns, "the outcome")
        for name in (own and own.column, own and own.time)
    )
    column = _column(view, "Outcome", data.variables, own_column or _proposed_status(data.variables))
    if column is None:
        raise InputError("Choose the column that says what happened to each patient.")
    if own is None or data.coding is None or column != own_column:
        own, own_time, first = None, None, None
    else:
        first = data.coding.event_value
    values = list(own.groups) if own and own.groups else _values(view, column)
    event = st.selectbox(
        "Event",
        values,
        values.index(first) if first in values else None,
        placeholder="Choose",
        width=_WIDTH - 20,
        **view.kept(f"event:{column}:{first}"),
    )
    kinds = ("number", "date") if view.recipe.time_zero else ("number",)
    times = [name for name in data.groupable if data.kind(name) in kinds and name != column]
    proposed = own_time or (_proposed_time(view, times) if timed or not own else None)
    hint = (
        "Time to the event or the last contact. It gives curves and hazard ratios; without it, odds ratios."
    )
    time = _column(view, "Follow-up time", ["", *times], proposed or "", hint)
    if event is None:
        raise InputError("Choose the event to count.")
    if own and time == own_time and (time or not timed):
        if event == first:
            return own
        if time and level_key(event) in map(level_key, own.competing):
            rest = [each for each in own.competing if level_key(each) != level_key(event)]
            return own.changed(
                event=event, competing=[*rest, first, *own.same_as_event], same_as_event=(), label=None
            )
    outcome = Outcome(column=column, event=event, groups=own.groups if own else {})
    if time is None:
        if timed:
            raise InputError("Choose the column that says how long each patient was followed.")
        return outcome
    unit = own.unit if own and time == own_time else _unit(view, time)
    others = [value for value in values if value != event]
    with options:
        censored = _censored(view, column, others)
    competing = [value for value in others if value not in censored]
    return outcome.changed(
        time=time, horizon=NO_HORIZON, unit=unit, horizon_unit=unit, censored=censored, competing=competing
    )


def unless_the_studys(view: View, outcome: Outcome) -> Outcome | None:
    """None for the study's own outcome, so that a pinned view follows changes to it."""
    return None if outcome == view.recipe.outcome else outcome


def _proposed_status(names: list[str]) -> str | None:
    return next((name for name in names if _STATUS.search(words(name))), None)


def _proposed_time(view: View, names: list[str]) -> str | None:
    """Of several times, such as to relapse and to death, the follow-up is the longest."""
    named = [name for name in names if _TIME.search(words(name))]
    frame = view.data.assembly.frame
    return max(
        named, key=lambda name: frame[name].sum() if frame[name].dtype.kind == "f" else 0, default=None
    )


def _column(
    view: View, label: str, names: list[str], first: str | None, hint: str | None = None
) -> str | None:
    """Survival and Ratios share the box, so that both describe the same outcome."""
    name = st.selectbox(
        label,
        names,
        names.index(first) if first in names else None,
        lambda name: view.data.label(name) if name else "None",
        help=hint,
        placeholder="Choose",
        width=_WIDTH,
        **view.kept(f"{label}:{first}"),
    )
    return name or None


def _values(view: View, column: str) -> list[str]:
    values, no_value = (
        view.data.assembly.frame[column][view.data.eligible],
        view.data.assembly.columns[column].proposed_missing,
    )
    if values.nunique() > MAX_CLASSES:
        raise InputError(
            f'"{column}" has over {MAX_CLASSES} different values. Choose another, or band it under New variable.'
        )
    return [
        value
        for value in as_categories(values).cat.remove_unused_categories().cat.categories
        if value not in no_value
    ]


def _unit(view: View, time: str) -> TimeUnit:
    if view.data.kind(time) == "date":
        return "days"
    units = list(DAYS_IN)
    stated = stated_time_unit(view.data.assembly.columns[time])
    return stated or st.selectbox("Unit", units, units.index("days"), width=105, **view.kept(f"unit:{time}"))


def _censored(view: View, column: str, others: list[str]) -> list[str]:
    """As in a study, a lone other status is censoring, and several must be told apart."""
    if len(others) < 2:
        return others
    chosen = st.multiselect(
        "Censored",
        [*others, _NONE_CENSORED],
        [value for value in others if _CENSORED.search(words(value))],
        help="Statuses that only mean that follow-up ended. The rest are competing events, which rule the event out.",
        placeholder="Choose",
        **view.kept(f"censored:{column}:{others}"),
    )
    if not chosen:
        raise InputError(
            "Under Options, say which statuses are censored: those that only mean that follow-up ended."
        )
    return [value for value in chosen if value in others]
