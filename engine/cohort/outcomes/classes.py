"""What is predicted: classes, or an event by a horizon with early censoring weighted."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.cohort.assembly.linking import Assembly, elapsed, require_column
from engine.cohort.outcomes.follow_up import outlasts, status_questions, unit_questions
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
# Under such a name, "yes" may well be the good outcome.
_YES_MAY_BE_GOOD = re.compile(
    r"\b(alive|living|surviv(e[sd]?|ors?|al(?! status))|cnsr|cens|censor\w*|functioning)\b"
)


@dataclass(frozen=True)
class Outcomes:
    """Each row's class code, or -1 for none. With two classes the event is always code 1.

    For a time-to-event outcome, `censored` marks rows that were lost to follow-up before the horizon.
    """

    codes: NDArray[np.intp]
    classes: tuple[str, ...]
    event: int
    event_value: str
    event_label: str
    censored: NDArray[np.bool_]
    time: NDArray[np.float64] | None = None
    status: NDArray[np.bool_] | None = None
    questions: tuple[Question, ...] = ()

    def weights(self, rows: NDArray[np.bool_], horizon: float | None) -> NDArray[np.float64]:
        if self.time is None or horizon is None:
            return np.ones(np.count_nonzero(rows))
        return censoring_weights(np.minimum(self.time[rows], horizon), self.censored[rows])


def censoring_weights(time: NDArray[np.float64], censored: NDArray[np.bool_]) -> NDArray[np.float64]:
    """1 / the Kaplan-Meier chance of being still followed just before each row's time; 0 if censored.

    An event comes before a censoring at the same time, so that the weighted risk is Kaplan-Meier's.
    """
    _, at = np.unique(time, return_inverse=True)
    lost, later = np.bincount(at, censored), len(time) - np.bincount(at).cumsum()
    followed = np.cumprod(np.r_[1.0, later[:-1] / (later + lost)[:-1]])
    return np.where(censored, 0.0, 1 / followed[at])


def weights_within(time: NDArray[np.float64], censored: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Censoring weights for a part of a cohort. All are 0 if nobody in it was followed to the horizon."""
    return np.zeros(len(time)) if censored[time == time.max()].any() else censoring_weights(time, censored)


def classes_of(assembly: Assembly, outcome: Outcome) -> pd.Categorical:
    """The outcome column's values, merged into the recipe's groups if it has any."""
    column = require_column(outcome.column, assembly, "the outcome")
    if not outcome.groups:
        return as_categories(column).array
    members = np.array([is_among(column, values) for values in outcome.groups.values()])
    if (members.sum(axis=0) > 1).any():
        raise InputError(f'A value of "{outcome.column}" is in two groups. Put each value in one.')
    codes = np.where(members.any(axis=0), members.argmax(axis=0), -1)
    return pd.Categorical.from_codes(codes, list(outcome.groups))


def outcomes_of(assembly: Assembly, outcome: Outcome, eligible: NDArray[np.bool_]) -> Outcomes:
    """Only the classes found among `eligible` rows count as classes."""
    values = classes_of(assembly, outcome)
    classes = list(values[eligible].remove_unused_categories().categories)
    # A status may be the same for everyone: the time then tells them apart.
    if len(classes) < (1 if outcome.time else 2):
        held = f'only one value, "{classes[0]}"' if classes else "no values"
        raise InputError(f'The outcome "{outcome.column}" has {held}. A model needs two or more classes.')
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f'The outcome "{outcome.column}" has {len(classes):,} different values, and at most {MAX_CLASSES} '
            "classes can be predicted. Choose another column, or group its values."
        )
    event = _event_among(classes, outcome)
    title = assembly.columns[require_column(outcome.column, assembly, "the outcome").name].label
    label = outcome.label or (
        event if outcome.groups and level_key(event) not in _YES else f"{title} = {event}"
    )
    if outcome.time:
        return _by_horizon(assembly, outcome, pd.Series(values), eligible, event, label)
    if len(classes) == 2:
        classes.sort(key=lambda name: name == event)
    codes = values.set_categories(classes).codes.astype(np.intp)
    return Outcomes(codes, tuple(classes), classes.index(event), event, label, np.zeros(len(codes), bool))


def unrecorded(
    assembly: Assembly, outcome: Outcome, outcomes: Outcomes, eligible: NDArray[np.bool_]
) -> list[str]:
    """Warnings for rows that have a value in the outcome's column and are left out all the same."""
    values = as_categories(require_column(outcome.column, assembly, "the outcome"))
    lost = eligible & (outcomes.codes < 0) & values.notna().to_numpy()
    ungrouped = lost & classes_of(assembly, outcome).isna()
    untimed, warnings = lost & ~ungrouped, []
    if ungrouped.any():
        warnings.append(
            f'Left out {counted(ungrouped.sum(), "row")} whose "{outcome.column}" is in no group: '
            f"{listed(list(values[ungrouped].unique()))}."
        )
    if outcomes.status is not None and untimed.any():
        if outcomes.status[eligible & (outcomes.codes >= 0)].all() and not outcomes.status[untimed].all():
            raise InputError(
                f'"{outcome.time}" is blank for everyone without the event. Choose a column that gives the '
                "time of the event or else of the last contact."
            )
        warnings.append(
            f"Left out {counted(untimed.sum(), 'row')} with no follow-up time, of which "
            f"{outcomes.status[untimed].sum():,} had the event. This can bias the risk."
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
    eligible: NDArray[np.bool_],
    event: str,
    label: str,
) -> Outcomes:
    time, horizon = _follow_up(assembly, outcome), outcome.horizon_time or 0
    happened, competed = (
        is_among(status, (event, *outcome.same_as_event)),
        is_among(status, outcome.competing),
    )
    if outcome.event is None and outlasts(time[eligible], happened[eligible]):
        raise InputError(
            f'Say which value of "{outcome.column}" is the event. "{event}" is commonest among those followed '
            "longest, so it may mean censored."
        )
    column = assembly.columns[find(outcome.time or "", assembly.columns, "the follow-up time")]
    questions = (*status_questions(outcome, status[eligible], event), *unit_questions(outcome, column, time))
    codes = np.where(status.isna() | np.isnan(time), -1, happened & (time <= horizon)).astype(np.intp)
    censored = ~happened & ~competed & (time < horizon)
    label = f"{label} within {amount(outcome.horizon or 0, outcome.horizon_unit or outcome.unit)}"
    return Outcomes(codes, ("No event", "Event"), 1, event, label, censored, time, happened, questions)


def _follow_up(assembly: Assembly, outcome: Outcome) -> NDArray[np.float64]:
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
