"""What is predicted: classes, or an event by a horizon with early censoring weighted."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.arrays import Codes, Floats, Mask
from engine.cohort.assembly.linking import Assembly, elapsed, require_column
from engine.cohort.metadata import CohortMetadata
from engine.cohort.outcomes.follow_up import outlasts, status_questions, unit_questions
from engine.cohort.outcomes.observed import CENSORED, EVENT, HasOutcomes, Outcomes, outcomes_by
from engine.cohort.questions import Question
from engine.errors import InputError
from engine.recipe import Outcome
from engine.recipe.cohort import DAYS_IN
from engine.tables import as_categories, level_key
from engine.tables.lookup import find
from engine.tables.picking import is_among
from engine.text import amount, counted, listed, name_rows, words

MAX_CLASSES = 12

_YES = {"1": "0", "yes": "no", "y": "n", "true": "false", "t": "f"}
_SAYS_NOTHING = re.compile(r"((vital|patient|final) )?(result|outcome|status|event|class|label|target|y)")
_CODED_ANSWER = re.compile(r"\d+[\W_]*(yes|no)")
_AS_NOUN = {
    **dict.fromkeys(("died", "dead", "death", "deceased"), "death"),
    **dict.fromkeys(("survived", "alive", "lived"), "survival"),
}
# Under such a name, "yes" may well be the good outcome.
_YES_MAY_BE_GOOD = re.compile(
    r"\b(alive|living|surviv(e[sd]?|ors?|al(?! status))|cnsr|cens|censor\w*|functioning)\b"
)


@dataclass(frozen=True)
class OutcomeCoding(HasOutcomes):
    """The outcome column, coded. A row with no outcome has class -1; of two classes the event is always 1.

    The weights are only 0 or 1 until the eligible rows are taken and reweighted.
    """

    outcomes: Outcomes
    classes: tuple[str, ...]
    event: int
    event_value: str
    event_label: str
    questions: tuple[Question, ...] = ()


def classes_of(assembly: Assembly, outcome: Outcome) -> pd.Categorical:
    return _grouped(require_column(outcome.column, assembly, "the outcome"), outcome)


def _grouped(column: pd.Series, outcome: Outcome) -> pd.Categorical:
    """The outcome column's values, merged into the recipe's groups if it has any."""
    if not outcome.groups:
        return as_categories(column).array
    members = np.array([is_among(column, values) for values in outcome.groups.values()])
    if (members.sum(axis=0) > 1).any():
        raise InputError(f'A value of "{outcome.column}" is in two groups. Put each value in one.')
    codes = np.where(members.any(axis=0), members.argmax(axis=0), -1)
    return pd.Categorical.from_codes(codes, list(outcome.groups))


def causes_of(column: pd.Series, outcome: Outcome, event: str) -> Codes:
    """Why each row's follow-up ended: CENSORED, EVENT, or the number of a competing event."""
    status = pd.Series(_grouped(column, outcome))
    meanings = [(event, *outcome.same_as_event), *((name,) for name in outcome.competing)]
    return np.select(
        [is_among(status, each) for each in meanings], EVENT + np.arange(len(meanings)), CENSORED
    )


def cause_names(outcome: Outcome, metadata: CohortMetadata) -> list[str]:
    """The event and each competing event, in words. A bare code is given with its column."""

    def named(value: str) -> str:
        return (
            f"{outcome.column} = {value}"
            if len(value) < 4 or not words(value).strip("0123456789 ")
            else value
        )

    names = [outcome.label or named(metadata.event_value), *map(named, outcome.competing)]
    return [name[0].upper() + name[1:] if name.islower() and "=" not in name else name for name in names]


def code_outcomes(assembly: Assembly, outcome: Outcome, eligible: Mask) -> OutcomeCoding:
    """Only the classes found among `eligible` rows count as classes."""
    column = require_column(outcome.column, assembly, "the outcome")
    values = _grouped(column, outcome)
    classes = list(values[eligible].remove_unused_categories().categories)
    # A status may be the same for everyone: the time then tells them apart.
    if len(classes) < (1 if outcome.time else 2):
        held = f'only one value, "{classes[0]}"' if classes else "no values"
        raise InputError(
            f'The outcome "{outcome.column}" has {held}. A model needs two or more different values.'
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f'The outcome "{outcome.column}" has {len(classes):,} different values, and at most {MAX_CLASSES} '
            "classes can be predicted. Choose another column, or group its values."
        )
    event = _event_among(classes, outcome)
    title = assembly.columns[str(column.name)].label
    label = outcome.label or _event_in_words(title, event, bool(outcome.groups))
    if outcome.time:
        return _by_horizon(assembly, outcome, pd.Series(values), eligible, event, label)
    if len(classes) == 2:
        classes.sort(key=lambda name: name == event)
    codes = values.set_categories(classes).codes.astype(np.intp)
    return OutcomeCoding(
        Outcomes(codes, np.ones(len(codes))), tuple(classes), classes.index(event), event, label
    )


