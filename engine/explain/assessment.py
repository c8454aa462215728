"""New patients' risks, with a warning wherever the model is out of its depth."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from engine.cohort.description import Variable
from engine.cohort.names import listed
from engine.explain.predictor import Predictor
from engine.models.training import Floats
from engine.tables import as_categories, level_key


@dataclass
class Assessment:
    """`probabilities` is NaN in a row that was `refused`; its `warnings` say why."""

    rows: Floats
    warnings: list[list[str]]
    refused: np.ndarray
    probabilities: Floats = field(init=False)

    def warn(self, where: Any, message: str, refuse: bool = False) -> None:
        for at in np.flatnonzero(where):
            self.warnings[at].append(message)
        self.refused |= where & refuse


def assess(
    predictor: Predictor, patients: pd.DataFrame, faults: dict[int, list[str]] | None = None
) -> Assessment:
    """`patients` has a column for each of the model's variables. `faults` refuses rows, by position."""
    n_rows, variables = len(patients), predictor.variables
    result = Assessment(
        np.empty((n_rows, len(variables))), [[] for _ in range(n_rows)], np.zeros(n_rows, bool)
    )
    for at, reasons in (faults or {}).items():
        result.warnings[at] += reasons
        result.refused[at] = True
    for at, variable in enumerate(variables):
        read = _category if variable.kind == "category" else _number
        result.rows[:, at] = read(variable, patients[variable.name], result)

    missing, labels = np.isnan(result.rows), np.array([variable.label for variable in variables])
    if variables:
        result.warn(np.all(missing, axis=1), "None of the model's variables has a value.", refuse=True)
    for at in np.flatnonzero(missing.any(axis=1) & ~result.refused).tolist():
        names = listed(labels[missing[at]].tolist(), 5)
        result.warnings[at].append(f"Not measured, so filled in from the cohort: {names}.")
    thin = (predictor.coverage(result.rows) < predictor.least_coverage) & ~result.refused
    result.warn(
        thin, "Most of what the model relies on is missing, so this risk is little more than a guess."
    )

    result.probabilities = np.full((n_rows, len(predictor.cohort.classes)), np.nan)
    if not result.refused.all():
        result.probabilities[~result.refused] = predictor.probabilities(result.rows[~result.refused])
    return result


def _category(variable: Variable, column: pd.Series, result: Assessment) -> Floats:
    known = {level_key(level): code for code, level in enumerate(variable.levels)}
    given = as_categories(column).array
    codes = [known.get(level_key(level), np.nan) for level in given.categories]
    for at, level in enumerate(given.categories):
        if np.isnan(codes[at]):
            result.warn(given.codes == at, f'{variable.label}: no patient in the cohort had "{level}".')
    return np.array([*codes, np.nan])[given.codes]


def _number(variable: Variable, column: pd.Series, result: Assessment) -> Floats:
    values = column.to_numpy(float, na_value=np.nan)
    low, high = variable.low or 0.0, variable.high or 0.0
    unseen = (values < low) | (values > high)
    least = -np.inf if variable.possible_low is None else variable.possible_low
    most = np.inf if variable.possible_high is None else variable.possible_high
    impossible = (values < least) | (values > most) | np.isinf(values)
    for at in np.flatnonzero(unseen | impossible):
        given = f"{variable.label}: {variable.spell(values[at])}"
        if impossible[at]:
            # A slip that the cohort itself holds was modelled, so it gets a risk; any other does not.
            result.refused[at] |= unseen[at]
            result.warnings[at].append(f"{given} is not a possible value. Check it and its unit.")
        else:
            result.warnings[at].append(f"{given} is outside the cohort's range, {low:.6g} to {high:.6g}.")
    return values
