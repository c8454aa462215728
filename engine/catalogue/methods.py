"""Every method by name. Pages and the command line know methods only through this.

Any parts joined by "+" also name a method, as in "stepwise+logistic+smote".
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from engine.catalogue.components import BALANCING, CLASSIFIERS, FORM_SIZES, IMPUTERS, SELECTORS, Component
from engine.catalogue.context import QUICK_CELLS, FitContext
from engine.errors import InputError
from engine.models.balancing import Balancing
from engine.models.calibration import INNER_FOLDS, CalibratedClassifier
from engine.models.pipeline import ClinicalPipeline
from engine.models.selection.consensus import ConsensusPipeline
from engine.models.survival.pipeline import SurvivalPipeline
from engine.recipe import Analysis, Recipe

BASELINE = "baseline"
CLINICAL_SCORE = "clinical-score"
YARDSTICKS = (BASELINE, CLINICAL_SCORE)
# By the method that they come with. Where both run, the forms are the first's, so that they have a curve too.
_FORMS_OF = {
    "cox": {f"cox-short-{size}": size for size in FORM_SIZES},
    "penalised-logistic": {f"short-{size}": size for size in FORM_SIZES},
}
SHORT_FORMS = _FORMS_OF["penalised-logistic"] | _FORMS_OF["cox"]

_KINDS: dict[str, Any] = {
    "imputer": IMPUTERS,
    "selector": SELECTORS,
    "classifier": CLASSIFIERS,
    "balancing": BALANCING,
}
_SHUFFLED = "+shuffled"
# Rises by one whenever a release changes what all methods share: encoding, balancing or calibration.
FITTING_REVISION = 1
# Past this, one inner fold usually holds enough events to calibrate on.
_ROWS_FOR_ONE_REFIT = 4_000
_ONLY = re.compile(r"only-([0-9a-f]+)")


@dataclass(frozen=True)
class Method:
    """Every method takes an outcome of two or more classes. `only` confines it to some variables.

    The `control_of` another method is that method, validated on outcomes that were dealt out at random.
    """

    name: str
    label: str
    classifier: str
    selector: str | None = None
    imputer: str | None = None
    balancing: Balancing = "none"
    only: tuple[int, ...] | None = None
    control_of: str | None = None
    default: bool = False

    @property
    def shuffled(self) -> bool:
        return self.control_of is not None

    @property
    def control(self) -> str:
        """The name of its shuffled-outcome control."""
        return self.name + _SHUFFLED

    @property
    def parts(self) -> list[Component]:
        kinds = ("imputer", "selector", "classifier")
        return [_KINDS[kind][name] for kind in kinds if (name := getattr(self, kind))]

    @property
    def selects(self) -> bool:
        return any(part.selects for part in self.parts)

    @property
    def has_curve(self) -> bool:
        return CLASSIFIERS[self.classifier].curve

    @property
    def in_rounds(self) -> bool:
        """Whether its selector searches, and so runs in rounds that also calibrate it."""
        return self.selector is not None and SELECTORS[self.selector].selects

    @property
    def complexity(self) -> int:
        """How hard it is to explain to a committee; only the order matters."""
        return CLASSIFIERS[self.classifier].complexity

    @property
    def revision(self) -> int:
        """Recorded with its results, so that a run never mixes two versions of an algorithm."""
        return FITTING_REVISION + sum(part.revision for part in self.parts)

    def pipeline(self, context: FitContext) -> ClinicalPipeline:
        classifier = CLASSIFIERS[self.classifier]
        usable = [context.score()] if self.name == CLINICAL_SCORE else self.only or context.cohort.predictors
        kind = (
            SurvivalPipeline if self.has_curve else ConsensusPipeline if self.in_rounds else ClinicalPipeline
        )
        return kind(
            classifier.build(context),
            imputer=IMPUTERS[self.imputer].build(context) if self.imputer else None,
            selector=SELECTORS[self.selector].build(context) if self.selector else None,
            scaling=classifier.scaling,
            flag_gaps=classifier.flag_gaps,
            balancing=self.balancing,
            categorical=context.cohort.categorical,
            usable=list(usable),
            random_state=context.seed,
        )

    def build(self, context: FitContext) -> Any:
        """The validated estimator, ready to be fitted on a training fold."""
        if self.name == BASELINE:
            return CLASSIFIERS[BASELINE].build(context)
        if self.name == CLINICAL_SCORE or self.has_curve:
            # A logistic curve through one column is its own recalibration, and hazards calibrate themselves.
            return self.pipeline(context)
        return CalibratedClassifier(self.pipeline(context), context.seed, context.max_cells)

    def seconds(self, rows: int, variables: int, analysis: Analysis) -> float:
        """A guess at one fit's time on one core, calibration included."""
        one_fit = 0.0
        if analysis.preset == "quick":
            rows = min(rows, QUICK_CELLS // max(variables, 1))
        for part in self.parts:
            one_fit += part.seconds(rows / 1000, variables / 100) * (
                part.full if analysis.preset == "full" else 1
            )
            if part.selects:
                variables = min(variables, analysis.selection.max_variables)
        if self.in_rounds:
            # A selector's guess covers all its rounds.
            return one_fit
        refits = self.selector or self.balancing != "none" or not CLASSIFIERS[self.classifier].own_held_out
        return one_fit * (1 + 0.6 * bool(refits) * (1 if rows > _ROWS_FOR_ONE_REFIT else INNER_FOLDS))


def _single(classifier: str, default: bool = False) -> Method:
    return Method(classifier, CLASSIFIERS[classifier].label, classifier, default=default)


_ENTRIES = (
    Method(BASELINE, "No model (cohort rate)", BASELINE),
    Method(CLINICAL_SCORE, "Clinical score, recalibrated", "score"),
    _single("logistic", default=True),
    _single("penalised-logistic", default=True),
    _single("additive", default=True),
    _single("random-forest", default=True),
    _single("blend", default=True),
    Method("aco-knn", "Ant colony + kNN", "weighted-knn", "aco", default=True),
    _single("bayes-forest", default=True),
    Method("stepwise-forest", "Stepwise forest", "extra-trees", "stepwise", "score-bands", default=True),
    _single("llssvr-crpso", default=True),
    _single("genetic-programming", default=True),
    *(
        Method(name, f"Short form, {size} variables", "form", f"top-{size}")
        for name, size in _FORMS_OF["penalised-logistic"].items()
    ),
    Method("ga-knn", "Genetic algorithm + kNN", "weighted-knn", "ga"),
    Method("random-knn", "Random subsets + kNN", "weighted-knn", "random-subsets"),
)
CATALOGUE = {method.name: method for method in _ENTRIES}
# The methods that need a follow-up time. With one, the two full models run by default.
CURVE_METHODS = {name: _single(name, default=True) for name, part in CLASSIFIERS.items() if part.curve}
CURVE_METHODS |= {
    name: Method(name, f"Cox short form, {size} variables", "cox", f"top-{size}")
    for name, size in _FORMS_OF["cox"].items()
}
CATALOGUE |= {
    name: _single(name) for name in CLASSIFIERS if name not in (*CATALOGUE, *CURVE_METHODS, "score", "form")
}
DEFAULTS = tuple(name for name, method in CATALOGUE.items() if method.default)
MIXABLE = [name for name in CLASSIFIERS if name not in (BASELINE, *CURVE_METHODS, "score", "form")]


def confined(name: str, variables: Iterable[int]) -> str:
    """The name of a method that sees only these variables."""
    return f"{name}+only-{sum(1 << at for at in set(variables)):x}"


def method_named(name: str) -> Method:
    if listed := CATALOGUE.get(name) or CURVE_METHODS.get(name):
        return listed
    if name.endswith(_SHUFFLED):
        method = method_named(name.removesuffix(_SHUFFLED))
        return replace(
            method, name=name, label=f"{method.label}, on shuffled outcomes", control_of=method.name
        )
    chosen: dict[str, Any] = {}
    for part in name.split("+"):
        kind = next((kind for kind, parts in _KINDS.items() if part in parts), None)
        if mask := _ONLY.fullmatch(part):
            chosen["only"] = tuple(at for at, bit in enumerate(f"{int(mask[1], 16):b}"[::-1]) if bit == "1")
        elif kind is None or (kind == "classifier" and part not in (*MIXABLE, *CURVE_METHODS)):
            raise InputError(
                f'There is no method "{part}". The methods are {", ".join(CATALOGUE | CURVE_METHODS)}.'
            )
        elif chosen.setdefault(kind, part) != part:
            raise InputError(f'"{name}" has more than one {kind}.')
    if "classifier" not in chosen:
        raise InputError(f'"{name}" needs a classifier, as in "{name}+logistic".')
    method = Method(name, "", **chosen)
    if method.has_curve and method.balancing != "none":
        raise InputError(f'"{name}" models time to the event, which has no classes to balance.')
    labels = [part.label for part in method.parts] + [BALANCING[method.balancing]] * (
        method.balancing != "none"
    )
    subset = f" on {len(method.only)} chosen variables" if method.only else ""
    return replace(method, label=" + ".join(labels) + subset)


def default_methods(recipe: Recipe) -> tuple[str, ...]:
    timed = recipe.outcome is not None and recipe.outcome.time is not None
    return (*DEFAULTS, *(name for name, method in CURVE_METHODS.items() if timed and method.default))


def short_forms_of(names: list[str]) -> dict[str, int]:
    """The short forms that come with these methods, and each one's number of variables."""
    return next((forms for name, forms in _FORMS_OF.items() if name in names), {})


def methods_of(recipe: Recipe) -> list[Method]:
    """The methods to run; the baseline, and the clinical score if there is one, are always among them."""
    yardsticks = YARDSTICKS if recipe.clinical_score else [BASELINE]
    names = recipe.methods or default_methods(recipe)
    methods = [method_named(name) for name in dict.fromkeys([*yardsticks, *names])]
    if any(method.shuffled for method in methods):
        raise InputError("A shuffled-outcome control is no model to compare. Ask for it as a control.")
    return methods
