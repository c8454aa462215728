"""Steps that several papers' protocols share."""

from dataclasses import replace

import numpy as np

from engine.arrays import Floats
from engine.catalogue.context import FitContext
from engine.cohort.metadata import Cohort
from engine.models.encoding import Encoder
from engine.models.training import Training
from engine.optimizers.progress import Step
from engine.validation.comparison import ValidationResult
from engine.validation.estimates import mean_of
from engine.validation.tasks import training_of


def as_the_papers_do(cohort: Cohort, context: FitContext) -> Training:
    """Every row of known outcome, each taken for a different patient, as all five papers take them."""
    training = training_of(cohort).take(cohort.weights > 0).subsample(context.max_cells, context.seed)
    usable = np.isin(np.arange(cohort.X.shape[1]), cohort.metadata.predictors)
    return replace(training, X=np.where(usable, training.X, np.nan), groups=np.arange(len(training)))


def validated_accuracy(result: ValidationResult, _: Cohort) -> float:
    held_out = result.held_out
    return mean_of(held_out, held_out.probabilities.argmax(axis=2) == held_out.y).value


def right_at_equal_odds(result: ValidationResult, cohort: Cohort) -> Floats:
    """[repeat, row]: whether a balanced model would be right. Calibration undid the balance; this redoes it."""
    held_out = result.held_out
    return ((held_out.probabilities / training_of(cohort).prior).argmax(axis=2) == held_out.y).astype(float)


def curve(history: list[Step]) -> tuple[list[float], list[float]]:
    return [step["iteration"] for step in history], [step["best"] for step in history]


def column_names(encoder: Encoder, chosen: np.ndarray, cohort: Cohort) -> list[str]:
    """What each encoded column stands for; a category's column is 1 for the level named."""
    variables = [cohort.metadata.variables[at] for at in chosen[encoder.variable_]]
    return [
        variable.label if np.isnan(level) else f"{variable.label} is {variable.spell(level)}"
        for variable, level in zip(variables, encoder.level_, strict=True)
    ]
