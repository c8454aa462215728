"""The interchangeable parts of a method, each built for a cohort and a budget."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.tree import DecisionTreeClassifier

from engine import models
from engine.catalogue.context import FitContext
from engine.models.balancing import Balancing
from engine.models.encoding import Scaling
from engine.models.imputers import MELD_BANDS, Statistic
from engine.models.published import lssvr
from engine.models.published.stepwise_forest import RANDOMISED
from engine.models.survival.cox import CoxHazards
from engine.models.survival.forest import SurvivalForest


@dataclass(frozen=True)
class Component:
    """`selects` marks a search that chooses variables, and `own_held_out` a fit that calibrates for free.

    For the time estimate only: `seconds` guesses one quick fit on one core from thousands of rows (n) and
    hundreds of variables (p), and `full` is how many times longer the full preset takes.
    `revision` rises by one whenever a release changes what the part predicts.
    """

    label: str
    build: Callable[[FitContext], Any]
    seconds: Callable[[float, float], float] = lambda n, p: 0.01 + 0.02 * n * p
    full: float = 1.0
    scaling: Scaling = "standard"
    flag_gaps: bool = False
    complexity: int = 5
    selects: bool = False
    own_held_out: bool = False
    revision: int = 0
    # Whether it learns from follow-up times, and gives the whole curve.
    curve: bool = False


def _wrapper(selector: type, context: FitContext, fixed_size: bool = False) -> Any:
    selection = context.analysis.selection
    return selector(
        selection.max_variables,
        *context.budget((16, 12), (None, 25)),
        context.seed,
        variable_size=not (fixed_size or selection.fixed_size),
        categorical=context.cohort.categorical,
        forced=context.positions(selection.force),
        max_rows=context.budget(1_500, 5_000),
        random_control=context.final and selector is not models.RandomSelector,
        n_jobs=1,
    )


def _wrapper_part(label: str, selector: type, **options: Any) -> Component:
    build = partial(_wrapper, selector, **options)
    return Component(
        label,
        build,
        lambda n, p: 0.06 + 0.25 * min(n, 2.25) ** 2 * min(5 * p, 1),
        full=12,
        selects=True,
        revision=1,
    )


def _stepwise(context: FitContext) -> Any:
    selection = context.analysis.selection
    return models.ForestStepwiseSelector(
        selection.max_variables,
        context.budget(40, 200),
        context.seed,
        n_steps=context.budget(4, None),
        max_rows=context.budget(6_000, 15_000),
        fixed_size=selection.fixed_size,
        categorical=context.cohort.categorical,
        forced=context.positions(selection.force),
    )


def _score_bands(context: FitContext) -> Any:
    score, names = context.severity(), context.cohort.names
    directions = {names.index(name): way for name, way in context.directions().items() if way != "both"}
    on_meld_scale = score is not None and "meld" in names[score].lower()
    bands = MELD_BANDS if on_meld_scale else len(MELD_BANDS) + 1
    return models.ScoreBandImputer(score, directions, bands, categorical=context.cohort.categorical)


def _plain_imputer(statistic: Statistic) -> Component:
    def build(context: FitContext) -> Any:
        return models.ScoreBandImputer(statistic=statistic, categorical=context.cohort.categorical)

    return Component(f"{statistic.capitalize()} imputation", build)


def _lssvr(label: str, optimizer: lssvr.estimators.Optimizer) -> Component:
    def build(context: FitContext) -> Any:
        budget = context.budget(lssvr.QUICK, lssvr.FULL)
        return models.LogLSSVRClassifier(optimizer=optimizer, random_state=context.seed, **budget)

    return Component(
        label,
        build,
        lambda n, p: 0.04 + 0.12 * n,
        full=7,
        scaling="robust",
        flag_gaps=True,
        own_held_out=True,
        revision=1,
    )


def _discriminant(context: FitContext) -> Any:
    return models.GeneticDiscriminant(
        n_generations=context.budget(40, 200),
        random_state=context.seed,
        event=context.cohort.event,
        missed_case_penalty=context.analysis.missed_case_penalty,
    )


def _top(size: int) -> Component:
    """The selector behind a short form."""

    def build(context: FitContext) -> Any:
        forced = context.positions(context.analysis.selection.force)
        return models.ForwardSelector(size, context.cohort.categorical, forced)

    return Component(f"Best {size} variables", build, lambda n, p: 0.005 + 0.015 * n * p)


IMPUTERS = {
    "score-bands": Component("Score-band imputation", _score_bands),
    **{name: _plain_imputer(name) for name in ("mean", "median", "minimum", "maximum")},
    "cart": Component(
        "Tree imputation",
        lambda context: models.TreeImputer(context.cohort.categorical, context.seed),
        lambda n, p: 0.02 + 0.8 * n * p**2,
    ),
}

SELECTORS = {
    "aco": _wrapper_part("Ant colony", models.AntColonySelector),
    "aco-fixed": _wrapper_part("Ant colony of fixed size", models.AntColonySelector, fixed_size=True),
    "ga": _wrapper_part("Genetic algorithm", models.GeneticSelector),
    "random-subsets": _wrapper_part("Random subsets", models.RandomSelector),
    "stepwise": Component(
        "Stepwise forest", _stepwise, lambda n, p: 0.1 + 0.12 * min(n, 9), full=16, selects=True, revision=2
    ),
}
FORM_SIZES = (3, 5, 8, 12, 20)
SELECTORS |= {f"top-{size}": _top(size) for size in FORM_SIZES}

BALANCING: dict[Balancing, str] = {
    "none": "No balancing",
    "undersample": "Undersampling",
    "smote": "SMOTE",
    "class-weights": "Class weights",
}

CLASSIFIERS = {
    "baseline": Component("No model", lambda _: DummyClassifier(), complexity=0, own_held_out=True),
    "score": Component("Clinical score", lambda _: LogisticRegression(), complexity=0, own_held_out=True),
    "logistic": Component(
        "Logistic regression",
        lambda context: models.TunedLogisticClassifier(context.seed),
        lambda n, p: 0.015 + 0.02 * n * p,
        complexity=2,
        own_held_out=True,
        revision=1,
    ),
    "penalised-logistic": Component(
        "Penalised logistic",
        lambda context: models.TunedLogisticClassifier(context.seed),
        lambda n, p: 0.015 + 0.02 * n * p,
        scaling="robust",
        flag_gaps=True,
        complexity=1,
        own_held_out=True,
        revision=1,
    ),
    "additive": Component(
        "Additive logistic",
        lambda context: models.AdditiveClassifier(context.seed),
        lambda n, p: 0.04 + 0.16 * n * p,
        scaling="robust",
        flag_gaps=True,
        complexity=1,
        own_held_out=True,
    ),
    "form": Component(
        "Short form",
        lambda _: LogisticRegression(C=0.3),
        lambda n, p: 0.01,
        scaling="robust",
        complexity=1,
        revision=1,
    ),
    "blend": Component(
        "Blend of three models",
        lambda context: models.BlendClassifier(random_state=context.seed, n_forest_trees=context.trees(150)),
        lambda n, p: 0.25 + 0.25 * min(n, 10) * p**0.5 + 0.3 * n * p,
        scaling="robust",
        flag_gaps=True,
        complexity=3,
        own_held_out=True,
        revision=3,
    ),
    "random-forest": Component(
        "Random forest",
        lambda context: models.ForestClassifier(
            context.trees(context.budget(150, 500)), random_state=context.seed
        ),
        lambda n, p: 0.06 + 0.22 * min(n, 10) * p**0.5,
        full=3.3,
        complexity=4,
        own_held_out=True,
        revision=2,
    ),
    "cox": Component(
        "Cox regression",
        lambda context: CoxHazards(**context.follow_up(), random_state=context.seed),
        lambda n, p: 0.03 + 0.02 * n + 0.1 * n * p,
        scaling="robust",
        flag_gaps=True,
        complexity=1,
        own_held_out=True,
        curve=True,
    ),
    "survival-trees": Component(
        "Survival trees",
        lambda context: SurvivalForest(
            **context.follow_up(), n_estimators=context.budget(300, 600), random_state=context.seed
        ),
        lambda n, p: 0.05 + 0.1 * n * p**0.25,
        full=2,
        revision=1,
        scaling="robust",
        complexity=4,
        own_held_out=True,
        curve=True,
    ),
    "extra-trees": Component(
        "Extremely randomised trees",
        lambda context: models.ForestClassifier(
            context.trees(context.budget(150, 500)), random_state=context.seed, **RANDOMISED
        ),
        lambda n, p: 0.03 + 0.1 * min(n, 10) * p**0.5,
        full=3.3,
        scaling="robust",
        own_held_out=True,
        revision=1,
    ),
    "weighted-knn": Component(
        "Distance-weighted kNN",
        lambda context: models.NeighbourEnsembleClassifier(context.budget(12, 36), context.seed),
        lambda n, p: 0.01 + 0.025 * n,
        full=3,
        scaling="robust",
        flag_gaps=True,
        revision=1,
    ),
    "knn": Component(
        "kNN",
        lambda context: models.NeighbourClassifier(random_state=context.seed),
        lambda n, p: 0.01 + 0.005 * n**2,
        scaling="robust",
    ),
    "bayes-forest": Component(
        "Naive Bayes into a forest",
        lambda context: models.BayesForestClassifier(context.trees(100), context.seed, scaling="none"),
        lambda n, p: 0.04 + 0.03 * min(n, 10) + 0.03 * n * p,
        scaling="robust",
        own_held_out=True,
        revision=2,
    ),
    "llssvr-crpso": _lssvr("LLS-SVR + cautious PSO", "cautious-pso"),
    "llssvr-pso": _lssvr("LLS-SVR + plain PSO", "pso"),
    "llssvr-ga": _lssvr("LLS-SVR + genetic algorithm", "ga"),
    "genetic-programming": Component(
        "Genetic programming",
        _discriminant,
        lambda n, p: 0.02 + 0.03 * n + 0.05 * n * p,
        full=3,
        scaling="none",
        selects=True,
        own_held_out=True,
        revision=2,
    ),
    "xgboost": Component(
        "XGBoost",
        lambda context: models.XGBoostClassifier(random_state=context.seed),
        lambda n, p: 0.07 + 0.08 * n * p,
        revision=1,
    ),
    "svm": Component(
        "Support vector machine",
        lambda context: models.SupportVectorClassifier(context.seed),
        lambda n, p: 0.01 + 0.045 * min(n, 5) * min(n, 20),
        revision=1,
    ),
    "neural-network": Component(
        "Neural network",
        lambda context: MLPClassifier(
            (16,), solver="lbfgs", alpha=10.0, max_iter=100, random_state=context.seed
        ),
        lambda n, p: 0.03 + 0.15 * n,
    ),
    "naive-bayes": Component("Naive Bayes", lambda _: models.NaiveBayesClassifier(), scaling="max-abs"),
    "pnn": Component(
        "Probabilistic neural network",
        lambda context: models.ProbabilisticNetworkClassifier(context.seed),
        lambda n, p: 0.02 + 0.5 * min(n, 1) ** 2,
        scaling="max-abs",
    ),
    "decision-tree": Component(
        "Decision tree",
        lambda context: DecisionTreeClassifier(max_depth=4, min_samples_leaf=10, random_state=context.seed),
    ),
}
