"""The genetic-programming discriminant."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, softmax

from engine.arrays import Codes, Floats, Mask
from engine.models.base import Classifier
from engine.models.calibration import fit_curve
from engine.models.encoding import Encoder
from engine.models.published.discriminant.formula import Formula, standardised
from engine.models.published.discriminant.weighted_sum import WeightedSum, choose_terms, evolve_terms
from engine.models.selection.consensus import ROUNDS
from engine.models.training import Seed, Training, checked_rows, fit_on, generator
from engine.optimizers.genetic_programming.program import (
    SYMBOLS,
    WITH_COMPARISON,
    Program,
    renumbered,
    variables,
)
from engine.optimizers.genetic_programming.search import Evolution, GeneticProgramming, Goal
from engine.optimizers.progress import annotated, watching

PUBLISHED: dict[str, Any] = {"weighted_sum": False, "missed_case_penalty": 20.0, "max_size": 63}
"""The settings under which `GeneticDiscriminant` searches most nearly as the paper does."""
PAPER_GENERATIONS = 3924
"""The budget of the paper's first case; its second ran 136,538 generations."""

_SCALE_DIGITS = 3
# A single formula's scores level off this many spreads out, so that a near-zero divisor gives no certainty.
_SCORE_LIMIT = 4.0
# A weighted sum is on the scale of log odds, and is only kept from certainty.
_MOST_LOG_ODDS = 30.0
_HUGE = 1e100
_SHUFFLED_ROWS = 2_000


