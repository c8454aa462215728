"""Carrying out the statistics that a view asks for, on the rows under review."""

import numpy as np

from engine.cohort.metadata import Variable
from engine.cohort.variables import variable_of
from engine.errors import InputError
from engine.recipe import Outcome
from engine.recipe.analyses import IncidenceView, RatiosView
from engine.recipe.views import STUDY_OUTCOME
from engine.review.endpoint import endpoint_of
from engine.review.group_curves import GroupCurves, group_curves
from engine.review.ratios import Ratios, ratios_of
from engine.review.reviewed import MOST_GROUPS, Reviewed, groups_of, pooled
from engine.tables.lookup import find


def incidence_of(
    data: Reviewed, view: IncidenceView, smallest: int = 0, most: int = MOST_GROUPS
) -> GroupCurves:
    """Categories past the `most`, and groups of under `smallest` patients, are pooled."""
    endpoint, groups = endpoint_of(data, view.outcome), None
    if endpoint.time is None:
        raise InputError("Curves need a follow-up time.")
    if view.by:
        name = _explanatory(data, view.by, view.outcome)
        groups = groups_of(data, name, most if data.kind(name) == "category" else MOST_GROUPS)
        groups = pooled(data, groups, smallest) if smallest else groups
    return group_curves(endpoint, groups, view.until)


def ratios_for(data: Reviewed, view: RatiosView) -> Ratios:
    endpoint = endpoint_of(data, view.outcome).until(view.until)
    names = list(dict.fromkeys(_explanatory(data, name, view.outcome) for name in view.variables))
    if not names:
        raise InputError("Choose a variable.")
    references = {
        find(name, names, "a variable with a reference level"): level
        for name, level in view.references.items()
    }
    per = {
        find(name, names, "a variable with a unit for its ratio"): amount for name, amount in view.per.items()
    }
    variables, values = [regressor(data, name) for name in names], [data.numbers(name) for name in names]
    return ratios_of(endpoint, variables, np.column_stack(values), references, per)


def regressor(data: Reviewed, name: str) -> Variable:
    if data.kind(name) == "date":
        raise InputError(
            f'"{name}" holds dates, which have no ratio. Use a year, or the time between two dates.'
        )
    return variable_of(data.assembly.columns[name], data.assembly.frame[name], data.assembly)


def explanatory_columns(data: Reviewed, outcome: Outcome | None) -> list[str]:
    """The columns that an outcome can be compared by: all but those that it is made of."""
    outcome = outcome or data.recipe.outcome
    parts = filter(None, (outcome.column, outcome.time) if outcome else ())
    own = {STUDY_OUTCOME, *(find(name, data.assembly.columns, "the outcome") for name in parts)}
    return [name for name in data.groupable if name not in own]


def _explanatory(data: Reviewed, name: str, outcome: Outcome | None) -> str:
    if (name := data.named(name)) not in explanatory_columns(data, outcome):
        raise InputError(f'"{name}" is part of the outcome. Choose another variable.')
    return name
