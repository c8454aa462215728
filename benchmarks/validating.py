"""A run's tasks without its store, for benchmarks that need hundreds of runs."""

import numpy as np

from engine.arrays import Floats
from engine.catalogue.methods import method_named, methods_of
from engine.cohort.metadata import Cohort
from engine.models.sharing import sharing
from engine.recipe import Recipe
from engine.validation.comparison import SelectedModel, ValidationResult, recommend
from engine.validation.estimates import HeldOut
from engine.validation.splits import make_splits
from engine.validation.tasks import fit_task, tasks_of


def validate(name: str, cohort: Cohort, recipe: Recipe, new: Floats) -> tuple[ValidationResult, Floats]:
    """The method's validation, and its final model's risks for the new patients."""
    splits = make_splits(cohort, recipe)
    final, *folds = tasks_of(name, splits)
    probabilities = np.zeros((*splits.shape, 2))
    for task in folds:
        fitted = fit_task(task, cohort, splits, recipe)
        probabilities[task.repeat, fitted.held_out] = fitted.probabilities
    held_out = HeldOut(probabilities, splits, cohort.outcomes, cohort.groups)
    risks = fit_task(final, cohort, splits, recipe).model.predict_proba(new)[:, 1]
    return ValidationResult(method_named(name), held_out, [], [], 0.0), risks


def recommended(cohort: Cohort, recipe: Recipe, new: Floats) -> tuple[SelectedModel, dict[str, Floats]]:
    """The rule's pick among the recipe's methods, and each final model's risks for the new patients."""
    with sharing():
        fitted = [validate(method.name, cohort, recipe, new) for method in methods_of(recipe)]
    pick = recommend([result for result, _ in fitted])
    assert pick is not None
    return pick, {result.method.name: risks for result, risks in fitted}
