"""Multi-gene genetic programming: one class's log odds as a weighted sum of short formulas."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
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


@dataclass(frozen=True)
class TermFit:
    """Ridge logistic regression of `rows.y`, 0 or 1, on every column and on the `evolved` terms."""

    rows: Training
    evolved: tuple[Program, ...] = ()

    @cached_property
    def weights(self) -> Floats:
        """Scaled to Kish's effective number of patients, so that repeated rows buy no larger a formula."""
        weights = self.rows.weights
        return weights * weights.sum() / (np.bincount(self.rows.groups, weights) ** 2).sum()

    @cached_property
    def terms(self) -> list[Program]:
        columns = np.arange(self.rows.X.shape[1])
        if len(columns) > _MOST_COLUMNS:
            columns = self._most_relevant(self.rows.y.astype(float), _MOST_COLUMNS)
        return [*self.evolved, *(np.array([FIRST_VARIABLE + at], np.int32) for at in columns)]

    @cached_property
    def design(self) -> Floats:
        return _columns(self.terms, self.rows.X)

    @cached_property
    def log_odds(self) -> Floats:
        """By Newton's method. The columns' penalty maximises the evidence, by MacKay's update."""
        shares, n_evolved = self.weights / self.weights.sum(), len(self.evolved)
        centred = self.design - shares @ self.design
        design = np.c_[np.ones(len(shares)), centred]
        fixed = np.r_[0.0, _EVOLVED_PENALTY * (shares @ centred[:, :n_evolved] ** 2) + 1e-9]
        plain, penalty = slice(len(fixed), None), 10.0
        slopes = np.r_[logit(shares @ self.rows.y), np.zeros(len(self.terms))]
        for _ in range(_NEWTON_STEPS):
            ridge, risks = np.r_[fixed, np.full(len(slopes) - len(fixed), penalty)], expit(design @ slopes)
            curvature = self.weights * np.maximum(risks * (1 - risks), 1e-3)
            covariance = np.linalg.inv((design.T * curvature) @ design + np.diag(ridge))
            step = design @ (
                change := covariance @ (design.T @ (self.weights * (self.rows.y - risks)) - ridge * slopes)
            )
            moved = np.sqrt(shares @ step**2)
            slopes += change / max(1.0, moved)
            freedom = (1 - penalty * covariance.diagonal()[plain]).sum()
            penalty = np.clip(freedom / (slopes[plain] @ slopes[plain] + 1e-12), *_PENALTIES)
            if moved < 0.005:
                break
        return design @ slopes

    @cached_property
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

    def with_best_of(self, candidates: list[Program]) -> TermFit | None:
        """With the candidate of highest score statistic, if that beats what a search through noise would find."""
        residuals, curvature = self.goal.signed_weights, self.goal.curvature
        assert curvature is not None
        if not candidates or len(self.evolved) == MOST_EVOLVED:
            return None
        # Only the part of a candidate that the present terms cannot express is new.
        design, new = np.c_[np.ones(len(residuals)), self.design], _columns(candidates, self.rows.X)
        weighted = design.T * curvature
        new -= design @ np.linalg.solve(weighted @ design + 1e-3 * np.eye(len(weighted)), weighted @ new)
        statistics = (residuals @ new) ** 2 / (np.maximum(curvature @ new**2, residuals**2 @ new**2) + 1e-3)
        gains = statistics - _NODE_PRICE * np.array([len(each) for each in candidates])
        if gains.max() < _TERM_PRICE * np.log(self.rows.X.shape[1] + 1):
            return None
        return replace(self, evolved=(*self.evolved, candidates[gains.argmax()]))

    def shortened(self) -> WeightedSum:
        """The few terms that best reproduce the fitted log odds, with constants that are short to print."""
        shares = self.weights / self.weights.sum()
        centres, middle = shares @ self.design, shares @ self.log_odds
        spreads = np.sqrt(shares @ (self.design - centres) ** 2) + 1e-12
        scaled, target = (self.design - centres) / spreads, self.log_odds - middle
        gram, pulls, variance = (scaled.T * shares) @ scaled, (shares * target) @ scaled, shares @ target**2
        slopes = np.zeros(len(pulls))
        if variance > 1e-12:
            # It warns when the levels of a category leave nothing more to add.
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                path = orthogonal_mp_gram(
                    gram, pulls, n_nonzero_coefs=min(MOST_TERMS, len(pulls)), return_path=True
                )
            for slopes in path.reshape(len(pulls), -1).T:
                if slopes @ pulls >= (1 - _NEGLIGIBLE) * variance:
                    break
        kept = np.argsort(-np.abs(slopes), kind="stable")[: max(1, np.count_nonzero(slopes))]
        weights = np.array([float(f"{each:.{_DIGITS}g}") for each in slopes[kept] / spreads[kept]])
        return WeightedSum([self.terms[at] for at in kept], weights, float(middle - centres[kept] @ weights))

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
        while larger := fit.with_best_of(tried[-1:]):
            fit = larger
            tried.append(fit.search(search, rng)[0])
    return fit, tried, first


def choose_terms(rows: Training, candidates: list[Program]) -> TermFit:
    """Add the best of the candidates while each earns its place."""
    fit = TermFit(rows)
    while larger := fit.with_best_of(candidates):
        fit = larger
    return fit


def _columns(terms: list[Program], X: Floats) -> Floats:
    return np.column_stack([evaluate(term, X, WITH_COMPARISON) for term in terms])
