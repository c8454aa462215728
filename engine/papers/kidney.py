"""Naive Bayes into a forest, as the kidney paper ran it."""

import time
from typing import Any

import numpy as np
from sklearn.base import clone

from engine.catalogue.components import BALANCING, CLASSIFIERS
from engine.catalogue.context import FitContext
from engine.cohort.metadata import Cohort
from engine.models import BayesForestClassifier, Encoder
from engine.models.balancing import Balancing, balanced
from engine.models.discrimination import training_auroc
from engine.models.published.bayes_forest import PUBLISHED
from engine.models.training import Training, fit_on
from engine.papers.findings import Findings, Grid, Paper
from engine.papers.protocol import as_the_papers_do, right_at_equal_odds
from engine.validation.comparison import ValidationResult
from engine.validation.confusion import label_metrics
from engine.validation.estimates import mean_of

_COMPARATORS = ("naive-bayes", "random-forest", "svm", "pnn")
_BALANCINGS: tuple[Balancing, ...] = ("none", "smote", "class-weights")


def _scaled(cohort: Cohort, context: FitContext) -> Training:
    training = as_the_papers_do(cohort, context)
    encoder = fit_on(Encoder(cohort.metadata.categorical, "max-abs"), training)
    return training.with_features(encoder.transform(training.X))


def _split(training: Training, seed: int) -> tuple[Training, Training]:
    """One 80/20 split; with under five patients in a class, one of them is still tested."""
    tested = training.folds(min(5, int(np.bincount(training.y).min())), seed) == 0
    return training.take(~tested), training.take(tested)


def _metrics(model: Any, rows: Training) -> dict[str, float]:
    return label_metrics(rows.y, model.predict(rows.X), rows.weights)


def published(cohort: Cohort, context: FitContext) -> Findings:
    train, test = _split(_scaled(cohort, context), context.seed)
    model = fit_on(BayesForestClassifier(random_state=context.seed).set_params(**PUBLISHED), train)
    rows = [{"Rows": name, **_metrics(model, part)} for name, part in (("Training", train), ("Test", test))]
    note = f"One split, whose test part has {np.bincount(test.y).min()} rows in its smallest class."
    panel = Grid(title="Training against test", note=note, rows=rows)
    auroc = training_auroc(model.predict_proba(test.X), test)
    return Findings(auroc=auroc, headline=rows[1]["Accuracy"], panels=[panel])


def class_weighted_accuracy(result: ValidationResult, cohort: Cohort) -> float:
    """By the paper's class-weighted rule. The likeliest class would score well by predicting no rare event."""
    return mean_of(result.held_out, right_at_equal_odds(result, cohort)).value


def experiments(cohort: Cohort, context: FitContext) -> Findings:
    train, test = _split(_scaled(cohort, context), context.seed)
    hybrid = BayesForestClassifier(random_state=context.seed).set_params(**PUBLISHED)
    rows = []
    for name in ("bayes-forest", *_COMPARATORS):
        for balancing in _BALANCINGS:
            start = time.perf_counter()
            if name == "bayes-forest":
                model = fit_on(clone(hybrid).set_params(balancing=balancing), train)
            else:
                model = CLASSIFIERS[name].build(context)
                if name == "svm":
                    model.set_params(balancing="none")
                fit_on(model, balanced(train, balancing, context.seed))
            seconds, tested = time.perf_counter() - start, _metrics(model, test)
            rows.append(
                {"Model": CLASSIFIERS[name].label, "Balancing": BALANCING[balancing]}
                | {"Training F1": _metrics(model, train)["F1"], "Test F1": tested["F1"]}
                | {"Test MCC": tested["MCC"], "Test kappa": tested["Kappa"], "Training time (s)": seconds}
            )
    note = (
        "On the paper's single 80/20 split, so small differences are chance. Only training rows are balanced."
    )
    return Findings(panels=[Grid(title="No balancing, SMOTE and class weights", note=note, rows=rows)])


PAPER = Paper(
    name="kidney",
    title="Bayes + forest",
    method="bayes-forest",
    citation="Izonin et al. (2023). A hybrid two-ML-based classifier to predict the survival of kidney "
    "transplants one month after transplantation. CEUR Workshop Proceedings 3609",
    why="The paper tests on one fifth of the patients, once, so its figure is largely the luck of that split.",
    metric="Accuracy, by its class-weighted rule",
    published=published,
    validated_headline=class_weighted_accuracy,
    experiments=experiments,
    comparisons=lambda _: {"The paper's comparators": ["bayes-forest", *_COMPARATORS]},
)
