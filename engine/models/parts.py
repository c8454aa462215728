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
from engine.models import discriminant, lssvr
from engine.models.balancing import Balancing
from engine.models.encoding import Scaling
from engine.models.imputers import MELD_BANDS, Statistic
from engine.models.setting import Setting


@dataclass(frozen=True)
class Part:
    """`selects` marks a search that chooses variables, and `own_held_out` a fit that calibrates for free.

    For the time estimate only: `seconds` guesses one quick fit on one core from thousands of rows (n) and
    hundreds of variables (p), and `full` is how many times longer the full preset takes.
    `revision` rises by one whenever a release changes what the part predicts.
    """

    label: str
    build: Callable[[Setting], Any]
    seconds: Callable[[float, float], float] = lambda n, p: 0.01 + 0.02 * n * p
    full: float = 1.0
    scaling: Scaling = "standard"
    flag_gaps: bool = False
    complexity: int = 5
    selects: bool = False
    own_held_out: bool = False
    revision: int = 0


def _wrapper(selector: type, setting: Setting, fixed_size: bool = False) -> Any:
    selection = setting.analysis.selection
    return selector(
        selection.max_variables,
        *setting.budget((24, 20), (None, 50)),
        setting.seed,
        variable_size=not (fixed_size or selection.fixed_size),
        categorical=setting.cohort.categorical,
        forced=setting.positions(selection.force),
        n_jobs=1,
    )


def _wrapper_part(label: str, selector: type, **options: Any) -> Part:
    build = partial(_wrapper, selector, **options)
    return Part(
        label, build, lambda n, p: 0.08 + 0.42 * min(n, 5) ** 2 * min(5 * p, 1), full=12, selects=True
    )


def _stepwise(setting: Setting) -> Any:
    selection = setting.analysis.selection
    return models.ForestStepwiseSelector(
        selection.max_variables,
        setting.budget(80, 400),
        setting.seed,
        n_steps=setting.budget(5, None),
        max_rows=setting.budget(1_500, 5_000),
        fixed_size=selection.fixed_size,
        categorical=setting.cohort.categorical,
        forced=setting.positions(selection.force),
    )


def _score_bands(setting: Setting) -> Any:
    score, names = setting.severity(), setting.cohort.names
    directions = {names.index(name): way for name, way in setting.directions().items() if way != "both"}
    on_meld_scale = score is not None and "meld" in names[score].lower()
    bands = MELD_BANDS if on_meld_scale else len(MELD_BANDS) + 1
    return models.ScoreBandImputer(score, directions, bands, categorical=setting.cohort.categorical)


def _plain_imputer(statistic: Statistic) -> Part:
    def build(setting: Setting) -> Any:
        return models.ScoreBandImputer(statistic=statistic, categorical=setting.cohort.categorical)

    return Part(f"{statistic.capitalize()} imputation", build)


def _lssvr(label: str, optimizer: lssvr.estimators.Optimizer) -> Part:
    def build(setting: Setting) -> Any:
        budget = setting.budget(lssvr.QUICK, lssvr.FULL)
        return models.LogLSSVRClassifier(optimizer=optimizer, random_state=setting.seed, **budget)

    return Part(label, build, lambda n, p: 0.04 + 0.12 * n, full=7, scaling="none")


def _discriminant(setting: Setting) -> Any:
    return models.GeneticDiscriminant(
        **setting.budget(discriminant.QUICK, discriminant.FULL),
        random_state=setting.seed,
        event=setting.cohort.event,
        missed_case_penalty=setting.analysis.missed_case_penalty,
    )


def _top(size: int) -> Part:
    """The selector behind a short form."""

    def build(setting: Setting) -> Any:
        forced = setting.positions(setting.analysis.selection.force)
        return models.ForwardSelector(size, setting.cohort.categorical, forced)

    return Part(f"Best {size} variables", build, lambda n, p: 0.005 + 0.015 * n * p)


IMPUTERS = {
    "score-bands": Part("Score-band imputation", _score_bands),
    **{name: _plain_imputer(name) for name in ("mean", "median", "minimum", "maximum")},
    "cart": Part(
        "Tree imputation",
        lambda setting: models.TreeImputer(setting.cohort.categorical, setting.seed),
        lambda n, p: 0.02 + 0.8 * n * p**2,
    ),
}

