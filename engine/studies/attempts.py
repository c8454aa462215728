"""A study's attempts side by side: what changed, how each did, and the difference between two."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np
import pandas as pd

from engine.arrays import Codes
from engine.catalogue.methods import methods_of
from engine.cohort.metadata import FEW_PATIENTS
from engine.errors import DamagedFileError, InputError
from engine.recipe import Recipe
from engine.store.changes import recipe_changes
from engine.studies.run import Run
from engine.studies.study import Study
from engine.validation.accuracy import brier_score
from engine.validation.comparison import SelectedModel, recommend
from engine.validation.estimates import Estimate, HeldOut, Interval, auroc


@dataclass(frozen=True, eq=False)
class TriedRecipe:
    """One cohort, its settings and a list of methods. Two that differ only in methods share a `run`.

    `changes` says how it differs from the one before. Numbers count those that were purged too.
    """

    number: int
    when: datetime
    recipe: Recipe
    run: Run
    changes: list[str]

    @property
    def methods(self) -> list[str]:
        return [method.name for method in methods_of(self.recipe)]

    def is_shown_by(self, run: Run) -> bool:
        return run.folder == self.run.folder and {method.name for method in run.methods} == set(self.methods)

    @cached_property
    def pick(self) -> SelectedModel | None:
        """The model recommended among those that finished."""
        with suppress(DamagedFileError):
            return recommend(
                [self.run.result(each) for each in methods_of(self.recipe) if self.run.has_result(each)]
            )
        return None


@dataclass(frozen=True)
class PairedDifference:
    """The second attempt's recommended model less the first's, in the `patients` whom both tested."""

    patients: int
    everyone: bool
    auroc: Interval
    brier: Interval


def _tried(study: Study) -> list[tuple[datetime, Recipe, Run | None]]:
    """Oldest first. Each has its latest recipe, since confirming a variable is no new attempt."""
    runs: dict[str, Run] = {}
    for path in study.folder.glob("runs/*/run.json"):
        with suppress(DamagedFileError):
            runs[path.parent.name] = study.run_at(path.parent)
    noted = [
        (attempt.run, attempt.when, revision.recipe)
        for attempt in sorted(study.every_attempt, key=lambda attempt: attempt.revision)
        if (revision := study.history.get(attempt.revision))
    ]
    # Lab windows, and runs from before attempts were noted, are known only by their folders.
    made = {name: datetime.fromisoformat(run.manifest["created"]) for name, run in runs.items()}
    noted += [(name, made[name], runs[name].recipe) for name in runs.keys() - {name for name, *_ in noted}]
    found: dict[object, tuple[datetime, Recipe, Run | None]] = {}
    for name, when, recipe in noted:
        key = name, frozenset(method.name for method in methods_of(recipe))
        # A run's first attempt is dated by the run, so that resuming it does not change its number.
        when = found[key][0] if key in found else made.pop(name, when)
        found[key] = when, recipe, runs.get(name)
    return sorted(found.values(), key=lambda each: each[0])


def attempt_count(study: Study) -> int:
    """Those whose data were purged count too, since they were tried."""
    return max(len(_tried(study)), 1)


def tried_recipes(study: Study) -> list[TriedRecipe]:
    """The attempts whose results are still held, oldest first."""
    held, before = [], None
    for number, (when, recipe, run) in enumerate(_tried(study), 1):
        if run:
            held.append(TriedRecipe(number, when, recipe, run, differences(before, recipe) if before else []))
        before = recipe
    return held


def differences(before: Recipe, after: Recipe) -> list[str]:
    """What differs in all but presentation, as sentences."""
    return recipe_changes(before, _presented_as(after, before))


def _presented_as(recipe: Recipe, other: Recipe) -> Recipe:
    return recipe.changed(**{part: getattr(other, part) for part in Recipe.PRESENTATION})


def reopen(study: Study, attempt: TriedRecipe) -> None:
    """Go back to an attempt's settings, and put its results on the screens. Nothing is fitted."""
    study.edit(lambda recipe: _presented_as(attempt.recipe, recipe))
    with study.locked():
        if not attempt.is_shown_by(attempt.run):
            attempt.run.use_methods(attempt.methods)
        study.show(attempt.run)


