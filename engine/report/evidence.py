"""Everything that a finished run can say, in one place."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from engine.catalogue.methods import BASELINE, CLINICAL_SCORE
from engine.cohort.holdout import NEVER_HELD_OUT, cut_off, described_part
from engine.cohort.metadata import Cohort, CohortMetadata
from engine.exhibit import Exhibit
from engine.explain.overview import Overview
from engine.papers import OptimismGap
from engine.recipe import Recipe
from engine.report.small_cells import without_small_counts
from engine.review.reviewed import Reviewed
from engine.tables.lookup import find
from engine.text import listed
from engine.validation.comparison import SelectedModel, ValidationResult, recommend, rivals, shortest_form
from engine.validation.decisions import default_threshold, event_rate
from engine.validation.estimates import Interval
from engine.validation.subgroups import grouping_columns, groups_by, is_demographic, miscalibrated
from engine.validation.verdict import Verdict, is_useful, verdict

# How many of a model's most influential variables the user is asked to confirm.
MOST_TO_CONFIRM = 10


@dataclass(frozen=True, eq=False)
class Evidence:
    """`forms` are the short forms; `controls` and `overviews` are by the name of the method they concern.

    `failed` labels the methods that could not be fitted, and `superseded` says what has changed in the
    study since the run. Counts under `smallest` are hidden from every exhibit. `attempts` counts
    the settings that the study has been run with, and `reviewed` reads the run's rows again, for pinned views.
    `failed_rechecks` says, by method, how a model that was frozen failed on newer patients.
    """

    recipe: Recipe
    cohort: Cohort
    results: list[ValidationResult]
    forms: list[ValidationResult] = field(default_factory=list)
    gaps: list[OptimismGap] = field(default_factory=list)
    controls: dict[str, ValidationResult] = field(default_factory=dict)
    overviews: dict[str, Overview] = field(default_factory=dict)
    provenance: dict[str, str] = field(default_factory=dict)
    failed: tuple[str, ...] = ()
    superseded: tuple[str, ...] = ()
    credit: str | None = None
    synthetic: bool = False
    attempts: int = 1
    smallest: int = 0
    reviewed: Callable[[], Reviewed] | None = None
    failed_rechecks: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        """The clinical score goes by its own name in every exhibit."""
        score, label = self.score, f"{self.score_name}, recalibrated"
        if score and score.method.label != label:
            named = replace(score, method=replace(score.method, label=label))
            object.__setattr__(self, "results", [named if each is score else each for each in self.results])

    @property
    def metadata(self) -> CohortMetadata:
        return self.cohort.metadata

    @cached_property
    def models(self) -> list[ValidationResult]:
        """Best log loss first, without the baseline."""
        models = (result for result in self.results if result.method.name != BASELINE)
        return sorted(models, key=lambda result: result.loss.value)

    @cached_property
    def pick(self) -> SelectedModel | None:
        return recommend(self.results)

    @cached_property
    def short_form(self) -> SelectedModel | None:
        """Any form keeps up with a model that is no better than chance, so none is offered then."""
        return (
            shortest_form(self.forms, self.pick)
            if self.pick and self.pick.beats_chance and self.forms
            else None
        )

    def selected(self, result: ValidationResult) -> SelectedModel:
        """The result with the optimism of any rule that picked it, so that it has one AUROC everywhere."""
        picks = (pick for pick in (self.pick, self.short_form) if pick and pick.result is result)
        return next(picks, SelectedModel(result))

    def rivals_of(self, result: ValidationResult) -> tuple[str, ...]:
        """The methods that give a second opinion on its patients."""
        return tuple(each.method.name for each in rivals(result, self.results))

    def auroc_of(self, result: ValidationResult, code: int) -> Interval:
        """One class against the rest. A score with gaps is judged where it was recorded."""
        own = self.selected(result).for_class(code)
        return own.result.among(result.recorded).auroc.less(own.optimism)

    @cached_property
    def verdict(self) -> Verdict:
        """Green only when the figures are, no doubt stands, and the main variables are confirmed."""
        found = verdict(self.results, self.pick, self.metadata)
        sound = not (self._doubts or self.superseded)
        sentences = [without_small_counts(each, self.smallest) for each in found.sentences]
        found = Verdict(found.headline, sentences, found.favourable and sound, self.cautions)
        return (
            found.provisional([*map(self.metadata.label_of, self.unconfirmed)]) if self.provisional else found
        )

    @property
    def useful(self) -> bool:
        return self.pick is not None and is_useful(self.pick, self.results, self.metadata.event)

    @property
    def role(self) -> str:
        """What the rule's pick is called. One that is of no use is not said to be recommended."""
        return "recommended" if self.useful else "leading"

    def unconfirmed_of(self, result: ValidationResult) -> list[str]:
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
        cautions = list(self._doubts)
        if kept := [found.column for found in self.metadata.overridden]:
            cautions.append(
                f"This holds only if {listed(kept, 3)} can be known in time, which the leak guard doubted."
            )
        if self.failed:
            cautions.append(f"{listed(self.failed, 3)} could not be fitted, and so could not be compared.")
        return [without_small_counts(each, self.smallest) for each in cautions]

    @cached_property
    def _doubts(self) -> list[str]:
        """The cautions that withhold a green verdict."""
        failure = self.failed_rechecks.get(self.focus.method.name) if self.models else None
        doubts = [*filter(None, [failure]), *self.metadata.cautions]
        if not self.models:
            return doubts
        if misled := [result.method.label for result in self.models if result.learnt_censoring]:
            doubts.append(
                f"{listed(misled, 3)} mistook short follow-up for high risk, so the AUROCs here flatter. "
                "Leave out any variable that dates the patient, such as the year of transplant."
            )
        if self.centre:
            centres = groups_by(self.cohort, self.centre)
            if off := miscalibrated(self.focus.held_out, self.metadata.event, centres):
                ratios = ", ".join(f'{ratio:.2f} at "{name}"' for name, ratio in off.items())
                doubts.append(f"Its risks do not hold at every centre: observed / expected is {ratios}.")
        control = self.controls.get(self.focus.method.name)
        if control and control.auroc.low > 0.5:
            doubts.append(f"On shuffled outcomes it still reached an AUROC of {control.auroc}, above chance.")
        return doubts

    @property
    def centre(self) -> str | None:
        """The column of centres, if each was tested in turn."""
        split = self.recipe.split
        if split is None or split.kind != "centre":
            return None
        return find(split.column or "", self.cohort.context.columns, "the split")

    @property
    def groupable(self) -> list[str]:
        follow_up = self.recipe.outcome and self.recipe.outcome.time
        return [name for name in grouping_columns(self.cohort) if name != follow_up]

    @property
    def groupings(self) -> list[str]:
        """The columns that subgroups are shown by: any centres, then the user's choice or else sex and age."""
        columns = self.groupable
        chosen = [name for name in self.recipe.subgroups if name in columns]
        return list(dict.fromkeys(filter(None, [self.centre, *(chosen or self.demographics or columns[:2])])))

    @property
    def demographics(self) -> list[str]:
        return [name for name in self.groupable if is_demographic(name, self.cohort)][:2]

    @property
    def focus(self) -> ValidationResult:
        """The model to look at first, even when none is recommended."""
        return self.pick.result if self.pick else self.models[0]

    @property
    def score(self) -> ValidationResult | None:
        return self.named(CLINICAL_SCORE)

    @property
    def score_name(self) -> str:
        return self.metadata.label_of(self.metadata.score or "")

    @property
    def threshold(self) -> float:
        return self.threshold_for(self.metadata.event)

    def threshold_for(self, code: int) -> float:
        """The user's, or else the rate of that class."""
        is_event = code == self.metadata.event
        rate = self.metadata.event_rate if is_event else event_rate(self.results[0].held_out, code)
        return self.recipe.threshold or default_threshold(rate)

    def naming(self, words: str, code: int) -> str:
        """A title or heading which, with more than two classes, says the one that it is about."""
        return f'{words}, for "{self.metadata.classes[code]}"' if len(self.metadata.classes) > 2 else words

    def for_class(self, exhibits: list[Exhibit], code: int) -> list[Exhibit]:
        return [replace(exhibit, title=self.naming(exhibit.title, code)) for exhibit in exhibits]

    def overview(self, model: ValidationResult, code: int) -> Overview | None:
        found = self.overviews.get(model.method.name)
        return found.of_class(code, self.metadata.event) if found else None

    def named(self, name: str) -> ValidationResult | None:
        return next((result for result in (*self.results, *self.forms) if result.method.name == name), None)

    def count(self, number: int) -> str:
        return f"<{self.smallest}" if 0 < number < self.smallest else f"{number:,}"

    @cached_property
    def parts(self) -> list[CohortMetadata]:
        """The patients that the final model learnt from, and then those of any external file."""
        if self.recipe.split is None or self.recipe.split.kind != "external":
            return [self.metadata]
        learnt = self.results[0].held_out.folds[0] == NEVER_HELD_OUT
        return [described_part(self.cohort, rows) for rows in (learnt, ~learnt)]

    @property
    def population(self) -> str:
        """Patients, events and their rate, as a sentence. An external file has figures of its own."""

        def size(part: CohortMetadata) -> str:
            counts = f"{self.count(part.patients)} patients and {self.count(part.events)} events"
            rate, lost = 100 * part.event_rate, ", allowing for follow-up that ended early"
            risk = f" (a risk of {rate:{'.1f' if rate >= 1 else '.2g'}} in 100{lost if part.unknown else ''})"
            return counts + risk if part.events >= self.smallest else counts

        first, *second = map(size, self.parts)
        return f"{first} to learn from, and {second[0]} in the second file." if second else f"{first}."

    @property
    def design(self) -> str:
        """How the models were tested, as a sentence."""
        held_out, split = self.results[0].held_out, self.recipe.split
        tested = held_out.scored[0]
        events = self.count(int((tested & (held_out.y == self.metadata.event)).sum()))
        size, folds = f"{tested.sum():,} rows with {events} events", held_out.folds.max() + 1
        if lost := int(np.count_nonzero((held_out.folds[0] >= 0) & ~tested)):
            size += f" (weighted to stand for {self.count(lost)} more whose follow-up ended early)"
        if split is None:
            repeats = f", repeated {len(held_out.folds)} times" if len(held_out.folds) > 1 else ""
            return f"Tested by {folds}-fold cross-validation{repeats}, on {size}."
        trained = f"Trained on {((held_out.folds[0] == NEVER_HELD_OUT) & (held_out.weights > 0)).sum():,}"
        if split.kind == "temporal":
            later = f"{split.column} ({cut_off(self.cohort, held_out.folds[0], split)})"
            return f"{trained} earlier rows, and tested on those that came later by {later}: {size}."
        if split.kind == "centre":
            return f"Each of {folds} centres ({split.column}) was tested by models trained on the others: {size}."
        return f"{trained} rows, and tested on a separate file of {size}."