class GeneticDiscriminant(Classifier):
    """A discriminant formula evolved by genetic programming, which is above 0 for a case.

    Werner and Fogarty (2001), "Genetic programming applied to collagen disease and thrombosis". More than
    two classes get one formula each, against the rest. `flags` is the paper's rule, and `predict_proba` a
    rising curve of the formula's value. Unlike the paper, or not stated in it: tournaments and elitism, a
    limit on size and a price for each node, and mutations that change one gene or add a term.

    By default the formula is a weighted sum, with fitted constants, of single columns and of short formulas
    of + - x and >. Those are evolved one at a time to explain what the sum so far leaves, in rounds that
    each leave out a part of the patients. The columns are scaled and compressed, within the formula.

    With the settings in `PUBLISHED`, it is the paper's single formula of + - x and protected division, in
    the columns' own units. The paper's fitness is lost; ours is ok / (ok + false alarms + penalty x missed).
    Its probabilities are then overconfident until `CalibratedClassifier` corrects them.

    Parameters
    ----------
    population_size, n_generations
        The budget of each search.
    random_state
        Seeds every random choice.
    event
        The class that the formula flags. None is the last.
    weighted_sum
        Whether to build a weighted sum, and not the paper's single formula.
    missed_case_penalty
        The false alarms that are worth one missed case. None gives both classes the same total weight.
    parsimony
        What a node costs the single formula.
    max_size
        The most nodes in an evolved formula or term.
    crossover, mutation, tournament_size
        As for `GeneticProgramming`.

    Attributes
    ----------
    formula_, formula_classes_
        The formulas as text, a line each, and their classes.
    inputs_
        The columns that they read.
    history_
        At most 200 steps of the first search.
    best_sizes_, best_fitness_
        The best program's in each formula's first search, by [step, formula].
    dominance_, dominant_
        Each column's share of the change in risk when shuffled, and the inputs in that order.
    held_out_proba_
        Each training row's probabilities from the round that left it out, or None for a single formula.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(120, 4))
    >>> y = X[:, 2] > 0
    >>> model = GeneticDiscriminant(random_state=0).fit(X, y)
    >>> model.predict([[0, 0, -2, 0], [0, 0, 2, 0]]).tolist()
    [False, True]
    """

    def __init__(
        self,
        population_size: int = 100,
        n_generations: int = 40,
        random_state: Seed = None,
        *,
        event: Any = None,
        weighted_sum: bool = True,
        missed_case_penalty: float | None = None,
        parsimony: float = 0.0001,
        max_size: int = 9,
        crossover: float = 0.6,
        mutation: float = 0.2,
        tournament_size: int = 2,
    ) -> None:
        self.population_size = population_size
        self.n_generations = n_generations
        self.random_state = random_state
        self.event = event
        self.missed_case_penalty = missed_case_penalty
        self.weighted_sum = weighted_sum
        self.parsimony = parsimony
        self.max_size = max_size
        self.crossover = crossover
        self.mutation = mutation
        self.tournament_size = tournament_size

    def formulas(self) -> list[Formula]:
        """The fitted formulas, one for each of `formula_classes_`, to write as text, LaTeX or a cell."""
        scaling = self.centres_, self.scales_, self.compressed_
        sums = zip(self.terms_, self.weights_, self.intercepts_, strict=True)
        return [Formula(*each, *scaling, self.symbols_) for each in sums]

    def formula_values(self, X: ArrayLike) -> Floats:
        """The formulas' values by [row, formula]."""
        return self._values(checked_rows(self, X))

    def flags(self, X: ArrayLike) -> Mask:
        """The paper's rule, positive above 0, by [row, formula]."""
        return self.formula_values(X) > 0

    def _fit(self, training: Training) -> None:
        self.formula_codes_ = self._formula_codes()
        self.formula_classes_ = self.classes_[self.formula_codes_]
        penalties = self._penalties(training)
        if not (0 < penalties.min() < np.inf and 0 <= self.parsimony < np.inf):
            raise ValueError("missed_case_penalty must be above 0, and parsimony must not be below 0.")
        usable, rng = self._fit_scales(training), generator(self.random_state)
        self.symbols_ = WITH_COMPARISON if self.weighted_sum else SYMBOLS
        breeding = self.crossover, self.mutation, self.tournament_size, self.max_size, self.symbols_
        search = GeneticProgramming(self.population_size, self.n_generations, *breeding)
        scaling = self.centres_[usable], self.scales_[usable], self.compressed_[usable]
        scaled = training.with_features(standardised(training.X[:, usable], *scaling))
        sums, evolutions = (self._evolve_sums if self.weighted_sum else self._evolve_singles)(
            scaled, search, rng
        )
        del scaled
        self.terms_ = [[renumbered(term, usable) for term in each.terms] for each in sums]
        self.weights_, self.intercepts_ = (
            [each.weights for each in sums],
            np.array([each.intercept for each in sums]),
        )
        self.history_ = evolutions[0].history
        self.best_sizes_ = np.hstack([each.sizes for each in evolutions])
        self.best_fitness_ = np.hstack([each.fitness for each in evolutions])
        self.inputs_ = variables(np.concatenate([term for terms in self.terms_ for term in terms]))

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

    def _evolve_singles(
        self, training: Training, search: GeneticProgramming, rng: np.random.Generator
    ) -> tuple[list[WeightedSum], list[Evolution]]:
        goals = [
            Goal(np.where(training.y == code, training.weights, -training.weights), penalty, self.parsimony)
            for code, penalty in zip(self.formula_codes_, self._penalties(training), strict=True)
        ]
        evolution = search.minimise(training.X, goals, rng)
        self.held_out_proba_ = None
        return [WeightedSum([program], np.ones(1), 0.0) for program in evolution.programs], [evolution]

    def _evolve_sums(
        self, training: Training, search: GeneticProgramming, rng: np.random.Generator
    ) -> tuple[list[WeightedSum], list[Evolution]]:
        """Each round proposes terms and predicts the rows that it left out. All the rows then choose."""
        rounds = list(training.splits(ROUNDS, self.random_state)) or [
            (np.arange(len(training)), np.arange(0))
        ]
        sums, evolutions = list[WeightedSum](), list[Evolution]()
        held_out = np.tile(training.prior, (len(training), 1))
        for code, penalty in zip(self.formula_codes_, self._penalties(training), strict=True):
            sides, candidates = replace(training, y=(training.y == code).astype(np.intp)), list[Program]()
            for at, (rows, held) in enumerate(rounds):
                with watching(None) if sums else annotated(round=at + 1):
                    fit, tried, evolution = evolve_terms(sides.take(rows), search, rng)
                held_out[held, code] = expit(fit.shortened().values(training.X[held]))
                candidates += tried
                evolutions += [] if at else [evolution]
            best = choose_terms(sides, candidates).shortened()
            # Moved so that 0 is the risk above which it pays to flag.
            sums.append(
                best._replace(intercept=round(best.intercept + float(np.log(penalty)), _SCALE_DIGITS))
            )
        if len(self.classes_) == 2:
            held_out[:, 1 - self.formula_codes_] = 1 - held_out[:, self.formula_codes_]
        self.held_out_proba_ = held_out / held_out.sum(axis=1, keepdims=True)
        return sums, evolutions

    def _penalties(self, training: Training) -> Floats:
        """What a missed case costs each formula, in false alarms."""
        shares = training.prior[self.formula_codes_]
        return (
            (1 - shares) / shares
            if self.missed_case_penalty is None
            else np.full(len(shares), self.missed_case_penalty)
        )

    def _fit_scales(self, training: Training) -> Codes:
        """Round the scaling before the search, so that it is short to print. Gives the columns that vary."""
        encoder = fit_on(Encoder(scaling="robust"), training)
        varying, self.compressed_ = np.flatnonzero(encoder.factor_), encoder.compressed_ & self.weighted_sum
        self.centres_, self.scales_ = np.zeros(self.n_features_in_), np.ones(self.n_features_in_)
        for column in varying if self.weighted_sum else ():
            # A flag stays 0 or 1, which is what a product needs.
            if self.compressed_[column] or not np.isin(training.X[:, column], (0, 1)).all():
                scale = float(1 / encoder.factor_[column])
                decimals = _SCALE_DIGITS - 1 - int(np.floor(np.log10(scale)))
                self.centres_[column] = round(float(encoder.centre_[column]), decimals)
                self.scales_[column] = round(scale, decimals)
        return varying if len(varying) else np.arange(self.n_features_in_)

    def _fit_risks(self, training: Training) -> None:
        """Fit the curve from values to risks. A single formula's scale is arbitrary, so it is standardised."""
        values = _finite(self._values(training.X))
        self.middle_ = np.quantile(values, 0.5, 0, weights=training.weights, method="inverted_cdf")
        self.spread_, self.limit_ = np.ones(len(self.terms_)), _HUGE
        if self.weighted_sum:
            # The log odds are fitted already, and a slope fitted to the same rows would undo their shrinkage.
            self.slope_, self.offsets_ = 1.0, np.zeros(len(self.classes_))
            self.offsets_[self.formula_codes_] = self.middle_ - np.log(self._penalties(training))
            return
        for formula, gap in enumerate(np.abs(values - self.middle_).T):
            if (apart := gap > 0).any():
                weights = training.weights[apart]
                self.spread_[formula] = np.quantile(gap[apart], 0.68, weights=weights, method="inverted_cdf")
        self.limit_ = _SCORE_LIMIT
        self.slope_, self.offsets_ = fit_curve(self._scores(training.X), training, training.prior)

    def _fit_dominance(self, training: Training, rng: np.random.Generator) -> None:
        """Each input's share of the change in risk when it is shuffled between the training rows."""
        training = training.at_most(_SHUFFLED_ROWS, self.random_state)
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
        scores[:, self.formula_codes_] = spreads / (1 + np.abs(spreads) / self.limit_)
        return scores.clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)

    def _probabilities(self, X: Floats) -> Floats:
        return softmax(self.slope_ * self._scores(X) + self.offsets_, axis=1)


def _finite(values: Floats) -> Floats:
    return np.nan_to_num(values).clip(-_HUGE, _HUGE)
