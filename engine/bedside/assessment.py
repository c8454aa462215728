"""New patients' risks, with a warning wherever the model is out of its depth."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from engine.arrays import Floats, Mask
from engine.cohort.metadata import Variable
from engine.cohort.new_data.coding import coded, only_answers
from engine.cohort.new_data.new_patients import Patients
from engine.explain.predictor import Predictor
from engine.text import listed

TOO_LITTLE = "Too little is given for a risk: most of what the model relies on is missing."


@dataclass(frozen=True)
class Assessment:
    """`probabilities` is NaN in a row that was `refused`; its `warnings` say why.

    A `thin` row was refused for lacking most of what the model relies on.
    """

    patients: Patients
    rows: Floats
    probabilities: Floats
    warnings: list[list[str]]
    refused: Mask
    thin: Mask

    def warn(self, where: Any, message: str) -> None:
        for at in np.flatnonzero(where):
            self.warnings[at].append(message)


def assess(predictor: Predictor, patients: Patients) -> Assessment:
    frame, metadata, variables = patients.frame, predictor.cohort, predictor.variables
    n_rows = len(frame)
    result = Assessment(
        patients,
        np.empty((n_rows, len(variables))),
        np.full((n_rows, len(metadata.classes)), np.nan),
        [[*patients.faults.get(at, ()), *patients.notes.get(at, ())] for at in range(n_rows)],
        np.isin(np.arange(n_rows), list(patients.faults)),
        np.zeros(n_rows, bool),
    )
    # A score's parts are checked too, though the model sees only the score.
    given = [variable for variable in (*metadata.variables, *metadata.parts) if variable.name in frame]
    columns = dict(frame.items())
    values = {variable.name: coded(variable, columns[variable.name]) for variable in given}
    for variable in (each for each in given if not only_answers(each)):
        check = _check_category if variable.kind == "category" else _check_number
        check(variable, columns[variable.name], values[variable.name], result)
    for at, variable in enumerate(variables):
        result.rows[:, at] = values[variable.name]

    missing = np.isnan(result.rows)
    if variables:
        too_little = missing.all(axis=1) | (predictor.coverage(result.rows) < predictor.least_coverage)
        result.thin[:] = too_little & ~result.refused
        result.warn(result.thin, TOO_LITTLE)
        result.refused[result.thin] = True
    _note_gaps(result, missing, [variable.label for variable in variables])
    result.warn(
        missing[:, predictor.informative_missingness].any(axis=1) & ~result.refused,
        "To this model, a test's not having been done is itself a sign. Enter every value that you have.",
    )
    if not result.refused.all():
        result.probabilities[~result.refused] = predictor.probabilities(result.rows[~result.refused])
    return result


def _note_gaps(result: Assessment, missing: Mask, labels: Sequence[str]) -> None:
    names = np.array(labels, object)
    for at in np.flatnonzero(missing.any(axis=1) & ~result.refused).tolist():
        result.warnings[at].append(
            f"Not measured, so filled in from the cohort: {listed(names[missing[at]], 5)}."
        )


def _check_category(variable: Variable, column: pd.Series, codes: Floats, result: Assessment) -> None:
    for at in np.flatnonzero(np.isnan(codes) & ~column.array.isna()):
        result.warnings[at].append(f'{variable.label}: no patient in the cohort had "{column.iat[at]}".')


def _check_number(variable: Variable, _: pd.Series, values: Floats, result: Assessment) -> None:
    low, high = variable.low or 0.0, variable.high or 0.0
    for at in np.flatnonzero(((values < low) | (values > high)) & ~result.refused):
        side = "below" if values[at] < low else "above"
        result.warnings[at].append(
            f"{variable.label}: {variable.spell(values[at])} is {side} every patient in the cohort. "
            "Check it and its unit."
        )
