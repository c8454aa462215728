"""The leak guard: which columns may be used to predict, and why each of the others may not."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from engine.arrays import Codes, Floats, Mask
from engine.cohort.assembly.linking import Assembly
from engine.cohort.leakage import timing
from engine.cohort.leakage.by_name import is_unos_file, names_follow_up, suspect_by_name
from engine.cohort.leakage.by_value import suspect_by_censoring, suspect_by_values, tabulate
from engine.cohort.metadata import Exclusion, as_matrix
from engine.cohort.outcomes.follow_up import follow_up_question
from engine.cohort.questions import Question, adding
from engine.recipe import CohortRecipe, Outcome
from engine.tables import Column
from engine.tables.lookup import find

# With fewer censored among the event-free, whatever predicts censoring cannot pass for a risk factor.
_CENSORED_SHARE = 0.1
_NOT_MODELLED = {
    "identifier": "It is an identifier.",
    "date": "It is a date.",
    "text": "It is free text.",
}


@dataclass(frozen=True)
class Observed:
    """The cohort's rows as the guard sees them. `known` marks those whose outcome is known."""

    frame: pd.DataFrame
    y: Codes
    event: int
    known: Mask
    patients: Codes
    time: Floats | None

    def one_row_each(self) -> Observed:
        """A random row of each patient and outcome, so that evidence is counted in patients."""
        order = np.random.default_rng(0).permutation(len(self.y))
        kinds = (self.patients * (self.y.max() + 1) + self.y) * 2 + self.known
        rows = np.sort(order[np.unique(kinds[order], return_index=True)[1]])
        if len(rows) == len(order):
            return self
        time = None if self.time is None else self.time[rows]
        return Observed(
            self.frame.iloc[rows], self.y[rows], self.event, self.known[rows], self.patients[rows], time
        )


@dataclass(frozen=True)
class Screening:
    """The columns left out, those that the user kept against the guard's advice, and the open questions."""

    excluded: list[Exclusion]
    overridden: list[Exclusion]
    questions: list[Question]


def screen(
    assembly: Assembly, recipe: CohortRecipe, outcome: Outcome, observed: Observed, roles: dict[str, str]
) -> Screening:
    """`roles` gives the reason for each column that has another job. The outcome is in no list."""
    columns, sample = assembly.columns, observed.one_row_each()
    chosen = {find(name, columns, "a column to leave out") for name in recipe.exclude}
    known = {find(name, columns, "a column known at prediction") for name in recipe.known}
    for named_columns in (chosen, known):
        named_columns |= {name for name, column in columns.items() if column.part_of in named_columns}
    target = find(outcome.column, columns, "the outcome")
    unusable = {
        name: reason for name, column in columns.items() if (reason := _NOT_MODELLED.get(column.type))
    }
    unusable |= {
        column.part_of: "Its systolic and diastolic values are used instead."
        for column in columns.values()
        if column.part_of
    }
    unusable |= roles
    usable = [name for name in columns if name != target and name not in unusable]
    unos = is_unos_file(list(columns))
    named = {name: doubt for name in usable if (doubt := _by_name(columns[name], unos))}
    timed, follow_up = _by_timing(sample, usable, named, known)

    result, suspect = Screening([], [], []), {target, *(name for name in roles if "follow-up" in roles[name])}
    parts = {part for each in assembly.parts.values() for part in each}
    for name in (name for name in columns if name != target):
        if name in chosen:
            # Answering that a part is known only later must not clear what is computed from it.
            inherited = assembly.doubts.get(name) or _from_parts(name, assembly, suspect)
            own = (
                [named.get(name), timed.get(name), *_by_values(name, sample)]
                if name in usable and name in parts
                else []
            )
            if name not in known and (inherited or any(own)):
                suspect.add(name)
            result.excluded.append(Exclusion(column=name, reason="You left it out.", kind="chosen"))
            continue
        if name in unusable:
            result.excluded.append(Exclusion(column=name, reason=unusable[name]))
            continue
        suspicions = [named.get(name), timed.get(name), *_by_values(name, sample), assembly.doubts.get(name)]
        suspicions.append(_from_parts(name, assembly, suspect))
        doubt = min(filter(None, suspicions), key=lambda found: found.kind, default=None)
        # To name a score as the one in use is to say that it is known in time.
        vouched = name in known or (name == recipe.clinical_score and doubt and doubt.kind == "question")
        reason = _uninformative(observed.frame[name][observed.known], columns[name].problem)
        if reason and (vouched or not doubt or doubt.kind == "question"):
            result.excluded.append(Exclusion(column=name, reason=reason))
        elif doubt and vouched:
            result.overridden.append(doubt)
        elif doubt:
            result.excluded.append(doubt)
            suspect.add(name)
            if name == follow_up:
                result.questions.insert(0, follow_up_question(columns[name], observed.frame[name]))
            elif doubt.kind == "question":
                result.questions.append(timing_question(doubt))
    return result


