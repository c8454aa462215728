"""Ant colony selection with kNN, as the lung paper ran it."""

import numpy as np
from sklearn.base import clone

from engine.arrays import Codes
from engine.catalogue.components import SELECTORS
from engine.catalogue.context import FitContext
from engine.cohort.metadata import Cohort
from engine.models import AntColonySelector
from engine.models.balancing import balanced
from engine.models.correlation import without_duplicates
from engine.models.discrimination import training_auroc
from engine.models.published.ant_colony import PUBLISHED
from engine.models.training import Training, fit_on
from engine.papers.findings import Findings, Grid, Heatmap, Lines, Paper
from engine.papers.protocol import as_the_papers_do, curve, right_at_equal_odds
from engine.validation.comparison import ValidationResult
from engine.validation.estimates import mean_of
from engine.validation.tasks import training_of

ROUNDS = 5
_ODD_K = range(1, 30, 2)
_MAPPED_VARIABLES = 25


def _selector(context: FitContext, round_: int = 0) -> AntColonySelector:
    budget = {"n_ants": context.budget(24, None), "n_iterations": context.budget(20, 50), "max_rows": 5_000}
    return (
        SELECTORS["aco"].build(context).set_params(**PUBLISHED, **budget, random_state=context.seed + round_)
    )


def _prepared(cohort: Cohort, context: FitContext) -> Training:
    """Undersampled, and with one of each highly correlated pair blanked, before any split."""
    training = balanced(as_the_papers_do(cohort, context), "undersample", context.seed)
    if np.ptp(training.weights):
        # Equal numbers of rows are not equal classes once censoring has weighted them.
        training = balanced(training, "class-weights", context.seed)
    problem = _selector(context).problem(training)
    kept = problem.free[without_duplicates(np.arange(len(problem.free)), problem.correlations())]
    dropped = np.isin(np.arange(training.X.shape[1]), np.setdiff1d(problem.free, kept))
    return training.with_features(np.where(dropped, np.nan, training.X))


def published(cohort: Cohort, context: FitContext) -> Findings:
    training = _prepared(cohort, context)
    rounds = [fit_on(_selector(context, round_), training) for round_ in range(ROUNDS)]
    best = min(rounds, key=lambda selector: selector.cost_)
    problem = best.problem(training)
    columns = problem.columns(best.support_)
    votes = problem.score.index.held_out_votes(problem.k, columns)
    labels = np.array([variable.label for variable in cohort.metadata.variables])
    times = np.sum([selector.support_ for selector in rounds], axis=0)
    shown, caveat = _with_a_choice(rounds, training)
    panels = [
        Lines(
            title="Five rounds of convergence",
            note=f"{caveat}The paper reports the best round. This is a search score, not performance.",
            x="Iteration",
            y="Error in the search's own folds",
            series={f"Round {at}": curve(selector.history_) for at, selector in enumerate(shown, 1)},
        ),
        Lines(
            title="Accuracy against k",
            note="On the best round's variables, which were chosen to suit k = 5 on these same folds.",
            x="Neighbours (k)",
            y="Accuracy",
            series={"Accuracy": (list(_ODD_K), [1 - problem.score(k, columns) for k in _ODD_K])},
        ),
        _pheromone_map(shown, problem.free, labels, caveat),
        Grid(
            title="Variables chosen by the best round",
            rows=[
                {"Variable": str(labels[at]), f"Rounds that chose it, of {ROUNDS}": int(times[at])}
                for at in sorted(np.flatnonzero(best.support_), key=lambda at: -times[at])
            ],
        ),
    ]
    auroc = training_auroc(votes / votes.sum(axis=1, keepdims=True), problem.training)
    return Findings(auroc=auroc, headline=1 - best.cost_, panels=panels)


def _with_a_choice(
    rounds: list[AntColonySelector], training: Training
) -> tuple[list[AntColonySelector], str]:
    """Rounds worth drawing, and a caveat: where the paper's size takes every variable, no ant has a choice."""
    problem = rounds[0].problem(training)
    if not (n_free := len(problem.free)) == problem.sizes[-1] > 1:
        return rounds, ""
    size = int(rounds[0].support_.sum()) - n_free // 2
    caveat = f"The paper's search takes every variable here, so these ants were asked for only {size}. "
    return [fit_on(clone(each).set_params(n_features=size), training) for each in rounds], caveat


def _pheromone_map(rounds: list[AntColonySelector], free: Codes, labels: np.ndarray, caveat: str) -> Heatmap:
    """The rounds' mean trail, since any one ends as a block over its own best subset."""
    trail = np.mean([each.pheromone_ / (each.pheromone_.max() or 1.0) for each in rounds], axis=0)
    free = free if len(free) else np.arange(len(labels))
    mapped = free[np.argsort(-trail.sum(axis=0)[free], kind="stable")[:_MAPPED_VARIABLES]]
    return Heatmap(
        title="Pheromone map",
        note=f"{caveat}The mean of the {ROUNDS} rounds' last trails. A dark cell joins two variables that were "
        "often chosen together.",
        z="Pheromone, as a share of the most",
        columns=labels[mapped].tolist(),
        rows=labels[mapped].tolist(),
        values=trail[np.ix_(mapped, mapped)].round(3).tolist(),
    )


def balanced_accuracy(result: ValidationResult, cohort: Cohort) -> float:
    """The accuracy there would be if the classes were equally common, as undersampling makes them."""
    prior = training_of(cohort).prior
    return mean_of(
        result.held_out, right_at_equal_odds(result, cohort) / (len(prior) * prior[cohort.y])
    ).value


def experiments(cohort: Cohort, context: FitContext) -> Findings:
    training = as_the_papers_do(cohort, context)
    searches = [SELECTORS[name] for name in ("aco", "ga", "random-subsets")]
    panel = Lines(
        title="Three searches on one budget",
        note="If random subsets do as well, a flat curve means stagnation and not success.",
        x="Iteration",
        y="Search score (lower is better)",
        series={part.label: curve(fit_on(part.build(context), training).history_) for part in searches},
    )
    return Findings(panels=[panel])


PAPER = Paper(
    name="lung",
    title="Ant colony",
    method="aco-knn",
    citation="Al-Ebbini (2023). An efficient allocation for lung transplantation using ant colony "
    "optimization. doi:10.32604/iasc.2023.030100",
    why="The paper scores the chosen variables on the folds that chose them, and reports the best of five rounds.",
    metric="Accuracy with equal classes",
    published=published,
    validated_headline=balanced_accuracy,
    experiments=experiments,
    comparisons=lambda _: {
        "Searches": ["aco-knn", "ga-knn", "random-knn"],
        "The colony with one plain kNN, as in the paper": ["aco+knn", "aco-fixed+knn", "aco+knn+undersample"],
        "Classifiers on the colony's variables": ["aco-knn", "aco+svm", "aco+neural-network"],
    },
)
