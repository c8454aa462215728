"""Somebody else's model, from its printed coefficients or as a column of its risks."""

from datetime import date
from typing import Literal

import numpy as np
from pydantic import Field

from engine.additive.form import (
    AdditiveForm,
    Cause,
    Data,
    HazardsForm,
    LinearPredictor,
    LogisticForm,
    Term,
    Transform,
)
from engine.bedside.portable.model_file import FORMAT, VERSION, ModelFile, ModelInput
from engine.bedside.portable.units import accepted_units
from engine.cohort.units import quantity_named, unit_in, without_unit
from engine.errors import InputError
from engine.recipe.cohort import TimeUnit
from engine.tables import level_key
from engine.tables.numbers import typed_number
from engine.text import amount

CATEGORY = "category"
ENTERS_AS: dict[str, Transform] = {
    "as it is": "none",
    "natural log": "log",
    "log base 10": "log10",
    "log base 2": "log2",
    "square root": "sqrt",
    "square": "square",
    "1 if over": "over",
    "1 if at least": "from",
    CATEGORY: "none",
}
_TYPED = "Typed in from its printed coefficients. Check them against the source."


class TypedTerm(Data):
    """coefficient * (the variable as it `enters` - `minus`) / `per`. `at` is a cut-off, or a category's name."""

    variable: str = Field(min_length=1)
    coefficient: float
    enters: str = "as it is"
    unit: str | None = None
    at: str | float | None = None
    minus: float = 0.0
    per: float = Field(1.0, gt=0)


class TypedModel(Data):
    """With `ratios`, each coefficient is an odds or hazard ratio.

    A logistic model has an `intercept`. A Cox model has `survival`, pairs of a time and the baseline survival
    then, which is that of a patient whose terms add up to `centre`.
    """

    name: str = Field(min_length=1)
    event: str = Field(min_length=1)
    kind: Literal["logistic", "cox"]
    terms: tuple[TypedTerm, ...] = Field(min_length=1)
    ratios: bool = False
    intercept: float | None = None
    survival: tuple[tuple[float, float], ...] = ()
    centre: float = 0.0
    horizon: float | None = Field(None, gt=0)
    unit: TimeUnit | None = None
    source: str = ""


def typed_model_file(typed: TypedModel) -> ModelFile:
    by_variable: dict[str, list[TypedTerm]] = {}
    for term in typed.terms:
        by_variable.setdefault(level_key(term.variable), []).append(_checked(term, typed.ratios))
    inputs, terms, constant = [], [], 0.0
    for column, lines in enumerate(by_variable.values()):
        if any(line.enters == CATEGORY for line in lines):
            item, term_of_levels = _category(lines, column)
            terms.append(term_of_levels)
        else:
            item = _number(lines)
            terms += [_term(line, column) for line in lines]
            constant -= sum(line.coefficient * line.minus / line.per for line in lines)
        inputs.append(item)
    if typed.horizon and not typed.unit:
        raise InputError("Give the horizon's unit of time.")
    predictor = LinearPredictor(intercept=constant, terms=terms)
    form = _hazards(typed, predictor) if typed.kind == "cox" else _logistic(typed, predictor)
    method = "Cox model" if typed.kind == "cox" else "Logistic model"
    return _model_file(typed.name, method, typed.event, typed.horizon, typed.unit, inputs, form).changed(
        source=typed.source, notes=[_TYPED]
    )


def _model_file(
    name: str,
    method: str,
    event: str,
    horizon: float | None,
    unit: TimeUnit | None,
    inputs: list[ModelInput],
    form: AdditiveForm,
) -> ModelFile:
    event = f"{event} within {amount(horizon, unit)}" if horizon and unit else event
    return ModelFile(
        format=FORMAT,
        version=VERSION,
        name=name,
        method=method,
        made=date.today(),
        question=f"What is a patient's risk of {event}?",
        event=event,
        horizon=horizon,
        time_unit=unit if horizon else None,
        inputs=tuple(inputs),
        form=form,
    ).with_checks()