SELECTORS = {
    "aco": _wrapper_part("Ant colony", models.AntColonySelector),
    "aco-fixed": _wrapper_part("Ant colony of fixed size", models.AntColonySelector, fixed_size=True),
    "ga": _wrapper_part("Genetic algorithm", models.GeneticSelector),
    "random-subsets": _wrapper_part("Random subsets", models.RandomSelector),
    "stepwise": Part(
        "Stepwise forest", _stepwise, lambda n, p: 0.15 + 0.2 * min(n, 1.5), full=16, selects=True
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
    "baseline": Part("No model", lambda _: DummyClassifier(), complexity=0, own_held_out=True),
    "score": Part("Clinical score", lambda _: LogisticRegression(), complexity=0, own_held_out=True),
    "logistic": Part(
        "Logistic regression",
        lambda setting: models.TunedLogisticClassifier(setting.seed),
        lambda n, p: 0.03 + 0.1 * n * p,
        complexity=2,
        own_held_out=True,
    ),
    "penalised-logistic": Part(
        "Penalised logistic",
        lambda setting: models.TunedLogisticClassifier(setting.seed),
        lambda n, p: 0.03 + 0.1 * n * p,
        scaling="robust",
        flag_gaps=True,
        complexity=1,
        own_held_out=True,
    ),
    "form": Part(
        "Short form", lambda _: LogisticRegression(C=0.3), lambda n, p: 0.01, scaling="robust", complexity=1
    ),
    "blend": Part(
        "Blend of three models",
        lambda setting: models.BlendClassifier(random_state=setting.seed),
        lambda n, p: 0.25 + 0.25 * min(n, 10) * p**0.5 + 0.3 * n * p,
        scaling="robust",
        flag_gaps=True,
        complexity=3,
        own_held_out=True,
    ),
    "random-forest": Part(
        "Random forest",
        lambda setting: models.ForestClassifier(setting.budget(150, 500), random_state=setting.seed),
        lambda n, p: 0.06 + 0.22 * min(n, 10) * p**0.5,
        full=3.3,
        complexity=4,
        own_held_out=True,
    ),
    "knn": Part(
        "kNN",
        lambda setting: models.NeighbourClassifier(random_state=setting.seed),
        lambda n, p: 0.01 + 0.005 * n**2,
        scaling="robust",
    ),
    "bayes-forest": Part(
        "Naive Bayes into a forest",
        lambda setting: models.BayesForestClassifier(random_state=setting.seed),
        lambda n, p: 0.09 + 0.04 * n + 0.04 * n * p,
        scaling="none",
    ),
    "llssvr-crpso": _lssvr("LLS-SVR + cautious PSO", "cautious-pso"),
    "llssvr-pso": _lssvr("LLS-SVR + plain PSO", "pso"),
    "llssvr-ga": _lssvr("LLS-SVR + genetic algorithm", "ga"),
    "genetic-programming": Part(
        "Genetic programming",
        _discriminant,
        lambda n, p: 0.04 + 0.15 * n,
        full=8,
        scaling="none",
        selects=True,
    ),
    "xgboost": Part(
        "XGBoost",
        lambda setting: models.BoostedClassifier(random_state=setting.seed),
        lambda n, p: 0.07 + 0.08 * n * p,
    ),
    "svm": Part(
        "Support vector machine",
        lambda setting: models.SupportVectorClassifier(setting.seed),
        lambda n, p: 0.01 + 0.045 * min(n, 5) ** 2,
    ),
    "neural-network": Part(
        "Neural network",
        lambda setting: MLPClassifier(
            (16,), solver="lbfgs", alpha=10.0, max_iter=100, random_state=setting.seed
        ),
        lambda n, p: 0.03 + 0.15 * n,
    ),
    "naive-bayes": Part("Naive Bayes", lambda _: models.NaiveBayesClassifier(), scaling="max-abs"),
    "pnn": Part(
        "Probabilistic neural network",
        lambda setting: models.ProbabilisticNetworkClassifier(setting.seed),
        lambda n, p: 0.02 + 0.5 * min(n, 1) ** 2,
        scaling="max-abs",
    ),
    "decision-tree": Part(
        "Decision tree",
        lambda setting: DecisionTreeClassifier(max_depth=4, min_samples_leaf=10, random_state=setting.seed),
    ),
}
