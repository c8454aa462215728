"""The unit of work: one method fitted on one fold's training rows, or on every row."""

import hashlib
import time
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from engine.arrays import Codes, Floats, Mask
from engine.catalogue.context import FitContext
from engine.catalogue.methods import Method, method_named
from engine.cohort.holdout import NEVER_HELD_OUT, SET_ASIDE
from engine.cohort.metadata import Cohort
from engine.models.base import variable_use
from engine.models.training import Training, fit_on
from engine.recipe import Analysis, Recipe
from engine.validation.over_time import assessed_times


@dataclass(frozen=True)
class Task:
    """Without a fold, this is the final model, which is used for new patients and is never scored."""

    method: str
    repeat: int | None = None
    fold: int | None = None

    @cached_property
    def key(self) -> str:
        name = (
            self.method if len(self.method) <= 80 else hashlib.sha256(self.method.encode()).hexdigest()[:32]
        )
        return f"{name}.final" if self.fold is None else f"{name}.{self.repeat}.{self.fold}"

    def seed(self, analysis: Analysis) -> int:
        """Drawn from the task's place, so neither its worker nor the other methods change a result."""
        place = () if self.repeat is None or self.fold is None else (self.repeat, self.fold)
        return int(np.random.SeedSequence(analysis.seed, spawn_key=(1, *place)).generate_state(1)[0] >> 1)


@dataclass(frozen=True)
class Fitted:
    model: Any
    inputs: list[int]
    held_out: Codes
    probabilities: Floats
    seconds: float
    # For a model with a curve: the held-out rows' risks by each time.
    curves: dict[float, Floats] = field(default_factory=dict)


def tasks_of(method: str, splits: Codes) -> list[Task]:
    folds = [(repeat, int(fold)) for repeat, each in enumerate(splits) for fold in np.unique(each[each >= 0])]
    return [Task(method), *(Task(method, repeat, fold) for repeat, fold in folds)]


def training_of(cohort: Cohort) -> Training:
    return Training(cohort.X, cohort.y, cohort.weights, cohort.groups)


def training_for(method: Method, cohort: Cohort, rows: Mask | bool = True) -> Training:
    """A model with a curve learns from all these rows' follow-up, and any other from the known outcomes."""
    if not method.has_curve:
        return training_of(cohort).take(rows & cohort.known)
    everyone = np.ones(len(cohort.y))
    training = Training(cohort.X, np.column_stack(cohort.outcomes.follow_up), everyone, cohort.groups)
    return training.take(rows & (everyone > 0))


def shuffled(cohort: Cohort, splits: Codes, seed: int) -> Cohort:
    """Outcomes dealt out at random, within the first repeat's folds so that each keeps its events."""
    order = np.arange(len(cohort.y))
    order[np.argsort(splits[0], kind="stable")] = np.lexsort(
        (np.random.default_rng(seed).random(len(order)), splits[0])
    )
    return replace(cohort, outcomes=cohort.outcomes.take(order))


def trains(task: Task, splits: Codes, recipe: Recipe) -> Mask:
    """The final model learns from every row, except those of an external file."""
    if task.fold is not None:
        return (splits[task.repeat] != task.fold) & (splits[task.repeat] != SET_ASIDE)
    external = recipe.split is not None and recipe.split.kind == "external"
    return splits[0] == NEVER_HELD_OUT if external else np.ones(splits.shape[1], bool)


def fit_task(task: Task, cohort: Cohort, splits: Codes, analysis: Recipe) -> Fitted:
    start = time.perf_counter()
    method = method_named(task.method)
    cohort = shuffled(cohort, splits, analysis.seed) if method.shuffled else cohort
    held = np.zeros(len(cohort.y), bool) if task.fold is None else splits[task.repeat] == task.fold
    model = method.build(FitContext(cohort.metadata, analysis, task.seed(analysis), final=task.fold is None))
    fit_on(model, training_for(method, cohort, trains(task, splits, analysis)))
    probabilities = np.zeros((np.count_nonzero(held), len(cohort.metadata.classes)))
    if held.any():
        probabilities[:, model.classes_] = model.predict_proba(cohort.X[held])
    curves = {}
    if held.any() and method.has_curve and analysis.outcome:
        times = assessed_times(cohort, analysis.outcome)
        curves = dict(
            zip(times, model.predict_cumulative_incidence(cohort.X[held], times)[..., 0].T, strict=True)
        )
    inputs = variable_use(model).inputs.tolist()
    return Fitted(model, inputs, np.flatnonzero(held), probabilities, time.perf_counter() - start, curves)
