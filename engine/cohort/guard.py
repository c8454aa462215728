"""Which columns may be used to predict, and why each of the others may not."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from engine.cohort.description import Exclusion, as_matrix
from engine.cohort.leak_names import is_unos_file, suspect_by_name
from engine.cohort.leak_values import (
    STRIKING_AUROC,
    separation,
    suspect_by_censoring,
    suspect_by_values,
    tabulate,
)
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
    known_outcome: NDArray[np.bool_],
) -> tuple[list[Exclusion], list[Exclusion], list[str]]:
    """The columns left out, those that the user kept against the guard's advice, and warnings.

    The outcome itself is in neither list.
    """
    columns = assembly.columns
    chosen = {find(name, columns, "a column to leave out") for name in recipe.exclude}
    known = {find(name, columns, "a column known at prediction") for name in recipe.known}
    roles = {assembly.patient: "It identifies the patient."}
    if assembly.time_zero:
        roles[find(assembly.time_zero, columns, "time zero")] = "It is time zero."
    if outcome.time:
        roles[find(outcome.time, columns, "the follow-up time")] = "It is the follow-up time."
    unos, target = is_unos_file(list(columns)), find(outcome.column, columns, "the outcome")
    excluded, overridden, warnings = [], [], []
    no_event, y = y != event, y[known_outcome]
    censored = (~known_outcome[no_event]).astype(np.intp)
    for name, column in columns.items():
        if name == target:
            continue
        if name in chosen:
            excluded.append(Exclusion(column=name, reason="You left it out.", kind="chosen"))
        elif reason := roles.get(name) or _NOT_MODELLED.get(column.type):
            excluded.append(Exclusion(column=name, reason=reason))
        else:
            everyone = as_matrix(frame[name].to_frame())[:, 0]
            values = everyone[known_outcome]
            table = tabulate(values, y)
            auroc = separation(table)
            suspicions = [suspect_by_name(name, unos)]
            if column.label != name:
                labelled = suspect_by_name(column.label, unos)
                suspicions.append(labelled and labelled.changed(column=name))
            suspicions.append(suspect_by_values(name, table, auroc, ~np.isnan(values), y == event))
            if censored.any():
                suspicions.append(suspect_by_censoring(name, tabulate(everyone[no_event], censored)))
            suspicions += [assembly.doubts.get(name), _from_parts(name, assembly, excluded, target)]
            doubt = min(filter(None, suspicions), key=lambda found: found.kind, default=None)
            if doubt and name not in known:
                excluded.append(doubt)
            elif reason := _uninformative(values, column.problem):
                excluded.append(Exclusion(column=name, reason=reason))
            elif doubt:
                overridden.append(doubt)
            elif auroc >= STRIKING_AUROC and name not in known:
                among = f" in the {table.sum():,.0f} rows that have it" * bool(table.sum() < len(y))
                warnings.append(
                    f'"{name}" alone reaches an AUROC of {auroc:.2f}{among}. It is kept, but check that it '
                    "is known at the moment of prediction."
                )
    return excluded, overridden, warnings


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