def paired_difference(first: TriedRecipe, second: TriedRecipe) -> PairedDifference:
    """Raises InputError, with the reason, unless they tested the same outcome in some of the same patients."""
    if first.pick is None or second.pick is None:
        raise InputError("One of them has no recommended model.")
    if _tested_file(first) != _tested_file(second):
        raise InputError("They were tested on different files, whose patients cannot be matched.")
    places = _places(first).merge(_places(second), on=["row", "copy"])
    rows = places["at_x"].to_numpy(), places["at_y"].to_numpy()
    a, b = first.pick.result.held_out, second.pick.result.held_out
    alike = np.array_equal(a.y[rows[0]], b.y[rows[1]]) and np.array_equal(a.known[rows[0]], b.known[rows[1]])
    if _predicted(first) != _predicted(second) or not alike:
        raise InputError("They predict different outcomes.")
    everyone = all(len(places) == np.count_nonzero(each.folds[0] >= 0) for each in (a, b))
    if len(places):
        # If they disagree on who is one patient, the fewer patients give the safer interval.
        groups = min(
            (pd.factorize(each.groups[at])[0] for each, at in zip((a, b), rows, strict=True)), key=np.max
        )
        a, b = _among(a, rows[0], groups, everyone), _among(b, rows[1], groups, everyone)
    if not len(places) or a.rarest < FEW_PATIENTS:
        raise InputError("Too few patients with each outcome were tested by both.")
    event, plain = first.run.metadata.event, _difference(auroc(a), auroc(b))
    allowed = plain.less(second.pick.optimism - first.pick.optimism)
    return PairedDifference(
        int(a.groups.max()) + 1,
        everyone,
        # The allowance for picking is itself uncertain, so alone it must not make a difference clear.
        Interval(allowed.value, min(plain.low, allowed.low), max(plain.high, allowed.high)),
        _difference(brier_score(a, event), brier_score(b, event)),
    )


def _tested_file(attempt: TriedRecipe) -> object:
    """A stored file's folder is named after its content."""
    split = attempt.recipe.split
    source = (split and split.source) or attempt.recipe.source
    return source and (source.path.rpartition("/")[0], source.sheet)


def _predicted(attempt: TriedRecipe) -> object:
    metadata, outcome = attempt.run.metadata, attempt.recipe.outcome
    return metadata.outcome, metadata.classes, metadata.event, outcome and outcome.horizon_time


def _places(attempt: TriedRecipe) -> pd.DataFrame:
    """Each held-out row's place in the cohort, by its row in the file. A join can make copies of one."""
    at = np.flatnonzero(attempt.run.splits[0] >= 0)
    rows = pd.Series(attempt.run.cohort.row[at])
    return pd.DataFrame({"row": rows, "copy": rows.groupby(rows).cumcount(), "at": at})


def _among(held_out: HeldOut, rows: Codes, groups: Codes, everyone: bool) -> HeldOut:
    outcomes = held_out.outcomes.take(rows)
    return replace(
        held_out,
        probabilities=held_out.probabilities[:, rows],
        folds=held_out.folds[:, rows],
        outcomes=outcomes if everyone else outcomes.reweighted(),
        groups=groups,
    )


def _difference(first: Estimate, second: Estimate) -> Interval:
    """Paired by patient. The two may have different folds, and different numbers of repeats."""
    repeats = np.lcm(len(first.influence), len(second.influence))
    first, second = (
        replace(each, influence=np.tile(each.influence, (repeats // len(each.influence), 1)))
        for each in (first, second)
    )
    return replace(second - first, inflation=max(first.inflation, second.inflation)).interval()
