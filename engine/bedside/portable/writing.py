"""Writing a study's model as a model file, with nothing in it that could point to one patient."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from engine.additive.form import AdditiveForm, HazardsForm, LinearPredictor, Term, columns_of
from engine.arrays import Codes, Floats
from engine.bedside.model import Bedside
from engine.bedside.portable.model_file import (
    FORMAT,
    SAME_RISK,
    VERSION,
    Limits,
    ModelFile,
    ModelInput,
    fingerprint,
    significant,
)
from engine.bedside.portable.units import accepted_units
from engine.catalogue.methods import Method
from engine.cohort.assembly.linking import MAIN
from engine.cohort.filters import describe
from engine.cohort.metadata import Cohort, Variable, count_patients
from engine.cohort.new_data.coding import only_answers, possible_values
from engine.cohort.units import units_of, without_unit
from engine.errors import InputError
from engine.models.written import form_of
from engine.recipe import ColumnSpec, Recipe
from engine.tables import level_key
from engine.tables.picking import is_among
from engine.text import counted, listed

# A category, or a variable, that fewer patients have is withheld.
FEWEST_PATIENTS = 5
_ADDITIVE = {"logistic", "penalised-logistic", "form", "score", "additive", "cox"}
_STORES_ROWS = ("knn", "llssvr", "svm", "pnn")
_COMPARED_ROWS, _SHORTEST_WORD = 300, 4


def why_not_additive(method: Method, n_classes: int) -> str | None:
    """Why a method's model cannot be written down or leave its study, if it cannot."""
    if n_classes > 2:
        return "Only a model of two outcomes can be written down. Group the outcomes into two."
    if any(name in method.classifier for name in _STORES_ROWS):
        return f"{method.label} predicts from stored rows of patients, so it cannot leave the study."
    if method.classifier not in _ADDITIVE or method.imputer:
        return f"{method.label} is not a sum of one term for each variable, so it has no equation."
    return None


@dataclass(frozen=True)
class Exported:
    """A form on `inputs` alone. `columns` are their places in the cohort, and `codes` each one's stored values."""

    form: AdditiveForm
    inputs: list[ModelInput]
    columns: list[int]
    codes: list[Floats]

    def rows(self, X: Floats) -> Floats:
        """The cohort's rows as the form takes them. A withheld category becomes a blank."""
        rows = X[:, self.columns]
        for at, codes in enumerate(self.codes):
            if len(codes):
                found = rows[:, at, None] == codes
                rows[:, at] = np.where(found.any(axis=1), found.argmax(axis=1), np.nan)
        return rows


def exported(form: AdditiveForm, cohort: Cohort, order: list[int]) -> Exported:
    """The form in the variables' own units, and what may be said of each. `order` ranks the cohort's columns."""
    used = set(columns_of(form))
    described = {at: _described(cohort, at) for at in order if at in used}
    kept = {at: found for at, found in described.items() if found}
    if not kept:
        raise InputError("This model uses no variable, so there is nothing to write down.")

    def rewritten(predictor: LinearPredictor) -> LinearPredictor:
        intercept, terms = predictor.intercept, []
        for term in predictor.terms:
            if term.column in kept:
                constant, plain = _plain(term, *kept[term.column])
                terms.append(plain.changed(column=list(kept).index(term.column)))
            else:
                constant = term.missing or 0.0
            intercept += constant
        return predictor.changed(intercept=intercept, terms=sorted(terms, key=lambda term: term.column))

    inputs, codes = zip(*kept.values(), strict=True)
    return Exported(form.with_predictors(rewritten), list(inputs), list(kept), list(codes))


def _plain(term: Term, item: ModelInput, codes: Floats) -> tuple[float, Term]:
    """A constant, and the term less it: the commonest level adds 0, and a straight line is per unit."""
    if item.levels:
        effects = term.effect(codes)
        constant = float(effects[int(item.typical)])
        plain = Term(column=0, levels=dict(enumerate((effects - constant).tolist())))
    elif term.transform == "none" and not term.knots:
        constant = -term.slope * term.centre / term.scale
        plain = Term(column=0, slope=term.slope / term.scale)
    else:
        constant, plain = 0.0, term
    return constant, plain.changed(missing=None if term.missing is None else term.missing - constant)