def _checked(line: TypedTerm, ratios: bool) -> TypedTerm:
    if line.enters not in ENTERS_AS:
        raise InputError(
            f'{line.variable} cannot enter "{line.enters}". Choose from: {", ".join(ENTERS_AS)}.'
        )
    needs_at = line.enters == CATEGORY or ENTERS_AS[line.enters] in ("over", "from")
    if needs_at and line.at is None:
        raise InputError(f"{line.variable}: give the {'category' if line.enters == CATEGORY else 'cut-off'}.")
    if line.at is not None and not needs_at:
        raise InputError(f'{line.variable} enters "{line.enters}", which takes no cut-off or category.')
    if ratios and line.coefficient <= 0:
        raise InputError(f"{line.variable}: a ratio must be above 0. A reference category's is 1.")
    return line.changed(coefficient=np.log(line.coefficient)) if ratios else line


def _term(line: TypedTerm, column: int) -> Term:
    cut_off = 0.0 if line.at is None else typed_number(str(line.at))
    slope = line.coefficient / line.per
    return Term(column=column, transform=ENTERS_AS[line.enters], centre=cut_off, slope=slope)


def _number(lines: list[TypedTerm]) -> ModelInput:
    name, units = lines[0].variable, {line.unit for line in lines if line.unit}
    if len(units) > 1:
        raise InputError(f"{name} is given in two units. Use one.")
    item = ModelInput(name=name, label=name, unit=next(iter(units), None))
    quantity = quantity_named(name)
    if quantity and (unit := quantity.named(item.unit) or unit_in(name, quantity)):
        most = float(quantity.convert(float(quantity.most), quantity.units[0], unit))
        accepted = accepted_units(quantity, unit)
        return item.changed(label=without_unit(name), unit=unit, units=accepted, possible=(0, most))
    return item


def _category(lines: list[TypedTerm], column: int) -> tuple[ModelInput, Term]:
    name = lines[0].variable
    if any(line.enters != CATEGORY or line.minus or line.per != 1 for line in lines):
        raise InputError(f'{name} is a category, so each of its lines must be one, with no "minus" or "per".')
    effects = {
        f"{line.at:g}" if isinstance(line.at, float) else str(line.at): line.coefficient for line in lines
    }
    if len(set(map(level_key, effects))) < len(lines):
        raise InputError(f"{name} has the same category twice.")
    if list(map(level_key, effects)) == ["yes"]:
        effects = {"No": 0.0} | effects
    if len(effects) < 2:
        raise InputError(
            f"{name}: add a line for its reference category, with a coefficient of 0 or a ratio of 1."
        )
    item = ModelInput(name=name, label=name, levels=tuple(effects), closed=True)
    return item, Term(column=column, levels=dict(enumerate(effects.values())))


def _logistic(typed: TypedModel, predictor: LinearPredictor) -> LogisticForm:
    if typed.intercept is None:
        raise InputError("Give the model's intercept. Without it there is no risk to check.")
    return LogisticForm(predictor=predictor.rescaled(1, typed.intercept))


def _hazards(typed: TypedModel, predictor: LinearPredictor) -> HazardsForm:
    if not typed.survival or typed.horizon is None:
        raise InputError("A Cox model needs the horizon, and its baseline survival then.")
    times, survival = np.array(sorted(pair for pair in typed.survival if pair != (0, 1)) or [(0, 1)]).T
    if (np.diff(times, prepend=0) <= 0).any():
        raise InputError("Give each time of the baseline survival once, and above 0.")
    if (survival <= 0).any() or (np.diff(survival, prepend=1) > 0).any():
        raise InputError("Baseline survival is a share, such as 0.95, and cannot rise with time.")
    if typed.horizon > times[-1]:
        raise InputError(
            f"The baseline survival ends at {times[-1]:g}, before the horizon of {typed.horizon:g}."
        )
    cause = Cause(
        name=typed.event,
        baseline=np.diff(-np.log(survival), prepend=0).clip(0).tolist(),
        predictors=(predictor.rescaled(1, -typed.centre),),
    )
    return HazardsForm(times=times.tolist(), horizon=typed.horizon, causes=(cause,))
