"""Every method by name. Pages and the command line know methods only through this."""

from dataclasses import dataclass
from typing import Any

from engine.errors import InputError
from engine.models.balancing import Balancing
from engine.models.calibration import INNER_FOLDS, CalibratedClassifier
from engine.models.parts import CLASSIFIERS, SELECTORS, Part, Setting
from engine.models.pipeline import ClinicalPipeline
from engine.recipe import Analysis, Recipe

BASELINE = "baseline"
CLINICAL_SCORE = "clinical-score"
YARDSTICKS = (BASELINE, CLINICAL_SCORE)


@dataclass(frozen=True)
class Method:
    """Every method takes an outcome of two or more classes."""

    name: str
    label: str
    classifier: str
    selector: str | None = None
    balancing: Balancing = "none"
    citation: str | None = None
    default: bool = False

    @property
    def parts(self) -> list[Part]:
        return [CLASSIFIERS[self.classifier], *([SELECTORS[self.selector]] if self.selector else [])]

    @property
    def complexity(self) -> int:
        """How hard it is to explain to a committee; only the order matters."""
        return max(part.complexity for part in self.parts)

    def pipeline(self, setting: Setting) -> ClinicalPipeline:
        classifier = CLASSIFIERS[self.classifier]
        return ClinicalPipeline(
            classifier.build(setting),
            selector=SELECTORS[self.selector].build(setting) if self.selector else None,
            scaling=classifier.scaling,
            balancing=self.balancing,
            categorical=setting.cohort.categorical,
            usable=setting.score() if self.name == CLINICAL_SCORE else setting.cohort.predictors,
            random_state=setting.seed,
        )

    def build(self, setting: Setting) -> Any:
        """The validated estimator, ready to be fitted on a training fold."""
        if self.name == BASELINE:
            return CLASSIFIERS[BASELINE].build(setting)
        if self.name == CLINICAL_SCORE:
            # A logistic curve through one column is its own recalibration.
            return self.pipeline(setting)
        return CalibratedClassifier(self.pipeline(setting), setting.seed)

    def seconds(self, rows: int, variables: int, analysis: Analysis) -> float:
        """A guess at one fit's time on one core, calibration included."""
        one_fit = sum(
            part.seconds(rows / 1000, variables / 100) * (part.full if analysis.preset == "full" else 1)
            for part in self.parts
        )
        return one_fit * (INNER_FOLDS * 0.8 if self.selector else 1)


CATALOGUE = {
    method.name: method
    for method in (
        Method(BASELINE, "No model (cohort rate)", BASELINE),
        Method(CLINICAL_SCORE, "Clinical score", "score"),
        Method("logistic", "Logistic regression", "logistic", default=True),
        Method("random-forest", "Random forest", "random-forest", default=True),
        Method(
            "aco-knn",
            "Ant colony + kNN",
            "knn",
            "aco",
            citation="Al-Ebbini 2023, Intelligent Automation & Soft Computing, doi:10.32604/iasc.2023.030100",
            default=True,
        ),
    )
}


def method_named(name: str) -> Method:
    if name not in CATALOGUE:
        raise InputError(f'There is no method "{name}". The methods are {", ".join(CATALOGUE)}.')
    return CATALOGUE[name]


def methods_of(recipe: Recipe) -> list[Method]:
    """The methods to run; the baseline, and the clinical score if there is one, are always among them."""
    yardsticks = YARDSTICKS if recipe.clinical_score else [BASELINE]
    names = recipe.methods or [name for name, method in CATALOGUE.items() if method.default]
    return [method_named(name) for name in dict.fromkeys([*yardsticks, *names])]
