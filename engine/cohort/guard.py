"""Which columns may be used to predict, and why each of the others may not."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.cohort.description import Exclusion, as_matrix
from engine.cohort.leak_names import is_unos_file, suspect_by_name
from engine.cohort.leak_values import suspect_by_values
from engine.cohort.linking import Assembly
from engine.cohort.names import find
from engine.recipe import CohortRecipe, Outcome

_NOT_MODELLED = {
    "identifier": "It is an identifier.",
    "date": "It is a date.",
    "text": "It is free text.",
}


def screen(
    assembly: Assembly,
    recipe: CohortRecipe,
    outcome: Outcome,
    frame: pd.DataFrame,
    y: NDArray[np.intp],
    event: int,
) -> tuple[list[Exclusion], list[Exclusion]]:
    """The columns left out, and those that the user kept against the guard's advice.

    `frame` and `y` hold the rows whose outcome is known. The outcome itself is in neither list.
    """
    columns = assembly.columns
    chosen = {find(name, columns, "a column to leave out") for name in recipe.exclude}
    known = {find(name, columns, "a column known at prediction") for name in recipe.known}
    roles = {assembly.patient: "It identifies the patient.", assembly.time_zero: "It is time zero."}
    if outcome.time:
        roles[find(outcome.time, columns, "the follow-up time")] = "It is the follow-up time."
    unos, target = is_unos_file(list(columns)), find(outcome.column, columns, "the outcome")
    excluded, overridden = [], []
    for name, column in columns.items():
        if name == target:
            continue
        if name in chosen:
            excluded.append(Exclusion(column=name, reason="You left it out.", kind="chosen"))
        elif reason := roles.get(name) or _NOT_MODELLED.get(column.type):
            excluded.append(Exclusion(column=name, reason=reason))
        else:
            values = as_matrix(frame[[name]])[:, 0]
            suspicions = [suspect_by_name(name, unos), suspect_by_values(name, values, y, event)]
            suspicions += [assembly.doubts.get(name), _from_parts(name, assembly, excluded, target)]
            doubt = min(filter(None, suspicions), key=lambda found: found.kind, default=None)
            if doubt and name not in known:
                excluded.append(doubt)
            elif reason := _uninformative(values, column.problem):
                excluded.append(Exclusion(column=name, reason=reason))
            elif doubt:
                overridden.append(doubt)
    return excluded, overridden


def _uninformative(values: NDArray[np.float64], problem: str | None) -> str | None:
    filled = values[~np.isnan(values)]
    if problem or (len(filled) and filled.min() < filled.max()):
        return None
    return "It has only one value." if len(filled) else "It is empty."


def _from_parts(name: str, assembly: Assembly, excluded: list[Exclusion], target: str) -> Exclusion | None:
    """A score is as suspect as its parts."""
    suspect = {found.column for found in excluded if found.kind in ("leak", "question")} | {target}
    for part in assembly.parts.get(name, ()):
        if part in suspect:
            return Exclusion(column=name, reason=f'It is computed from "{part}".', kind="question")
    return None
