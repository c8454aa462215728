"""The incremental value of markers over a base model: adjusted ratios, a likelihood-ratio test, and validation."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit, logit

from engine.arrays import Floats
from engine.cohort.holdout import NEVER_HELD_OUT, SET_ASIDE
from engine.cohort.metadata import FEW_PATIENTS, Cohort, Variable
from engine.errors import InputError
from engine.recipe import Outcome
from engine.recipe.markers import MarkerQuestion
from engine.review.endpoint import Endpoint
from engine.review.ratios import Ratios, ratios_of
from engine.review.terms import terms_of
from engine.statistics.collinearity import aliased
from engine.statistics.cox import fit_cox
from engine.statistics.logistic import fit_logistic
from engine.statistics.regression import ChiSquared, Fit, likelihood_ratio
from engine.text import listed
from engine.validation.estimates import HeldOut

# On terms of about one standard deviation. It only keeps a fold whose classes separate from diverging.
_RIDGE = 0.1


@dataclass(frozen=True)
class AddedValue:
    """All from the `cohort` of rows that have every variable. `base` and `extended` are held-out predictions."""

    cohort: Cohort
    ratios: Ratios
    test: ChiSquared
    freedom: int
    base: HeldOut
    extended: HeldOut


def added_value(
    cohort: Cohort, validated: HeldOut, outcome: Outcome, question: MarkerQuestion, code: int
) -> AddedValue:
    """For the class `code` against the rest, on the folds of `validated`.

    The ratios and the test use each patient's first row, and all of any follow-up. Validation refits both models
    in each fold, by logistic regression with censoring weights, which allows for competing events too.
    """
    names = [*question.base, *question.markers]
    variables = [cohort.metadata.variables[cohort.metadata.names.index(name)] for name in names]
    values = np.column_stack([_scaled(cohort, variable, question.logarithmic) for variable in variables])
    rows = np.isnan(values).sum(axis=1) == 0
    values, folds, cohort = values[rows], validated.folds[:, rows], cohort.take(rows)
    if rows.any() and not rows.all():
        fixed = not validated.even_folds
        cohort = cohort.reweighted(folds[0] - NEVER_HELD_OUT if fixed else None)
    outcomes = replace(cohort.outcomes, y=(cohort.y == code).astype(np.intp))
    blank = replace(
        validated,
        probabilities=np.full((*folds.shape, 2), np.nan),
        folds=folds,
        outcomes=outcomes,
        groups=cohort.groups,
    )
    if blank.rarest < FEW_PATIENTS:
        raise InputError(
            f"Fewer than {FEW_PATIENTS} tested patients with the event, or without it, have all of "
            f"{listed([variable.label for variable in variables], 4)} recorded. Choose variables with fewer gaps."
        )

    per = {name: 1.0 for name in names if name in question.logarithmic}
    blocks = [terms_of(variable, column)[1] for variable, column in zip(variables, values.T, strict=True)]
    X, n_base = np.hstack(blocks), sum(block.shape[1] for block in blocks[: len(question.base)])
    cause = outcomes.y if outcomes.cause is None else outcomes.cause
    everyone = np.arange(len(X))
    endpoint = Endpoint(everyone, cohort.groups, cause, cohort.time, outcome.unit, "", outcome.competing)
    endpoint = endpoint.first_rows()
    ratios = ratios_of(endpoint, variables, values, per=per)
    used = ~aliased(X[endpoint.rows])
    if not (freedom := int(used[n_base:].sum())):
        raise InputError("The marker only repeats the variables that it is added to. Choose another.")
    X, n_base = X[:, used], int(used[:n_base].sum())
    test = likelihood_ratio(_fit(X, endpoint), _fit(X[:, :n_base], endpoint))
    return AddedValue(cohort, ratios, test, freedom, _validated(X[:, :n_base], blank), _validated(X, blank))


def _scaled(cohort: Cohort, variable: Variable, logarithmic: Sequence[str]) -> Floats:
    values = cohort.X[:, cohort.metadata.names.index(variable.name)]
    recorded = values[~np.isnan(values)]
    if variable.name in logarithmic:
        if not can_double(variable) or (recorded <= 0).any():
            raise InputError(f"{variable.label} cannot count per doubling, which needs numbers above zero.")
        return np.log2(values)
    if variable.name == cohort.metadata.score and is_risk(variable):
        # A straight line in a risk fits badly, and a marker would get the credit for mending that.
        return logit(values.clip(1e-4, 1 - 1e-4))
    return values


def can_double(variable: Variable) -> bool:
    return variable.kind == "number" and not variable.two_valued and (variable.low or 0) > 0


def is_risk(variable: Variable) -> bool:
    """Whether its values all lie between 0 and 1."""
    spread = variable.kind == "number" and not variable.two_valued
    return spread and 0 <= (variable.low or 0) < (variable.high or 0) <= 1


def _fit(X: Floats, endpoint: Endpoint) -> Fit:
    X = X[endpoint.rows]
    if endpoint.time is None:
        return fit_logistic(np.c_[X, np.ones(len(X))], endpoint.event)
    return fit_cox(X, endpoint.time, endpoint.event)


def _validated(X: Floats, blank: HeldOut) -> HeldOut:
    X, risks = np.c_[X, np.ones(len(X))], np.full(blank.folds.shape, np.nan)
    # The intercept is all but free.
    penalty = np.r_[np.full(X.shape[1] - 1, _RIDGE), 1e-6]
    for repeat, folds in enumerate(blank.folds):
        for fold in np.unique(folds[folds >= 0]):
            training = (folds != fold) & (folds != SET_ASIDE) & blank.known
            if len(np.unique(blank.y[training])) < 2:
                raise InputError(
                    "Too few training patients have these variables. Choose some with fewer gaps."
                )
            fit = fit_logistic(X[training], blank.y[training], blank.weights[training], penalty=penalty)
            risks[repeat, folds == fold] = expit(X[folds == fold] @ fit.coefficients)
    return replace(blank, probabilities=np.stack([1 - risks, risks], axis=2))