def _described(cohort: Cohort, at: int) -> tuple[ModelInput, Floats] | None:
    """The input and the stored values of its levels, or None if too few patients have it."""
    variable, column = cohort.metadata.variables[at], cohort.X[:, at]
    values, patients = column[~np.isnan(column)], cohort.groups[~np.isnan(column)]
    if count_patients(patients) < 2 * FEWEST_PATIENTS:
        return None
    item = ModelInput(name=variable.name, label=variable.label, gaps=round(1 - len(values) / len(column), 2))
    if variable.kind == "number" and not variable.two_valued:
        return _number(item, variable, _usual(values, patients)), np.empty(0)
    answers = only_answers(variable)
    stored = np.array([variable.low, variable.high] if variable.two_valued else range(len(variable.levels)))
    # A bare yes or no names nobody.
    common = [
        code
        for code, value in enumerate(stored)
        if answers or count_patients(patients[values == value]) >= FEWEST_PATIENTS
    ]
    if not common:
        return None
    levels = [(answers or variable.levels)[code] for code in common]
    shares = [round(float(np.mean(values == value)), 2) for value in stored[common]]
    return item.changed(levels=levels, shares=shares, closed=bool(answers)), stored[common].astype(float)


def _usual(values: Floats, patients: Codes) -> list[float]:
    """About the 5th, 50th and 95th percentiles, with several patients at or beyond each end."""
    order = np.argsort(values)

    def inner(rows: Codes) -> float:
        """The value at which these rows first cover enough patients."""
        seen: set[int] = set()
        for row in rows:
            seen.add(patients[row])
            if len(seen) == FEWEST_PATIENTS:
                break
        return values[row]

    low, median, high = np.quantile(values, [0.05, 0.5, 0.95], method="nearest")
    ends = max(low, inner(order)), median, min(high, inner(order[::-1]))
    # To about a twentieth of their span, which suits a pH of 7.31 as it does a year.
    decimals = 1 - int(np.floor(np.log10(ends[2] - ends[0]))) if ends[2] > ends[0] else 6
    rounded = [round(float(end), decimals) or significant(end, 2) for end in ends]
    return sorted(rounded)


def _number(item: ModelInput, variable: Variable, usual: list[float]) -> ModelInput:
    possible = [limit if np.isfinite(limit) else None for limit in possible_values(variable)]
    item = item.changed(unit=variable.unit, usual=usual, possible=possible)
    if known := units_of(variable):
        return item.changed(label=without_unit(item.label), unit=known[1], units=accepted_units(*known))
    return item


