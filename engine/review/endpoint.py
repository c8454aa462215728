"""What happened to each patient, in the one form that curves and ratios need."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from engine.arrays import Codes, Floats, Mask
from engine.cohort.assembly.linking import require_column
from engine.cohort.build import coded_steps
from engine.cohort.metadata import Cohort
from engine.cohort.outcomes.classes import unrecorded
from engine.cohort.outcomes.observed import CENSORED, EVENT, Outcomes
from engine.cohort.questions import Question
from engine.errors import InputError
from engine.recipe import Outcome
from engine.recipe.cohort import TimeUnit
from engine.review.reviewed import Reviewed
from engine.text import counted

NO_HORIZON = 1e9
"""The horizon of an outcome that is only described, since an `Outcome` with a follow-up time must have one."""


@dataclass(frozen=True)
class Endpoint:
    """The outcome of some `rows`, which are positions in a table or cohort.

    Without a follow-up `time`, `cause` is 1 for the event and otherwise 0. `label` names the event, and
    `competing` the causes that rule it out. `notes` are sentences on who was left out.
    """

    rows: Codes
    patients: Codes
    cause: Codes
    time: Floats | None
    unit: TimeUnit
    label: str
    competing: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    questions: tuple[Question, ...] = ()

    @property
    def event(self) -> Mask:
        return self.cause == EVENT

    @property
    def follow_up(self) -> Floats:
        if self.time is None:
            raise ValueError("The outcome has no follow-up time.")
        return self.time

    def take(self, which: Mask | Codes) -> Endpoint:
        arrays = {name: value[which] for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **arrays)  # type: ignore[arg-type]

    def noting(self, note: str) -> Endpoint:
        return replace(self, notes=(*self.notes, note))

    def until(self, end: float | None) -> Endpoint:
        """With everyone still followed at `end` censored there."""
        if end is None or self.time is None:
            return self
        return replace(
            self, time=np.minimum(self.time, end), cause=np.where(self.time > end, CENSORED, self.cause)
        )

    @property
    def echoes(self) -> bool:
        """Whether a patient's rows only repeat one outcome, as the visits of one follow-up do."""
        told = pd.DataFrame({"patient": self.patients, "cause": self.cause, "time": self.time})
        return bool((told.duplicated() == told.patient.duplicated()).all())

    def first_rows(self) -> Endpoint:
        first = ~pd.Series(self.patients).duplicated().to_numpy()
        if first.all():
            return self
        left_out = counted(np.count_nonzero(~first), "row")
        return self.take(first).noting(f"Only each patient's first row is used, which leaves out {left_out}.")

    def without_echoes(self) -> Endpoint:
        return self.first_rows() if self.echoes else self


def endpoint_of(data: Reviewed, outcome: Outcome | None = None) -> Endpoint:
    """An outcome of the rows in view, coded by the same rules as a study's. By default it is the study's own."""
    recipe = data.recipe.changed(outcome=outcome) if outcome else data.recipe
    if (outcome := recipe.outcome) is None:
        raise InputError("Choose an outcome.")
    assembly, coding, steps = coded_steps(recipe, data.assembly)
    if not len(rows := np.flatnonzero(data.rows & steps[-1][1])):
        raise InputError("None of these rows has an outcome.")
    if assembly.time_zero and data.repeated:
        # So that a patient's first row is the earliest.
        rows = rows[
            np.argsort(
                require_column(assembly.time_zero, assembly, "time zero").to_numpy()[rows], kind="stable"
            )
        ]
    notes = unrecorded(assembly, outcome, coding.outcomes, data.rows)
    if blank := np.count_nonzero(data.rows & require_column(outcome.column, assembly, "the outcome").isna()):
        notes.append(f"Left out {counted(blank, 'row')} with no outcome.")
    if early := np.count_nonzero(data.rows & (coding.y >= 0)) - len(rows):
        notes.append(f"Left out {counted(early, 'row')} whose follow-up ended within the lab window.")
    found = assembly.findings.questions if assembly.findings else []
    questions = (*coding.questions, *(each for each in found if each not in data.questions))
    whole = _endpoint(coding.outcomes, data.patients, coding.event, coding.event_label, outcome)
    return replace(whole.take(rows), notes=tuple(notes), questions=questions)


def cohort_endpoint(cohort: Cohort, outcome: Outcome) -> Endpoint:
    """A study's own outcome over the whole follow-up, for every row of its cohort."""
    return _endpoint(
        cohort.outcomes, cohort.groups, cohort.metadata.event, cohort.metadata.event_label, outcome
    )


def _endpoint(outcomes: Outcomes, patients: Codes, event: int, label: str, outcome: Outcome) -> Endpoint:
    cause = (outcomes.y == event).astype(np.intp) if outcomes.cause is None else outcomes.cause
    label = label.rpartition(" within ")[0] if outcome.time else label
    return Endpoint(
        np.arange(len(cause)), patients, cause, outcomes.time, outcome.unit, label, outcome.competing
    )