def _event_in_words(title: str, event: str, grouped: bool) -> str:
    """What follows "risk of". A code or a "No" keeps its column, since only the user knows what it means."""
    key = level_key(event)
    if key in ("yes", "y", "true"):
        return f"{title} = {event}" if _SAYS_NOTHING.fullmatch(words(title)) else title
    if key in (*_YES, *_YES.values()) or not (grouped or any(map(str.isalpha, event))):
        return f"{title} = {event}"
    if grouped:
        return event
    if _CODED_ANSWER.fullmatch(key):
        return f"{title} = {event}"
    if _SAYS_NOTHING.fullmatch(words(title)):
        return _AS_NOUN.get(key, f'"{event}"')
    return f'"{event}" ({title})'


def unrecorded(assembly: Assembly, outcome: Outcome, outcomes: Outcomes, eligible: Mask) -> list[str]:
    """Warnings for rows that have a value in the outcome's column and are left out all the same."""
    values = as_categories(column := require_column(outcome.column, assembly, "the outcome"))
    lost = eligible & (outcomes.y < 0) & values.notna().to_numpy()
    ungrouped = lost & _grouped(column, outcome).isna()
    untimed, warnings = lost & ~ungrouped, []
    if ungrouped.any():
        warnings.append(
            f'Left out {counted(ungrouped.sum(), "row")} whose "{outcome.column}" is in no group: '
            f"{listed(list(values[ungrouped].unique()))}."
        )
    if outcomes.cause is not None and untimed.any():
        happened = outcomes.cause == EVENT
        if happened[eligible & (outcomes.y >= 0)].all() and not happened[untimed].all():
            raise InputError(
                f'"{outcome.time}" is blank for everyone without the event. Choose a column that gives the '
                "time of the event or else of the last contact."
            )
        warnings.append(
            f"Left out {counted(untimed.sum(), 'row')} with no follow-up time, of which "
            f"{happened[untimed].sum():,} had the event. This can bias the risk."
        )
    return warnings


def _event_among(classes: list[str], outcome: Outcome) -> str:
    by_key = {level_key(name): name for name in classes}
    if outcome.event is None:
        for yes, no in _YES.items():
            if set(by_key) == {yes, no} and not _YES_MAY_BE_GOOD.search(words(outcome.column)):
                return by_key[yes]
        raise InputError(
            f'Say which value of "{outcome.column}" is the event: {listed(classes, MAX_CLASSES)}.'
        )
    if level_key(outcome.event) not in by_key:
        raise InputError(
            f'"{outcome.column}" has no value "{outcome.event}". Its values are {listed(classes, MAX_CLASSES)}.'
        )
    return by_key[level_key(outcome.event)]


def _by_horizon(
    assembly: Assembly,
    outcome: Outcome,
    status: pd.Series,
    eligible: Mask,
    event: str,
    label: str,
) -> OutcomeCoding:
    time, horizon = _follow_up(assembly, outcome), outcome.horizon_time or 0
    cause = causes_of(require_column(outcome.column, assembly, "the outcome"), outcome, event)
    happened = cause == EVENT
    if outcome.event is None and outlasts(time[eligible], happened[eligible]):
        raise InputError(
            f'Say which value of "{outcome.column}" is the event. "{event}" is commonest among those followed '
            "longest, so it may mean censored."
        )
    column = assembly.columns[find(outcome.time or "", assembly.columns, "the follow-up time")]
    questions = (*status_questions(outcome, status[eligible], event), *unit_questions(outcome, column, time))
    outcomes = outcomes_by(time, cause, horizon)
    outcomes.y[status.isna() | np.isnan(time)] = -1
    label = f"{label} within {amount(outcome.horizon or 0, outcome.horizon_unit or outcome.unit)}"
    return OutcomeCoding(outcomes, ("No event", "Event"), 1, event, label, questions)


def _follow_up(assembly: Assembly, outcome: Outcome) -> Floats:
    column = require_column(outcome.time or "", assembly, "the follow-up time")
    time = column.to_numpy()
    if column.dtype.kind == "M" and assembly.time_zero:
        zero = require_column(assembly.time_zero, assembly, "time zero")
        if zero.dtype.kind == "M":
            time = elapsed(zero, column, "days") / DAYS_IN[outcome.unit]
    if time.dtype.kind != "f":
        raise InputError(f'The follow-up time "{column.name}" must hold numbers, or dates after a time zero.')
    if (time < 0).any():
        raise InputError(
            f'The follow-up time "{column.name}" is negative in {name_rows(column.index[time < 0].tolist())}. '
            "Mark that value as missing, or correct the file."
        )
    return time
