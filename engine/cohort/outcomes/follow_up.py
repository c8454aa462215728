"""What a follow-up time and its statuses mean, and the questions to ask where that is not said."""

import re

import numpy as np
import pandas as pd

from engine.arrays import Floats, Mask
from engine.cohort.assembly.linking import Assembly
from engine.cohort.questions import Question, UnansweredError, adding, setting
from engine.errors import InputError
from engine.recipe import Outcome, Recipe
from engine.recipe.cohort import DAYS_IN, TimeUnit, converted
from engine.tables import Column, level_key
from engine.tables.lookup import find
from engine.text import counted, listed, number, words

_UNIT_WORDS: dict[TimeUnit, str] = {
    "hours": r"hours?|hrs?|horas|heures|stunden",
    "days": r"days?|d[ií]as|jours|tage|giorni",
    "months": r"months?|mos|meses|mesi|mois|monate",
    "years": r"years?|yrs?|a[nñ]os|anni|ann[ée]es|jahre",
}
_LONGEST_LIFE = 125
# A longer follow-up is in days; a shorter one could be in any unit.
_SURELY_DAYS = 400
_ROUND_HORIZONS = (1, 2, 3, 5, 7, 10, 12, 14, 24, 30, 36, 60, 90, 120, 180, 365, 730, 1095, 1826, 3652)


def stated_time_unit(column: Column) -> TimeUnit | None:
    """The unit of time that a column's header gives. "30-day" and "1 year" name a horizon, and are no unit."""
    for text in (column.unit or "", column.name, column.label):
        spelt = words(text)
        units = [unit for unit, names in _UNIT_WORDS.items() if re.search(rf"(?<!\d )\b({names})\b", spelt)]
        if len(units) == 1:
            return units[0]
    return None


def with_stated_unit(recipe: Recipe, assembly: Assembly) -> Recipe:
    """The recipe with the follow-up's unit taken from its header, unless the user has given both units."""
    outcome = recipe.outcome
    if outcome is None or outcome.time is None or outcome.horizon_unit:
        return recipe
    column = assembly.columns[find(outcome.time, assembly.columns, "the follow-up time")]
    if column.type != "number" or (stated := stated_time_unit(column)) in (None, outcome.unit):
        return recipe
    horizon_unit = stated if outcome.unit == "days" else outcome.unit
    return recipe.changed(outcome=outcome.changed(unit=stated, horizon_unit=horizon_unit))


def timed_by(column: Column, time: pd.Series | None) -> dict[str, object]:
    """The outcome's settings for a newly chosen follow-up column, with a round horizon that half reach."""
    unit = stated_time_unit(column) if column.type == "number" else "days"
    horizon = 365 if time is None else max((h for h in _ROUND_HORIZONS if h <= time.median()), default=1)
    settings = {"time": column.name, "horizon": horizon, "unit": unit or "days", "horizon_unit": unit}
    if unit == "days" and horizon > 365:
        return settings | {"horizon": round(converted(horizon, unit, "years")), "horizon_unit": "years"}
    return settings


def follow_up_question(column: Column, time: pd.Series) -> Question:
    return Question(
        topic="follow-up",
        columns=[column.name],
        text=f'Is "{column.name}" the follow-up time?',
        meanwhile="Until then censoring is ignored: a patient followed only briefly counts as event-free.",
        answers={
            "Yes": [setting("outcome", field, to=value) for field, value in timed_by(column, time).items()],
            "No, leave it out": [adding("exclude", item=column.name)],
            "No, use it": [adding("known", item=column.name)],
        },
        option="Name it with --time and --horizon, or with --exclude or --known.",
    )


def unit_questions(outcome: Outcome, column: Column, time: Floats) -> list[Question]:
    """Asks for the unit of a follow-up in numbers, and stops if the one assumed cannot be right."""
    stated, longest = stated_time_unit(column), np.nanmax(time, initial=0)
    if column.type != "number":
        return []
    too_long = converted(longest, outcome.unit, "years") > _LONGEST_LIFE
    contradicted = outcome.horizon_unit is None and stated not in (None, outcome.unit)
    unsure = outcome.horizon_unit is None and not stated and outcome.unit == "days" and longest < _SURELY_DAYS
    if not (too_long or contradicted or unsure):
        return []
    horizon_unit = outcome.horizon_unit or (None if outcome.unit == "days" else outcome.unit)
    question = Question(
        topic="unit",
        columns=[column.name],
        text=f'What unit is "{column.name}" in? Its largest value is {number(longest)}.',
        meanwhile="Until then it and the horizon are taken to be in days.",
        answers={
            unit.capitalize(): [
                setting("outcome", "unit", to=unit),
                setting("outcome", "horizon_unit", to=horizon_unit or unit),
            ]
            for unit in DAYS_IN
        },
        option="Give --unit for the follow-up, and --horizon-unit for the horizon.",
    )
    if too_long or contradicted:
        summary = f'"{column.name}" does not seem to be in {outcome.unit}. Say what unit it is in.'
        raise UnansweredError(summary, [question.changed(meanwhile="")])
    return [question]


def status_questions(outcome: Outcome, status: pd.Series, event: str) -> list[Question]:
    """Asks what each unnamed status means. A single one is taken as censoring, and more stop the study."""
    counts = status.value_counts(sort=False)
    meanings = [event, *outcome.same_as_event, *outcome.competing, *outcome.censored]
    named = [level_key(value) for value in meanings]
    if twice := [value for value, key in zip(meanings, named, strict=True) if named.count(key) > 1]:
        raise InputError(
            f'"{twice[-1]}" can be only one of the event, a competing event or censored. Choose one.'
        )
    for value in (*outcome.same_as_event, *outcome.competing):
        if level_key(value) not in map(level_key, counts.index):
            others = listed([name for name in counts.index if name != event])
            role = "a competing event" if value in outcome.competing else "the event"
            raise InputError(f'"{value}" cannot be {role}. Other values of "{outcome.column}": {others}.')
    unnamed = [value for value, count in counts.items() if count and level_key(value) not in named]
    questions = [
        Question(
            topic="status",
            columns=[outcome.column],
            text=f'What does "{value}" mean in "{outcome.column}"? It is in {counted(counts[value], "row")}.',
            meanwhile="Until then it counts as censored." if len(unnamed) == 1 else "",
            answers={
                "Censored": [adding("outcome", "censored", item=value)],
                "Competing event": [adding("outcome", "competing", item=value)],
                "Same as the event": [adding("outcome", "same_as_event", item=value)],
            },
            option="Name each with --censored, --competing or --same-as-event.",
        )
        for value in unnamed
    ]
    if len(unnamed) > 1:
        summary = (
            f'Say what these values of "{outcome.column}" mean: {listed(unnamed, 12)}. Each is the event, a '
            "competing event or censoring, and the risk depends on which."
        )
        raise UnansweredError(summary, questions)
    return questions if outcome.censored else []


def outlasts(time: Floats, marked: Mask) -> bool:
    """Whether the marked rows crowd among the longest followed, as the censored do and events do not."""
    longest = time >= np.nanquantile(time, 0.8)
    share = marked[~np.isnan(time)].mean()
    return bool(marked[longest].mean() - share > 2.5 * np.sqrt(share * (1 - share) / longest.sum()))
