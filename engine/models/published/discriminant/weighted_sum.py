"""Multi-gene genetic programming: one class's log odds as a weighted sum of short formulas."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import orthogonal_mp_gram

from engine.arrays import Codes, Floats
from engine.models.relevance import relevance
from engine.models.training import Training
from engine.optimizers.genetic_programming.program import (
    FIRST_VARIABLE,
    WITH_COMPARISON,
    Program,
    evaluate,
    renumbered,
)
from engine.optimizers.genetic_programming.search import Evolution, GeneticProgramming, Goal
from engine.optimizers.progress import watching
from engine.statistics.regression import cross_product

MOST_TERMS = 20
MOST_EVOLVED = 6
# Each search combines only the columns that relate most to what is still unexplained.
_TERMINALS = 6
_MOST_COLUMNS = 200
# In units of the score statistic: for each node, and for a term, times the log of the number of columns.
_NODE_PRICE, _TERM_PRICE = 1.0, 3.0
_PENALTIES = (0.5, 1000.0)
_EVOLVED_PENALTY = 2.0
_NEWTON_STEPS = 25
# Terms are dropped while the rest explain all but this share of the variance of the log odds.
_NEGLIGIBLE = 0.005
_DIGITS = 3


class WeightedSum(NamedTuple):
    terms: list[Program]
    weights: Floats
    intercept: float

    def values(self, X: Floats) -> Floats:
        return self.intercept + _columns(self.terms, X) @ self.weights


class TermFit:
    """Ridge logistic regression of `rows.y`, 0 or 1, on every column and on the terms evolved so far.

    `design` has a column of ones, and then each term's values less their mean, which is in `centres`.
    """

    def __init__(self, rows: Training) -> None:
        self.rows, self.n_evolved = rows, 0
        # Scaled to Kish's effective number of patients, so that repeated rows buy no larger a formula.
        self.weights = rows.weights * rows.weights.sum() / (np.bincount(rows.groups, rows.weights) ** 2).sum()
        self.shares, columns = self.weights / self.weights.sum(), np.arange(rows.X.shape[1])
        if len(columns) > _MOST_COLUMNS:
            columns = self._most_relevant(rows.y.astype(float), _MOST_COLUMNS)
        self.terms: list[Program] = [np.array([FIRST_VARIABLE + at], np.int32) for at in columns]
        # With room on the right for the evolved terms, so that adding one copies nothing.
        self._room = np.empty((len(rows), 1 + len(columns) + MOST_EVOLVED))
        self._room[:, 0], self.design[:, 1:] = 1, rows.X.take(columns, axis=1)
        self.centres = self.shares @ self.design[:, 1:]
        self.design[:, 1:] -= self.centres
        self._ridges = np.zeros(1 + len(columns))
        self._slopes, self._penalty = np.r_[logit(self.shares @ rows.y), np.zeros(len(columns))], 10.0
        self._solve()

    @property
    def design(self) -> Floats:
        return self._room[:, : 1 + len(self.terms)]

    def _solve(self) -> None:
        """By Newton's method, from the last solution. The columns' penalty maximises the evidence, as MacKay's."""
        design, slopes, plain = self.design, self._slopes, slice(1, 1 + len(self.terms) - self.n_evolved)
        self.log_odds = design @ slopes
        for _ in range(_NEWTON_STEPS):
            self._ridges[plain], risks = self._penalty, expit(self.log_odds)
            curvature = self.weights * np.maximum(risks * (1 - risks), 1e-3)
            covariance = np.linalg.inv(cross_product(design, curvature) + np.diag(self._ridges))
            change = covariance @ ((self.weights * (self.rows.y - risks)) @ design - self._ridges * slopes)
            step = design @ change
            moved = np.sqrt(self.shares @ step**2)
            slopes += change / max(1.0, moved)
            self.log_odds += step / max(1.0, moved)
            freedom = (1 - self._penalty * covariance.diagonal()[plain]).sum()
            self._penalty = np.clip(freedom / (slopes[plain] @ slopes[plain] + 1e-12), *_PENALTIES)
            if moved < 0.005:
                break

    def _add(self, term: Program) -> None:
        values = evaluate(term, self.rows.X, WITH_COMPARISON)
        self.terms, self.n_evolved = [*self.terms, term], self.n_evolved + 1
        self.centres = np.append(self.centres, self.shares @ values)
        self.design[:, -1] = centred = values - self.centres[-1]
        self._ridges = np.append(self._ridges, _EVOLVED_PENALTY * (self.shares @ centred**2) + 1e-9)
        self._slopes = np.append(self._slopes, 0.0)
        self._solve()

    @property
    def goal(self) -> Goal:
        """To explain the residuals."""
        risks = expit(self.log_odds)
        residuals, curvature = self.weights * (self.rows.y - risks), self.weights * risks * (1 - risks)
        return Goal(
            residuals,
            parsimony=_NODE_PRICE / self.weights.sum(),
            curvature=curvature,
            patients=self.weights.sum(),
        )

    def search(self, search: GeneticProgramming, rng: np.random.Generator) -> tuple[Program, Evolution]:
        """The short formula that best explains the residuals, and how it was found."""
        terminals = self._most_relevant(self.rows.y - expit(self.log_odds), _TERMINALS)
        evolution = search.minimise(self.rows.X[:, terminals], [self.goal], rng)
        return renumbered(evolution.programs[0], terminals), evolution

    def add_best_of(self, candidates: list[Program]) -> bool:
        """Add the candidate of highest score statistic, if that beats what a search through noise would find."""
        if not candidates or self.n_evolved == MOST_EVOLVED:
            return False
        goal, design = self.goal, self.design
        residuals, curvature = goal.signed_weights, goal.curvature
        assert curvature is not None
        # Only the part of a candidate that the present terms cannot express is new.
        new, information = _columns(candidates, self.rows.X), cross_product(design, curvature)
        new -= design @ np.linalg.solve(
            information + 1e-3 * np.eye(len(information)), design.T @ (new * curvature[:, None])
        )
        statistics = (residuals @ new) ** 2 / (np.maximum(curvature @ new**2, residuals**2 @ new**2) + 1e-3)
        gains = statistics - _NODE_PRICE * np.array([len(each) for each in candidates])
        if gains.max() < _TERM_PRICE * np.log(self.rows.X.shape[1] + 1):
            return False
        self._add(candidates[gains.argmax()])
        return True

    def shortened(self) -> WeightedSum:
        """The few terms that best reproduce the fitted log odds, with constants that are short to print."""
        shares, columns, middle = self.shares, self.design[:, 1:], self.shares @ self.log_odds
        together, target = cross_product(columns, shares), self.log_odds - middle
        spreads = np.sqrt(together.diagonal()) + 1e-12
        correlations, variance = together / np.outer(spreads, spreads), shares @ target**2
        pulls = (shares * target) @ columns / spreads
        slopes = np.zeros(len(pulls))
        if variance > 1e-12:
            # It warns when the levels of a category leave nothing more to add.
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                path = orthogonal_mp_gram(
                    correlations, pulls, n_nonzero_coefs=min(MOST_TERMS, len(pulls)), return_path=True
                )
            for slopes in path.reshape(len(pulls), -1).T:
                if slopes @ pulls >= (1 - _NEGLIGIBLE) * variance:
                    break
        kept = np.argsort(-np.abs(slopes), kind="stable")[: max(1, np.count_nonzero(slopes))]
        weights = np.array([float(f"{each:.{_DIGITS}g}") for each in slopes[kept] / spreads[kept]])
        return WeightedSum(
            [self.terms[at] for at in kept], weights, float(middle - self.centres[kept] @ weights)
        )

    def _most_relevant(self, target: Floats, n_columns: int) -> Codes:
        found = relevance(self.rows.X, target[:, None], self.weights).beyond_chance(self.weights.sum())
        return np.sort(np.argsort(-found.total, kind="stable")[:n_columns])


def evolve_terms(
    rows: Training, search: GeneticProgramming, rng: np.random.Generator
) -> tuple[TermFit, list[Program], Evolution]:
    """Add evolved terms while each earns its place. Also gives every term tried, and the first search."""
    fit = TermFit(rows)
    term, first = fit.search(search, rng)
    tried = [term]
    with watching(None):
        while fit.add_best_of(tried[-1:]):
            tried.append(fit.search(search, rng)[0])
    return fit, tried, first


def choose_terms(rows: Training, candidates: list[Program]) -> TermFit:
    """Add the best of the candidates while each earns its place."""
    fit = TermFit(rows)
    while fit.add_best_of(candidates):
        pass
    return fit


def _columns(terms: list[Program], X: Floats) -> Floats:
    return np.column_stack([evaluate(term, X, WITH_COMPARISON) for term in terms])
