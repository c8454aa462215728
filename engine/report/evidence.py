"""Everything that a finished run can say, in one place."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import plotly.graph_objects as go

from engine.cohort.description import Cohort, Description
from engine.cohort.holdout import NEVER_HELD_OUT
from engine.explain.overview import Overview
from engine.models.catalogue import BASELINE, CLINICAL_SCORE
from engine.papers import Gap
from engine.recipe import Recipe
from engine.validation.comparison import Pick, Validated, recommend, shortest_form
from engine.validation.verdict import Verdict, verdict

Rows = list[dict[str, Any]]

# How many of a model's most influential variables the user is asked to confirm.
MOST_TO_CONFIRM = 10


@dataclass(frozen=True)
class Exhibit:
    """A table or a figure, with its title and a line on how to read it."""

    title: str
    note: str = ""
    rows: Rows | None = None
    figure: go.Figure | None = None
    lead: int | None = None


@dataclass(frozen=True, eq=False)
class Evidence:
    """`forms` are the short forms; `controls` and `overviews` are by the name of the method they concern.

    Counts under `smallest` are hidden from every exhibit.
    """

    recipe: Recipe
    cohort: Cohort
    results: list[Validated]
    forms: list[Validated] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    controls: dict[str, Validated] = field(default_factory=dict)
    overviews: dict[str, Overview] = field(default_factory=dict)
    provenance: dict[str, str] = field(default_factory=dict)
    credit: str | None = None
    synthetic: bool = False
    smallest: int = 0

    @property
    def about(self) -> Description:
        return self.cohort.description

    @cached_property
    def models(self) -> list[Validated]:
        """Best log loss first, without the baseline."""
        models = (result for result in self.results if result.method.name != BASELINE)
        return sorted(models, key=lambda result: result.loss.value)

    @cached_property
    def pick(self) -> Pick | None:
        return recommend(self.results)

    @cached_property
    def short_form(self) -> Pick | None:
        """Any form keeps up with a model that is no better than chance, so none is offered then."""
        return (
            shortest_form(self.forms, self.pick)
            if self.pick and self.pick.beats_chance and self.forms
            else None
        )

    @cached_property
    def verdict(self) -> Verdict:
        return verdict(self.results, self.pick, self.about)

    def unconfirmed_of(self, result: Validated) -> list[str]:
        """Those of the model's main variables that the user has not confirmed as known in time."""
        known = {name.casefold() for name in self.recipe.known}
        return [name for name in result.variables[:MOST_TO_CONFIRM] if name.casefold() not in known]

    @property
    def unconfirmed(self) -> list[str]:
        return self.unconfirmed_of(self.focus) if self.models else []

    @property
    def provisional(self) -> bool:
        return bool(self.unconfirmed)

    @cached_property
    def cautions(self) -> list[str]:
        """Every caution that the run raises, as sentences that go beside the verdict."""
        return self.about.cautions

    @property
    def focus(self) -> Validated:
        """The model to look at first, even when none is recommended."""
        return self.pick.result if self.pick else self.models[0]

    @property
    def score(self) -> Validated | None:
        return self.named(CLINICAL_SCORE)

    @property
    def threshold(self) -> float:
        """The user's, or else the event rate: flag whoever is at more than average risk."""
        return self.recipe.threshold or min(max(round(self.about.event_rate, 2), 0.01), 0.99)

    def named(self, name: str) -> Validated | None:
        return next((result for result in (*self.results, *self.forms) if result.method.name == name), None)

    def count(self, number: int) -> str:
        return f"<{self.smallest}" if 0 < number < self.smallest else f"{number:,}"

    @property
    def design(self) -> str:
        """How the models were tested, as a sentence."""
        held_out, split = self.results[0].held_out, self.recipe.split
        tested = held_out.scored[0]
        events = self.count(int((tested & (held_out.y == self.about.event)).sum()))
        size, folds = f"{tested.sum():,} rows with {events} events", held_out.folds.max() + 1
        if lost := int(np.count_nonzero((held_out.folds[0] >= 0) & ~tested)):
            size += f" (weighted to stand for {self.count(lost)} more whose follow-up ended early)"
        if split is None:
            repeats = f", repeated {len(held_out.folds)} times" if len(held_out.folds) > 1 else ""
            return f"Tested by {folds}-fold cross-validation{repeats}, on {size}."
        trained = f"Trained on {((held_out.folds[0] == NEVER_HELD_OUT) & (held_out.weights > 0)).sum():,}"
        return {
            "temporal": f"{trained} earlier rows, and tested on those that came later by {split.column}: {size}.",
            "centre": f"Each of {folds} centres ({split.column}) was tested by models trained on the others: {size}.",
            "external": f"{trained} rows, and tested on a separate file of {size}.",
        }[split.kind]
