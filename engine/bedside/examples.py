"""Made-up patients for trying a model. Each is the middle of a band of the cohort, and nobody's own row."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from engine.arrays import Floats
from engine.bedside.assessment import Assessment
from engine.bedside.model import Bedside, Values
from engine.cohort.metadata import FEW_PATIENTS, Variable

MADE_UP = "Made-up example, not a real patient"
EXAMPLES = ("Low risk", "Typical", "High risk")
_BANDS, _MOST_ROWS, _DRAWS = 10, 5_000, 64


def example_patients(bedside: Bedside) -> dict[str, Values]:
    """A patient at low, typical and high risk."""
    patients = made_up_patients(bedside)
    risks = _assessed(bedside, patients).probabilities[:, bedside.metadata.event]
    ranked = [patients[at] for at in np.argsort(risks) if not np.isnan(risks[at])]
    places = zip(EXAMPLES, (0, len(ranked) // 2, -1), strict=True)
    return {name: ranked[at] for name, at in places} if ranked else {}


def made_up_list(bedside: Bedside, donor: Values) -> Assessment:
    """A ward of them, or candidates for this donor. They are in no order of risk."""
    patients = made_up_patients(bedside)
    shuffled = [{**patients[at], **donor} for at in np.random.default_rng(0).permutation(len(patients))]
    assessed, rows = _assessed(bedside, shuffled), range(1, len(patients) + 1)
    names = pd.DataFrame({"Patient": [f"Made-up {row}" for row in rows]}, rows)
    return replace(
        assessed,
        patients=replace(assessed.patients, frame=assessed.patients.frame.set_axis(rows), names=names),
    )


def made_up_patients(bedside: Bedside) -> list[Values]:
    """One for each tenth of the cohort by risk."""
    X, metadata = bedside.cohort.X[:: 1 + len(bedside.cohort.X) // _MOST_ROWS], bedside.metadata
    by_risk = np.argsort(bedside.predictor.model.predict_proba(X)[:, metadata.event], kind="stable")
    size = min(len(X), max(FEW_PATIENTS, len(X) // _BANDS))
    patients: list[Values] = []
    for start in np.linspace(0, len(X) - size, _BANDS).astype(int):
        band = X[by_risk[start : start + size]]
        middle = np.array(
            [_middle(variable, column) for variable, column in zip(metadata.variables, band.T, strict=True)]
        )
        values = {
            each.name: _entered(each, value) for each, value in zip(metadata.variables, middle, strict=True)
        }
        patients.append(values | _parts(bedside, values, middle, X))
    return patients


def _middle(variable: Variable, column: Floats) -> float:
    """The median or the commonest value, or blank where most were not measured."""
    known = column[~np.isnan(column)]
    if 2 * len(known) < len(column):
        return np.nan
    if variable.kind == "category" or variable.two_valued:
        values, counts = np.unique(known, return_counts=True)
        return values[counts.argmax()]
    return np.quantile(known, 0.5, method="nearest")


def _entered(variable: Variable, value: float) -> float | str | None:
    if np.isnan(value):
        return None
    if variable.kind == "category":
        return variable.levels[int(value)]
    return float(value) if value % 1 == 0 or variable.two_valued else float(f"{value:.3g}")


def _parts(bedside: Bedside, values: Values, middle: Floats, X: Floats) -> dict[str, Any]:
    """The cohort keeps a score and not its parts, so these are drawn, to give about the band's own score."""
    parts = [field for field in bedside.metadata.parts if field.name not in values]
    if not parts:
        return {}
    places = np.random.default_rng(0).random((len(parts), _DRAWS))
    draws = [
        {part.name: _drawn(part, place) for part, place in zip(parts, column, strict=True)}
        for column in places.T
    ]
    assessed, inputs = _assessed(bedside, [{**values, **draw} for draw in draws]), bedside.predictor.inputs
    misses = np.nansum(
        np.abs(assessed.rows - middle[inputs]) / (np.nanstd(X[:, inputs], axis=0) + 1e-9), axis=1
    )
    # Among draws that come about as close, the least unusual.
    return draws[np.where(assessed.refused, np.inf, misses + np.abs(places - 0.5).mean(axis=0)).argmin()]


def _drawn(variable: Variable, place: float) -> float | str | None:
    """The value at this place, from 0 to 1, in the variable's usual range."""
    if variable.kind == "category":
        return variable.levels[int(place * len(variable.levels))] if variable.levels else None
    if variable.usual is None:
        return None
    if variable.two_valued:
        return variable.usual[int(place * 3)]
    value = np.interp(place, [0, 0.5, 1], variable.usual)
    return _entered(variable, value if np.any(np.mod(variable.usual, 1)) else round(value))


def _assessed(bedside: Bedside, patients: Sequence[Values]) -> Assessment:
    columns = {
        name: [np.nan if each[name] is None else each[name] for each in patients] for name in patients[0]
    }
    return bedside.typed(columns, len(patients))