def timing_question(doubt: Exclusion) -> Question:
    return Question(
        topic="timing",
        columns=[doubt.column],
        text=f'Is "{doubt.column}" known when the prediction is made? {doubt.reason}',
        meanwhile="Until then it is left out.",
        answers={
            "Known in time": [adding("known", item=doubt.column)],
            "Known only later": [adding("exclude", item=doubt.column)],
        },
        option="Name it with --known or --exclude.",
    )


def _by_name(column: Column, unos: bool) -> Exclusion | None:
    doubts = (suspect_by_name(name, unos) for name in dict.fromkeys([column.name, column.label]))
    doubt = min(filter(None, doubts), key=lambda found: found.kind, default=None)
    return doubt and doubt.changed(column=column.name)


def _by_values(name: str, sample: Observed) -> list[Exclusion | None]:
    everyone = as_matrix(sample.frame[name].to_frame())[:, 0]
    values, y = everyone[sample.known], sample.y[sample.known]
    doubts = [suspect_by_values(name, tabulate(values, y), ~np.isnan(values), y == sample.event)]
    no_event = sample.y != sample.event
    if (censored := ~sample.known[no_event]).mean() >= _CENSORED_SHARE:
        doubts.append(suspect_by_censoring(name, tabulate(everyone[no_event], censored.astype(np.intp))))
    return doubts


def _by_timing(
    sample: Observed, usable: list[str], named: dict[str, Exclusion], known: set[str]
) -> tuple[dict[str, Exclusion], str | None]:
    """Doubts from how columns relate to follow-up, and the follow-up column to propose if none is named."""
    frame, event = sample.frame, sample.y == sample.event
    spans, reasons, proposed = timing.durations(frame[usable]), {}, None
    clocks = {} if sample.time is None else {"the follow-up time": sample.time}
    if sample.time is None:
        reasons = timing.like_follow_up(spans, event)
        likely = [*(name for name in spans if name in named and names_follow_up(name)), *reasons]
        clocks = {f'"{name}"': spans[name] for name in likely if name not in known}
        # Where everyone without the event outlasted every event, the outcome is already at a set time.
        uneven = (name for name in likely if _uneven(spans[name], event) and not timing.is_stay(name))
        proposed = next(uneven, None)
    happenings = {name: frame[name].notna().to_numpy() for name in timing.later_dates(frame)}
    for title, clock in clocks.items():
        for name, values in spans.items():
            if values is not clock and timing.within(values, clock):
                reasons[name] = (
                    f"It never exceeds {title}, so it may be the time of something during follow-up."
                )
                happenings[name] = values < clock if np.mean(values == clock) > 0.1 else ~np.isnan(values)
            elif values is not clock and timing.restates(values, clock):
                reasons.setdefault(
                    name, f"It is closely correlated with {title}, so it may measure follow-up too."
                )
    for later in (name for name in happenings if name not in known):
        for name in timing.recorded_with(frame[usable], happenings[later], {later}):
            reasons.setdefault(
                name, f'It is recorded together with "{later}", which seems to happen during follow-up.'
            )
    doubts = {
        name: Exclusion(column=name, reason=reason, kind="question") for name, reason in reasons.items()
    }
    return doubts, proposed


def _uneven(time: Floats, event: Mask) -> bool:
    last_event = np.nanmax(time[event], initial=0)
    return bool(np.mean(time[~event] < last_event) > 0.05)


def _uninformative(values: pd.Series, problem: str | None) -> str | None:
    filled = as_matrix(values.dropna().to_frame())
    if problem or (len(filled) and filled.min() < filled.max()):
        return None
    return "It has only one value." if len(filled) else "It is empty."


def _from_parts(name: str, assembly: Assembly, suspect: set[str]) -> Exclusion | None:
    """A computed column is as suspect as its parts."""
    for part in assembly.parts.get(name, ()):
        if part in suspect:
            return Exclusion(column=name, reason=f'It is computed from "{part}".', kind="question")
    return None
