"""The genetic-programming discriminant."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from engine.arrays import Codes, Floats, Mask
from engine.models.base import Classifier
from engine.models.calibration import fit_curve
from engine.models.encoding import Encoder
from engine.models.published.discriminant.formula import Formula
from engine.models.training import Seed, Training, checked_rows, fit_on, generator
from engine.optimizers.genetic_programming.program import renumbered, variables
from engine.optimizers.genetic_programming.search import GeneticProgramming, Goal

QUICK: dict[str, Any] = {"population_size": 100, "n_generations": 500}
FULL: dict[str, Any] = {"population_size": 100, "n_generations": 3924}
"""The budget of the paper's first case; its second ran 136,538 generations."""
PUBLISHED: dict[str, Any] = {
    "missed_case_penalty": 20.0,
    "soft_counts": False,
    "standardise": False,
    "parsimony": 0.0001,
}
"""The settings under which `GeneticDiscriminant` searches most nearly as the paper does."""

# Divided by the effective number of patients, this is what one node must add to the fitness.
_NODE_PRICE = 0.25
_SCALE_DIGITS = 3
# Scores level off this many spreads from the middle, so that a near-zero divisor cannot give certainty.
_SCORE_LIMIT = 4.0
_HUGE = 1e100


class GeneticDiscriminant(Classifier):
    """A discriminant formula evolved by genetic programming.

    Werner and Fogarty (2001), "Genetic programming applied to collagen disease and thrombosis".

    Evolves a formula of + - x / over the columns and random constants that is above 0 for the class
    `event` (None is the last class). More than two classes get one formula each, against the rest.
    The paper's fitness formula is lost; ours is ok / (ok + false alarms + `missed_case_penalty` x missed).

    Always unlike the paper, or not stated in it: tournaments and elitism, protected division, at most
    `max_size` nodes, a cost of `parsimony` a node, and mutations that change one gene or add a term.
    The defaults depart further; the paper's settings are in `PUBLISHED`:

    - `missed_case_penalty=None` gives both classes the same total weight, and no penalty on top. The
      paper's 20 makes "flag everyone" nearly unbeatable when a third of the patients have the event.
    - `soft_counts` counts a row as partly wrong by its distance from 0. Whole counts reward only the
      sign, which leaves the size of the value, and so the ranking of patients, to chance.
    - `standardise` centres and scales the columns. The written formula includes that step.
    - `parsimony=None` is in inverse proportion to the number of patients, allowing for class imbalance.

    `flags` is the paper's rule. `predict_proba` is a rising curve of the formula's value, fitted on the
    training rows: it is overconfident until `CalibratedClassifier` corrects it.

    Parameters
    ----------
    population_size, n_generations
        The search's budget.
    random_state
        Seeds every random choice.
    event, missed_case_penalty, soft_counts, standardise, parsimony, max_size
        As above.
    crossover, mutation, tournament_size
        As for `GeneticProgramming`.

    Attributes
    ----------
    formula_, formula_classes_
        The formulas as text, a line each, and their classes.
    inputs_
        The columns that they read.
    history_
        At most 200 steps of the search.
    best_sizes_, best_fitness_
        The best formula's, by [step, formula].
    dominance_, dominant_
        Each column's share of the change in risk when shuffled, and the inputs in that order.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(120, 4))
    >>> y = X[:, 2] > 0
    >>> model = GeneticDiscriminant(50, 30, random_state=0).fit(X, y)
    >>> model.predict([[0, 0, -2, 0], [0, 0, 2, 0]]).tolist()
    [False, True]
    """

    def __init__(
        self,
        population_size: int = QUICK["population_size"],
        n_generations: int = QUICK["n_generations"],
        random_state: Seed = None,
        *,
        event: Any = None,
        missed_case_penalty: float | None = None,
        soft_counts: bool = True,
        standardise: bool = True,
        parsimony: float | None = None,
        max_size: int = 63,
        crossover: float = 0.6,
        mutation: float = 0.2,
        tournament_size: int = 2,
    ) -> None:
        self.population_size = population_size
        self.n_generations = n_generations
        self.random_state = random_state
        self.event = event
        self.missed_case_penalty = missed_case_penalty
        self.soft_counts = soft_counts
        self.standardise = standardise
        self.parsimony = parsimony
        self.max_size = max_size
        self.crossover = crossover
        self.mutation = mutation
        self.tournament_size = tournament_size

    def formulas(self) -> list[Formula]:
        """The fitted formulas, one for each of `formula_classes_`, to write as text, LaTeX or a cell."""
        return [Formula(program, self.centres_, self.scales_) for program in self.programs_]

    def formula_values(self, X: ArrayLike) -> Floats:
        """The formulas' values by [row, formula]."""
        return self._values(checked_rows(self, X))

    def flags(self, X: ArrayLike) -> Mask:
        """The paper's rule, positive above 0, by [row, formula]."""
        return self.formula_values(X) > 0

    def _fit(self, training: Training) -> None:
        self.formula_codes_ = self._formula_codes()
        self.formula_classes_ = self.classes_[self.formula_codes_]
        goals = [self._goal(training, code) for code in self.formula_codes_]
        usable = self._fit_scales(training)
        search = GeneticProgramming(
            self.population_size,
            self.n_generations,
            self.crossover,
            self.mutation,
            self.tournament_size,
            self.max_size,
        )
        rng = generator(self.random_state)
        scaled = training.X[:, usable]
        scaled -= self.centres_[usable]
        scaled /= self.scales_[usable]
        evolution = search.minimise(scaled, goals, rng)
        del scaled
        self.programs_ = [renumbered(program, usable) for program in evolution.programs]
        self.history_ = evolution.history
        self.best_sizes_, self.best_fitness_ = evolution.sizes, evolution.fitness
        self.inputs_ = variables(np.concatenate(self.programs_))

        names = list(getattr(self, "feature_names_in_", [f"x{j}" for j in range(self.n_features_in_)]))
        self.formula_ = "\n".join(formula.text(names) for formula in self.formulas())
        self._fit_risks(training)
        self._fit_dominance(training, rng)

    def _formula_codes(self) -> Codes:
        classes = self.classes_.tolist()
        if len(classes) > 2:
            return np.arange(len(classes))
        if self.event is not None and self.event not in classes:
            raise ValueError(f"The event {self.event!r} is not one of the classes {classes}.")
        return np.array([1 if self.event is None else classes.index(self.event)])

    def _goal(self, training: Training, code: int) -> Goal:
        penalty = 1.0 if self.missed_case_penalty is None else self.missed_case_penalty
        if not 0 < penalty < np.inf or not 0 <= (self.parsimony or 0) < np.inf:
            raise ValueError("missed_case_penalty must be above 0, and parsimony must not be below 0.")
        positive, share = training.y == code, training.prior[code]
        balanced = training.weights / np.where(positive, share, 1 - share)
        # Kish's effective sample size, over patients: repeated rows buy no larger a formula.
        patients = balanced.sum() ** 2 / (np.bincount(training.groups, balanced) ** 2).sum()
        parsimony = _NODE_PRICE / patients if self.parsimony is None else self.parsimony
        weights = balanced if self.missed_case_penalty is None else training.weights
        return Goal(np.where(positive, weights, -weights), penalty, float(parsimony), self.soft_counts)

    def _fit_scales(self, training: Training) -> Codes:
        """Round the scaling before the search, so that it is short to print. Gives the columns that vary."""
        encoder = fit_on(Encoder(), training)
        varying = np.flatnonzero(encoder.factor_)
        self.centres_, self.scales_ = np.zeros(self.n_features_in_), np.ones(self.n_features_in_)
        if self.standardise:
            for column in varying:
                scale = float(1 / encoder.factor_[column])
                decimals = _SCALE_DIGITS - 1 - int(np.floor(np.log10(scale)))
                self.centres_[column] = round(float(encoder.centre_[column]), decimals)
                self.scales_[column] = round(scale, decimals)
        return varying if len(varying) else np.arange(self.n_features_in_)

    def _fit_risks(self, training: Training) -> None:
        """Fit the curve from values to risks. A formula's scale is arbitrary, so it is standardised first."""
        values = _finite(self._values(training.X))
        self.middle_ = np.quantile(values, 0.5, 0, weights=training.weights, method="inverted_cdf")
        gaps = np.abs(values - self.middle_)
        self.spread_ = np.ones(len(self.programs_))
        for formula, gap in enumerate(gaps.T):
            if (apart := gap > 0).any():
                weights = training.weights[apart]
                self.spread_[formula] = np.quantile(gap[apart], 0.68, weights=weights, method="inverted_cdf")
        self.slope_, self.offsets_ = fit_curve(self._scores(training.X), training, training.prior)

    def _fit_dominance(self, training: Training, rng: np.random.Generator) -> None:
        """Each input's share of the change in risk when it is shuffled between the training rows."""
        X, risks = training.X.copy(), self._probabilities(training.X)
        change = np.zeros(self.n_features_in_)
        for column in self.inputs_:
            X[:, column] = rng.permutation(X[:, column])
            change[column] = training.weights @ np.abs(self._probabilities(X) - risks).sum(axis=1)
            X[:, column] = training.X[:, column]
        self.dominance_ = change / (change.sum() or 1.0)
        self.dominant_ = self.inputs_[np.argsort(-change[self.inputs_], kind="stable")]

    def _values(self, X: Floats) -> Floats:
        return np.column_stack([formula.values(X) for formula in self.formulas()])

    def _scores(self, X: Floats) -> Floats:
        spreads = (_finite(self._values(X)) - self.middle_) / self.spread_
        scores = np.zeros((len(X), len(self.classes_)))
        scores[:, self.formula_codes_] = spreads / (1 + np.abs(spreads) / _SCORE_LIMIT)
        return scores

    def _probabilities(self, X: Floats) -> Floats:
        return softmax(self.slope_ * self._scores(X) + self.offsets_, axis=1)


def _finite(values: Floats) -> Floats:
    return np.nan_to_num(values).clip(-_HUGE, _HUGE)
