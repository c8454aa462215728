"""The part of a recipe that says who is in the cohort and what is predicted."""

from graphlib import CycleError, TopologicalSorter
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from engine.errors import InputError
from engine.recipe.base import Spec
from engine.recipe.edits import Correction, NewVariable, TimeUnit as TimeUnit
from engine.recipe.sources import Filter, Source

Summary = Literal["last", "mean", "minimum", "maximum", "trend", "day"]

DAYS_IN: dict[TimeUnit, float] = {"hours": 1 / 24, "days": 1.0, "months": 365.25 / 12, "years": 365.25}


def converted(time: float, given: TimeUnit, wanted: TimeUnit) -> float:
    """A length of time in another unit, rounded so that 24 hours is exactly one day."""
    return time if given == wanted else round(time * DAYS_IN[given] / DAYS_IN[wanted], 9)


def _functional_status(assistance: int, lowest: int, highest: int) -> tuple[str, ...]:
    """The registry mixes levels of assistance with Karnofsky (2000 +) and Lansky (4000 +) percentages."""
    percentages = range(lowest, highest + 1, 10)
    return (str(assistance), *(str(scale + percent) for scale in (2000, 4000) for percent in percentages))


UNOS_FUNCTIONAL_STATUS = {
    "Independent": _functional_status(1, 80, 100),
    "Some assistance": _functional_status(2, 50, 70),
    "Total assistance": _functional_status(3, 10, 40),
}


class Outcome(Spec):
    """`event` is the class whose risk is reported, and `label` names it in plain words.

    `groups` merges the column's values into named classes. With `time` and `horizon`, the column is a
    status: the event, a `competing` event, or `censored`. At most one status may go unnamed, and is censoring.
    `unit` is the follow-up's, and the horizon's too unless `horizon_unit` is given.
    """

    column: str
    event: str | None = None
    label: str | None = None
    groups: dict[str, tuple[str, ...]] = {}
    ordered: bool = False
    time: str | None = None
    horizon: float | None = Field(None, gt=0, allow_inf_nan=False)
    unit: TimeUnit = "days"
    horizon_unit: TimeUnit | None = None
    same_as_event: tuple[str, ...] = ()
    competing: tuple[str, ...] = ()
    censored: tuple[str, ...] = ()

    @property
    def horizon_time(self) -> float | None:
        """The horizon in the unit of the follow-up."""
        return self.horizon and converted(self.horizon, self.horizon_unit or self.unit, self.unit)

    @field_validator("groups", mode="before")
    @classmethod
    def _named_mapping(cls, groups: Any) -> Any:
        return UNOS_FUNCTIONAL_STATUS if groups == "unos-functional-status" else groups

    @model_validator(mode="after")
    def _time_goes_with_horizon(self) -> Self:
        if (self.time is None) != (self.horizon is None):
            raise ValueError("a time-to-event outcome needs both the time column and the horizon")
        return self

    def changed(self, **changes: Any) -> Self:
        """The label goes with the event that it named, or a chance of survival could be called death."""
        new = super().changed(**changes)
        same = self.event in (None, new.event) and (self.column, self.groups) == (new.column, new.groups)
        return new if same or "label" in changes else new.changed(label=None)


class LinkedTable(Spec):
    """`patient` is this table's column of patients; by default it is named as in the main table."""

    name: str
    source: Source
    patient: str | None = None


class Join(LinkedTable):
    """Adds another table's columns. With `date`, rows must also fall near the main table's time zero."""

    date: str | None = None
    days_before: float = Field(0, ge=0)
    days_after: float = Field(0, ge=0)
    keep: Literal["nearest", "all"] = "nearest"
    required: bool = False


