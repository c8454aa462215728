"""The interchangeable parts of a method, each built for a cohort and a budget."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression

from engine.cohort.description import Description
from engine.cohort.names import find
from engine.errors import InputError
from engine.models.ant_colony import AntColonySelector
from engine.models.encoding import Scaling
from engine.models.forest import ForestClassifier
from engine.models.logistic import TunedLogisticClassifier
from engine.models.neighbours.classifier import NeighbourClassifier
from engine.recipe import Analysis


@dataclass(frozen=True)
class Setting:
    """What a builder may know: the variables' names and kinds, and the user's choices. No outcomes."""

    cohort: Description
    analysis: Analysis
    seed: int

    def budget(self, quick: Any, full: Any) -> Any:
        return quick if self.analysis.preset == "quick" else full

    def score(self) -> list[int]:
        if self.cohort.score is None:
            raise InputError("Name the column that holds the clinical score, to compare with it.")
        return [self.cohort.names.index(self.cohort.score)]

    def positions(self, names: tuple[str, ...]) -> list[int]:
        for left_out in self.cohort.excluded:
            if left_out.column in names:
                raise InputError(f'"{left_out.column}" is not among the variables. {left_out.reason}')
        return [self.cohort.names.index(find(name, self.cohort.names, "a variable")) for name in names]


@dataclass(frozen=True)
class Part:
    """`seconds` guesses one quick fit on one core from thousands of rows and hundreds of variables, and
    `full` is how many times longer the full preset takes. Both serve only the time estimate."""

    label: str
    build: Callable[[Setting], Any]
    seconds: Callable[[float, float], float] = lambda rows, variables: 0.02 + 0.05 * rows * variables
    full: float = 1.0
    scaling: Scaling = "standard"
    complexity: int = 5


def ant_colony(setting: Setting) -> AntColonySelector:
    selection = setting.analysis.selection
    return AntColonySelector(
        n_features=selection.max_variables,
        n_ants=setting.budget(24, None),
        n_iterations=setting.budget(20, 50),
        random_state=setting.seed,
        variable_size=not selection.fixed_size,
        categorical=setting.cohort.categorical,
        forced=setting.positions(selection.force),
        n_jobs=1,
    )


SELECTORS = {
    "aco": Part("Ant colony", ant_colony, lambda rows, _: 0.05 + 0.25 * min(rows, 5) ** 1.6, full=12),
}

CLASSIFIERS = {
    "baseline": Part("No model", lambda _: DummyClassifier(), complexity=0),
    "score": Part("Clinical score", lambda _: LogisticRegression(), complexity=0),
    "logistic": Part(
        "Logistic regression",
        lambda setting: TunedLogisticClassifier(setting.seed),
        lambda rows, variables: 0.08 + 0.12 * rows * variables,
        complexity=1,
    ),
    "knn": Part(
        "kNN",
        lambda setting: NeighbourClassifier(random_state=setting.seed),
        lambda rows, _: 0.01 + 0.005 * rows**2,
        scaling="robust",
    ),
    "random-forest": Part(
        "Random forest",
        lambda setting: ForestClassifier(setting.budget(200, 500), random_state=setting.seed),
        lambda rows, variables: 0.15 + 0.35 * min(rows, 10) * variables**0.5,
        full=2.5,
        complexity=4,
    ),
}
