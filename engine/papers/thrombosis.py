"""The genetic-programming discriminant, as the thrombosis paper ran it."""

import numpy as np
import pandas as pd
from sklearn.utils import gen_batches

from engine.arrays import Floats
from engine.catalogue.context import FitContext
from engine.catalogue.methods import CATALOGUE, confined
from engine.cohort.metadata import Cohort
from engine.models import ClinicalPipeline
from engine.models.discrimination import training_auroc
from engine.models.published.discriminant import PAPER_GENERATIONS, PUBLISHED, Formula
from engine.models.training import fit_on
from engine.papers.findings import AnyFinding, Bars, Equation, Findings, Grid, Lines, Paper, Workbook
from engine.papers.formula_workbook import MAX_ROWS, formula_workbook
from engine.papers.protocol import as_the_papers_do, column_names
from engine.recipe import Recipe
from engine.tables import as_categories
from engine.text import counted
from engine.validation.comparison import ValidationResult
from engine.validation.tasks import Task, training_of, trains

METHOD = "genetic-programming"
_BATCH = 5_000
# The paper's own, whatever the user's model has, since the validated figures are taken at this price too.
_PENALTY = PUBLISHED["missed_case_penalty"]
_THRESHOLD = 1 / (1 + _PENALTY)


def _hit_rates(title: str, note: str, flagged: Floats, cohort: Cohort) -> Grid:
    """By the outcome column's own values, before any grouping. `flagged` is by known row, NaN if unscored."""
    known, metadata = cohort.weights > 0, cohort.metadata
    is_case = cohort.y[known] == metadata.event
    grades = (
        np.array(metadata.classes)[cohort.y]
        if cohort.time is not None
        else as_categories(cohort.context[metadata.outcome])
    )
    rows = pd.DataFrame(
        {
            "grade": pd.Categorical(grades)[known],
            "case": is_case,
            "hit": np.where(is_case, flagged, 1 - flagged),
        }
    )
    table = [
        {
            "Grade": str(grade),
            "Should be": "Flagged" if case else "Cleared",
            "Rows": len(part),
            "Hit rate": float(part["hit"].mean()),
        }
        for (grade, case), part in rows.dropna().groupby(["grade", "case"], observed=True)
    ]
    return Grid(title=title, note=note, rows=table)


def published(cohort: Cohort, context: FitContext) -> Findings:
    """Scored on the rows that it evolved on, as the paper's test rows include its training rows."""
    training, event = as_the_papers_do(cohort, context), cohort.metadata.event
    pipeline = CATALOGUE[METHOD].pipeline(context)
    pipeline.classifier.set_params(**PUBLISHED, n_generations=context.budget(500, PAPER_GENERATIONS))
    model = fit_on(pipeline, training).classifier_

    def values_of(X: Floats) -> Floats:
        values = np.zeros((len(X), len(cohort.metadata.classes)))
        values[:, model.formula_codes_] = np.nan_to_num(model.formula_values(pipeline.encoded(X)))
        return values

    values = values_of(training.X)
    flagged, cases = values[:, event] > 0, training.y == event
    # A large cohort's training rows are a sample, and the grades are counted over everyone.
    batches = gen_batches(len(cohort.X), _BATCH)
    everyone = np.concatenate([values_of(cohort.X[rows])[:, event] > 0 for rows in batches])[
        cohort.weights > 0
    ]
    names = column_names(pipeline.encoder_, pipeline.chosen_, cohort)
    note = f"On its own training rows, with a missed case costing {_PENALTY:g} false alarms."
    panels = [
        _hit_rates("Hit rate for each grade, by the paper's protocol", note, everyone.astype(float), cohort),
        Equation(
            title="The formula that the paper's protocol evolves",
            note=model.formulas()[0].note,
            text="\n".join(each.text(names) for each in model.formulas()),
        ),
    ]
    sensitivity = np.average(flagged[cases], weights=training.weights[cases])
    return Findings(auroc=training_auroc(values, training), headline=float(sensitivity), panels=panels)


def _flagged(result: ValidationResult, cohort: Cohort) -> Floats:
    """Each known row's share of repeats in which its held-out risk was worth flagging."""
    held_out, metadata = result.held_out, cohort.metadata
    flagged = np.ma.array(held_out.probabilities[..., metadata.event] > _THRESHOLD, mask=~held_out.scored)
    return flagged.mean(axis=0).filled(np.nan)[cohort.weights > 0]


