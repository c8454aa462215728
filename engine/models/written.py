"""A fitted model's additive form, in the variables' own units."""

from typing import Protocol, runtime_checkable

import numpy as np
from sklearn.linear_model import LogisticRegression

from engine.additive.form import AdditiveForm, CalibrationStep, LinearPredictor, LogisticForm, Term
from engine.arrays import Codes, Floats
from engine.models.calibration import CalibratedClassifier
from engine.models.encoding import Encoder
from engine.models.logistic import TunedLogisticClassifier
from engine.models.pipeline import ClinicalPipeline


@runtime_checkable
class Additive(Protocol):
    """A fitted estimator that can give its own form, on the columns that it was fitted on."""

    def additive_form(self) -> AdditiveForm | None: ...


def form_of(model: object) -> AdditiveForm | None:
    """The form that gives this model's risk of the second of two classes, or None if it has none."""
    match model:
        case Additive():
            return model.additive_form()
        case CalibratedClassifier():
            curve = model.slope_, model.offsets_, model.softening_, model.floor_
            return calibrated(form_of(model.estimator_), *curve)
        case ClinicalPipeline(imputer_=None):
            form = form_of(model.classifier_)
            return form and decoded(form, model.encoder_, model.chosen_)
        case TunedLogisticClassifier():
            return form_of(model.model_)
        case LogisticRegression() if len(model.classes_) == 2:
            terms = [Term(column=at, slope=slope) for at, slope in enumerate(model.coef_[0])]
            return LogisticForm(predictor=LinearPredictor(intercept=model.intercept_[0], terms=terms))
    return None


def calibrated(
    form: AdditiveForm | None, slope: float, offsets: Floats, softening: float, floor: float
) -> AdditiveForm | None:
    """The form followed by the curve of `rescaled`. Hazards cannot be, since it holds at one time only."""
    if not isinstance(form, LogisticForm):
        return None
    offset = offsets[1] - offsets[0]
    return form.calibrated(CalibrationStep(slope=slope, offset=offset, softening=softening, floor=floor))


def decoded(form: AdditiveForm, encoder: Encoder, columns: Codes) -> AdditiveForm:
    """A form on an encoder's output, rewritten on its input, whose variables are the cohort's `columns`."""
    return form.with_predictors(lambda predictor: _decoded(predictor, encoder, columns))


def _decoded(predictor: LinearPredictor, encoder: Encoder, columns: Codes) -> LinearPredictor:
    intercept, n_values = predictor.intercept, len(encoder.variable_)
    terms: dict[int, Term] = {}
    for term in (each for each in predictor.terms if each.column < n_values):
        at = term.column
        variable, centre, factor = encoder.variable_[at], encoder.centre_[at], encoder.factor_[at]
        if factor == 0:
            intercept += float(term.effect(0))
        elif np.isnan(encoder.level_[at]):
            transform = "asinh" if encoder.compressed_[at] else "none"
            terms[variable] = term.changed(transform=transform, centre=centre, scale=1 / factor)
        else:
            absent, present = term.effect((np.array([0, 1]) - centre) * factor)
            earlier = terms[variable].levels if variable in terms else None
            levels = (earlier or {}) | {int(encoder.level_[at]): present - absent}
            intercept, terms[variable] = intercept + absent, Term(column=at, levels=levels)
    missing = {variable: float(term.effect(encoder.fill_[variable])) for variable, term in terms.items()}
    for flag in (each for each in predictor.terms if each.column >= n_values):
        variable = encoder.flagged_[flag.column - n_values]
        measured, blank = flag.effect([0, 1])
        terms.setdefault(variable, Term(column=0))
        intercept, missing[variable] = intercept + measured, missing.get(variable, 0) + blank - measured
    placed = [terms[at].changed(column=int(columns[at]), missing=missing[at]) for at in sorted(terms)]
    return predictor.changed(intercept=intercept, terms=placed)