def model_file_of(bedside: Bedside, **described: object) -> tuple[ModelFile, Exported]:
    """`described` holds the fields that only the study knows: its name, evidence and so on."""
    predictor, cohort, outcome = bedside.predictor, bedside.cohort, bedside.recipe.outcome
    form = form_of(predictor.model)
    X = cohort.X[:: 1 + len(cohort.X) // _COMPARED_ROWS]
    given = predictor.probabilities(X[:, predictor.inputs])[:, 1]
    if form is None or outcome is None or not np.allclose(form.risk(X), given, 0, SAME_RISK):
        raise InputError(f"{bedside.label} has no equation that gives its risks exactly.")
    if isinstance(form, HazardsForm):
        statuses = (bedside.metadata.event_value, *outcome.competing)
        # A bare code means nothing without its column.
        names = [f"{outcome.column} = {each}" if len(each) < _SHORTEST_WORD else each for each in statuses]
        named = zip(form.causes, names, strict=True)
        form = form.changed(causes=[cause.changed(name=name) for cause, name in named])
    written = exported(form, cohort, predictor.inputs.tolist())
    influence = dict(zip(predictor.inputs.tolist(), predictor.importance.tolist(), strict=True))
    inputs = [
        item.changed(
            influence=round(influence[at], 9),
            plausible=_plausible(bedside.recipe, cohort.metadata.variables[at]),
            reading=_reading(bedside.metadata.readings[MAIN].get(item.name, ColumnSpec())),
        )
        for at, item in zip(written.columns, written.inputs, strict=True)
    ]
    fields = {
        "format": FORMAT,
        "version": VERSION,
        "made": date.today(),
        "question": _without_rare_criteria(bedside.metadata.question, bedside),
        "event": bedside.metadata.event_label,
        "horizon": outcome.horizon_time,
        "time_unit": outcome.unit if outcome.time else None,
        "outcome": outcome.changed(event=bedside.metadata.event_value),
        "unconfirmed": [bedside.metadata.label_of(name) for name in bedside.unconfirmed],
        "alerts": bedside.serious,
        "notes": _notes(bedside, form, written),
        "event_rate": round(bedside.metadata.event_rate, 4),
        "least_coverage": max(0.0, float(np.floor(predictor.least_coverage * 1e6)) / 1e6),
        "fitted_on": [fingerprint(written.rows(cohort.X))],
        "inputs": inputs,
        "form": written.form,
    }
    return ModelFile.model_validate(fields | described).with_checks(), written


def _without_rare_criteria(text: str, bedside: Bedside) -> str:
    """A filter lists the values that it keeps, which can be rare categories or the patients' own identifiers."""
    cohort = bedside.cohort
    names = {level_key(name): name for name in (*cohort.metadata.names, *cohort.context)}
    for rule in (rule for rule in bedside.recipe.filters if len(rule.values) > 1):
        common = []
        if name := names.get(level_key(rule.column)):
            column = cohort.column(name)
            patients = {value: np.unique(cohort.groups[is_among(column, (value,))]) for value in rule.values}
            common = [value for value in rule.values if len(patients[value]) >= FEWEST_PATIENTS]
        if len(common) < len(rule.values):
            kept = f"{describe(rule.changed(values=common))} or a rare value"
            text = text.replace(describe(rule), kept if common else f"{rule.column} is on the study's list")
    return text


def _plausible(recipe: Recipe, variable: Variable) -> Limits:
    names = {level_key(name) for name in (variable.name, variable.test) if name}
    rules = ((rule.low, rule.high) for name, rule in recipe.plausible.items() if level_key(name) in names)
    return next(rules, (None, None))


def _reading(spec: ColumnSpec) -> ColumnSpec:
    """Only what a value means. Another hospital's file has its own decimal mark."""
    percent = None if spec.percent_as_shown else False
    return ColumnSpec(missing=spec.missing, blank=spec.blank, graded=spec.graded or None, percent=percent)


def _notes(bedside: Bedside, form: AdditiveForm, written: Exported) -> list[str]:
    """The study's own warnings can quote a patient's value, so they are counted and not copied."""
    metadata = bedside.metadata
    scope = (caution for caution in bedside.study_cautions if caution not in metadata.cautions)
    notes = [_without_rare_criteria(each, bedside) for each in scope]
    if metadata.questions:
        about = dict.fromkeys(name for question in metadata.questions for name in question.columns)
        notes.append(f"The study had not answered its questions about {listed(about, 5)}.")
    if metadata.warnings:
        notes.append(f"The study had {counted(len(metadata.warnings), 'warning')}. Ask its authors.")
    names = {item.name for item in written.inputs}
    notes += [
        f'"{each.column}" was worked out from {listed(each.parts)}, and must be given ready made.'
        for each in bedside.recipe.derived
        if each.column in names
    ]
    thinned = [
        item.label
        for at, item in zip(written.columns, written.inputs, strict=True)
        if len(item.levels) < len(metadata.variables[at].levels)
    ]
    if thinned:
        notes.append(
            f"Categories of under {FEWEST_PATIENTS} patients are withheld from {listed(thinned, 5)}, and count "
            "as not measured."
        )
    if sparse := [metadata.variables[at].label for at in columns_of(form) if at not in written.columns]:
        notes.append(f"Left out, since too few patients had them: {listed(sparse, 5)}.")
    return notes