def validated_sensitivity(result: ValidationResult, cohort: Cohort) -> float:
    """At the paper's price for a missed case, it pays to flag any risk above 1 in 21."""
    held_out, event = result.held_out, cohort.metadata.event
    cases = held_out.scored & (held_out.y == event)
    flagged = held_out.probabilities[..., event] > _THRESHOLD
    return float(np.average(flagged, weights=cases * held_out.weights))


def from_validation(result: ValidationResult, cohort: Cohort) -> list[AnyFinding]:
    note = f"On held-out patients, at the same price: any risk above 1 in {1 + _PENALTY:g} is flagged."
    return [_hit_rates("Hit rate for each grade, validated", note, _flagged(result, cohort), cohort)]


def _evolved(formula: Formula) -> str:
    if n_evolved := sum(len(term) > 1 for term in formula.terms):
        return f"Evolution added {counted(n_evolved, 'term')} to the plain sum of variables."
    return "No evolved term did clearly better than a plain sum of variables."


def experiments(cohort: Cohort, context: FitContext) -> Findings:
    """The final model's own search again: the seed is the same, so this is the Patient screen's formula."""
    known = learnt = cohort.weights > 0
    if cohort.folds is not None and isinstance(context.analysis, Recipe):
        learnt = known & trains(Task(METHOD), cohort.folds[None], context.analysis)
    training = training_of(cohort).take(learnt).subsample(context.max_cells, context.seed)
    pipeline: ClinicalPipeline = fit_on(CATALOGUE[METHOD].pipeline(context), training)
    model, metadata = pipeline.classifier_, cohort.metadata
    names = column_names(pipeline.encoder_, pipeline.chosen_, cohort)
    targets = [
        metadata.event_label if len(metadata.classes) == 2 else metadata.classes[code]
        for code in model.formula_codes_
    ]
    generations = [step["iteration"] for step in model.history_]

    def by_generation(title: str, y: str, note: str, values: Floats) -> Lines:
        series = {
            target: (generations, column.tolist()) for target, column in zip(targets, values.T, strict=True)
        }
        return Lines(title=title, note=note, x="Generation", y=y, series=series)

    sheet = formula_workbook(model, pipeline.encoded(cohort.X[known]), names, targets, cohort)
    panels: list[AnyFinding] = [
        Equation(
            title=f"The formula for {target}",
            note=f"Higher means more risk, and above 0 is flagged. {_evolved(formula)} {formula.note}",
            latex=formula.latex(names),
            text=formula.text(names),
        )
        for target, formula in zip(targets, model.formulas(), strict=True)
    ]
    panels += [
        by_generation(
            "Fitness by generation",
            "Best fitness",
            "Of the search for the first term. A search score, not performance.",
            model.best_fitness_,
        ),
        by_generation("Size by generation", "Nodes in the best term", "", model.best_sizes_),
        Bars(
            title="Dominant variables",
            x="Share of the change in risk when shuffled",
            labels=[names[at] for at in model.dominant_],
            values=model.dominance_[model.dominant_].tolist(),
        ),
        Workbook(
            title="The formula as a spreadsheet",
            note=f"It holds patient rows, up to {MAX_ROWS:,}.",
            content=sheet,
        ),
    ]
    return Findings(panels=panels)


def comparisons(context: FitContext) -> dict[str, list[str]]:
    subset = [at for at in context.cohort.predictors if context.cohort.names[at] in context.analysis.subset]
    return {"All tests against your chosen subset": [METHOD, confined(METHOD, subset)]} if subset else {}


PAPER = Paper(
    name="thrombosis",
    title="Genetic programming",
    method=METHOD,
    citation="Werner and Fogarty. Genetic programming applied to collagen disease and thrombosis",
    why="The paper scores its formula on rows that it was evolved on, and calls the share of cases caught accuracy.",
    metric="Cases caught, at 20 false alarms to a miss",
    published=published,
    validated_headline=validated_sensitivity,
    experiments=experiments,
    comparisons=comparisons,
    from_validation=from_validation,
)