class Labs(LinkedTable):
    """Repeated measurements, summarised over a window from `start` to `end` around time zero.

    A long table names its `test` and `value` columns; otherwise each column of numbers is a test. `time`
    holds dates, or numbers counted from time zero unless the recipe names such a column. `unit` is the
    window's, and `time_unit` that of the numbers: by default what their column states, or else the same.
    `day_zero` says whether results with no time of day, on the day of time zero, came before it.
    """

    time: str
    test: str | None = None
    value: str | None = None
    unit: Literal["hours", "days"] = "days"
    time_unit: Literal["hours", "days"] | None = None
    day_zero: bool | None = None
    start: float | None = None
    end: float = Field(0, allow_inf_nan=False)
    summaries: tuple[Summary, ...] = Field(("last",), min_length=1)
    rename: dict[str, str] = {}
    ignore: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if (self.test is None) != (self.value is None):
            raise ValueError("a long table needs both its test column and its value column")
        if self.start is not None and self.start > self.end:
            raise ValueError("the window starts after it ends")
        return self


class Range(Spec):
    """Both ends are included."""

    low: float | None = None
    high: float | None = None


class ScoreInput(Spec):
    """The column behind one part of a score. `meaning` says which of its values stand for each option."""

    column: str
    unit: str | None = None
    meaning: dict[str, tuple[str, ...]] = {}


class DerivedScore(Spec):
    """`score` is its name in the catalogue of scores, and `column` the name of the column that it fills."""

    score: str
    column: str
    inputs: dict[str, ScoreInput]

    @property
    def parts(self) -> tuple[str, ...]:
        return tuple(given.column for given in self.inputs.values())


Derived = DerivedScore | NewVariable


class CohortRecipe(Spec):
    """`known` overrides the leak guard for columns that are known at the moment of prediction.

    `plausible` blanks the values of a column or lab test that fall outside a range. Rows that agree
    in the columns `same_patient` are one patient's; if it is unset, such columns are looked for. If `only`
    names any columns, no others are modelled. `risk` names a column of somebody else's predicted risks,
    which are validated and which no model sees.
    """

    # All that `assemble` reads.
    ASSEMBLY: ClassVar[tuple[str, ...]] = (
        "source",
        "patient",
        "time_zero",
        "joins",
        "labs",
        "plausible",
        "corrections",
        "scores",
        "new_variables",
    )

    source: Source | None = None
    patient: str | None = None
    same_patient: tuple[str, ...] | None = None
    time_zero: str | None = None
    joins: tuple[Join, ...] = ()
    labs: tuple[Labs, ...] = ()
    plausible: dict[str, Range] = {}
    corrections: tuple[Correction, ...] = ()
    scores: tuple[DerivedScore, ...] = ()
    new_variables: tuple[NewVariable, ...] = ()
    filters: tuple[Filter, ...] = ()
    outcome: Outcome | None = None
    exclude: tuple[str, ...] = ()
    only: tuple[str, ...] = ()
    known: tuple[str, ...] = ()
    clinical_score: str | None = None
    risk: str | None = None

    @model_validator(mode="after")
    def _tables_have_their_own_names(self) -> Self:
        if len({table.name for table in self.linked}) < len(self.linked):
            raise ValueError("two tables have the same name")
        return self

    @property
    def derived(self) -> list[Derived]:
        """The scores and new variables, each after those that it is computed from."""
        every: list[Derived] = [*self.scores, *self.new_variables]
        needs = {
            at: [
                other
                for other, part in enumerate(every)
                if other != at and part.column.casefold() in map(str.casefold, each.parts)
            ]
            for at, each in enumerate(every)
        }
        try:
            return [every[at] for at in TopologicalSorter(needs).static_order()]
        except CycleError as error:
            raise InputError(f'"{every[error.args[1][0]].column}" is computed from itself.') from None

    @property
    def linked(self) -> tuple[LinkedTable, ...]:
        return (*self.joins, *self.labs)

    @property
    def sources(self) -> list[Source]:
        return [*([self.source] if self.source else []), *(table.source for table in self.linked)]

    def with_sources(self, sources: list[Source]) -> Self:
        """The same recipe on other files, given in the order of `sources`."""
        main, *others = sources
        linked = [table.changed(source=source) for table, source in zip(self.linked, others, strict=True)]
        return self.changed(source=main, joins=linked[: len(self.joins)], labs=linked[len(self.joins) :])
