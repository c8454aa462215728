"""Forest selection and score-band imputation, as the liver paper ran them."""

import numpy as np

from engine.catalogue.components import CLASSIFIERS, IMPUTERS, SELECTORS
from engine.catalogue.context import FitContext
from engine.catalogue.methods import CLINICAL_SCORE, confined
from engine.cohort.measurements import recognise
from engine.cohort.metadata import Cohort
from engine.models import ClinicalPipeline
from engine.models.discrimination import training_auroc
from engine.models.published.stepwise_forest import PUBLISHED
from engine.models.training import fit_on
from engine.papers.findings import Bars, Findings, Lines, Paper
from engine.papers.protocol import as_the_papers_do
from engine.text import words

_FOLDS = 10
_RANKED = 20


def published(cohort: Cohort, context: FitContext) -> Findings:
    """Imputes and selects on every patient, and only then cross-validates the forest."""
    training = as_the_papers_do(cohort, context)
    training = training.with_features(
        fit_on(IMPUTERS["score-bands"].build(context), training).transform(training.X)
    )
    budget = {"n_estimators": context.budget(80, 400), "max_rows": context.budget(1_500, 5_000)}
    selector = fit_on(SELECTORS["stepwise"].build(context).set_params(**PUBLISHED, **budget), training)
    forest = ClinicalPipeline(
        CLASSIFIERS["random-forest"].build(context).set_params(n_estimators=context.budget(60, 500)),
        categorical=cohort.metadata.categorical,
        usable=selector.get_support(indices=True),
    )
    aurocs = [
        training_auroc(
            fit_on(forest, training.take(rows)).predict_proba(training.X[held]), training.take(held)
        )
        for rows, held in training.splits(min(_FOLDS, int(np.bincount(training.y).min())), context.seed)
    ]
    labels = [variable.label for variable in cohort.metadata.variables]
    ranked = np.argsort(-selector.importances_, kind="stable")[:_RANKED]
    panels = [
        Bars(
            title="Importance ranking",
            note="Each variable is shuffled among the rows that a tree never saw.",
            x="Rise in out-of-bag log loss",
            labels=[labels[at] for at in ranked],
            values=selector.importances_[ranked].tolist(),
        ),
        Lines(
            title="AUROC as variables are added",
            note=f"The first {selector.support_.sum()} are kept. They were ranked on these same patients, "
            "so this is a search score, not performance.",
            x="",
            y="Out-of-bag AUROC",
            series={"AUROC": (selector.sizes_.tolist(), selector.aurocs_.tolist())},
            ticks=[labels[selector.ranking_[size - 1]] for size in selector.sizes_],
        ),
    ]
    return Findings(auroc=float(np.mean(aurocs)), headline=float(np.mean(aurocs)), panels=panels)


def comparisons(context: FitContext) -> dict[str, list[str]]:
    learners = [f"score-bands+stepwise+{name}" for name in ("xgboost", "decision-tree", "logistic")]
    compared = {
        "Learners on the selected variables": ["stepwise-forest", *learners],
        "Six imputers": [f"{name}+random-forest" for name in IMPUTERS],
    }
    cohort = context.cohort
    score = context.score() if cohort.score else context.severity()
    if score is not None:
        basics = [at for at in cohort.predictors if _is_basic(cohort.names[at])]
        forest = confined("random-forest", [score, *basics])
        itself = CLINICAL_SCORE if cohort.score else confined("logistic", [score])
        compared["Against the score, and a forest on the score with age, sex and BMI"] = [
            "stepwise-forest",
            forest,
            itself,
        ]
    return compared


def _is_basic(name: str) -> bool:
    known = recognise(name)
    return bool(known and known.name in ("Age", "BMI")) or not {"sex", "gender"}.isdisjoint(
        words(name).split()
    )


PAPER = Paper(
    name="liver",
    title="Stepwise forest",
    method="stepwise-forest",
    citation="Predicting short-term survival after liver transplantation using machine learning "
    "(Chang Gung Memorial Hospital)",
    why="The paper imputes and chooses variables on all patients before it splits them, so its test folds "
    "helped to choose.",
    metric="AUROC",
    published=published,
    validated_headline=lambda result, _: result.auroc.value,
    experiments=lambda cohort, context: Findings(),
    comparisons=comparisons,
)
