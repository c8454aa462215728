"""Genetic programming at the size of its paper, against Operon and gplearn, on one thread."""

from typing import Any

import numpy as np
from sklearn.datasets import make_classification
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from benchmarks.timing import Comparison, duration, median_seconds
from engine.models.published.discriminant import PUBLISHED, GeneticDiscriminant
from engine.models.training import Codes, Floats
from engine.optimizers.genetic_programming.search import Evolution, GeneticProgramming, Goal

_ROWS, _POPULATION, _MAX_SIZE = 262, 100, 63
_PROGRAMS = 100_000
_COHORTS = 5
_PAPERS_GENERATIONS = 136_538


@threadpool_limits.wrap(limits=1)
def compare() -> list[Comparison | str]:
    return [_against_operon(), _against_gplearn(), _the_papers_budget()]


def _cohort(seed: int) -> tuple[Floats, Codes]:
    """The first `_ROWS` rows are for training."""
    X, y = make_classification(3000, 50, n_informative=6, weights=[0.85], flip_y=0.05, random_state=seed)
    return scale(X), y


def _against_operon() -> Comparison:
    """Time for each program that is bred and run; copies are not counted. Operon tunes no constants here."""
    from pyoperon.sklearn import SymbolicRegressor

    X, y = _cohort(0)
    X, y = X[:_ROWS], y[:_ROWS]
    operon = SymbolicRegressor(
        allowed_symbols="add,sub,mul,div,constant,variable",
        population_size=_POPULATION,
        generations=_PROGRAMS // _POPULATION,
        max_evaluations=10 * _PROGRAMS,
        max_length=_MAX_SIZE,
        max_depth=_MAX_SIZE,
        optimizer_iterations=0,
        n_threads=1,
        random_state=0,
    )
    peer = median_seconds(lambda: operon.fit(X, y.astype(float)), 3) / operon.stats_["evaluation_count"]
    peer_nodes = np.mean([individual.Genotype.Length for individual in operon.individuals_])

    def evolve() -> Evolution:
        search = GeneticProgramming(_POPULATION, 2 * _PROGRAMS // _POPULATION, max_size=_MAX_SIZE)
        return search.minimise(X, [Goal(2.0 * y - 1)], np.random.default_rng(0))

    work = evolve()
    ours = median_seconds(evolve) / work.programs_run
    note = (
        f"{1 / ours:,.0f} programs a second of {work.nodes_run / work.programs_run:.0f} nodes on average, "
        f"against {1 / peer:,.0f} of {peer_nodes:.0f} nodes in the last generation."
    )
    job = f"Breed and run {_PROGRAMS:,} programs, {_ROWS} x 50"
    return Comparison(job, "pyoperon", peer * _PROGRAMS, ours * _PROGRAMS, note)


def _the_papers_budget() -> str:
    X, y = _cohort(0)
    model = GeneticDiscriminant(_POPULATION, _PAPERS_GENERATIONS, 0, **PUBLISHED)
    seconds = median_seconds(lambda: model.fit(X[:_ROWS], y[:_ROWS]), 1)
    return f"The paper's {_PAPERS_GENERATIONS:,} generations: {duration(seconds)}."


def _against_gplearn() -> Comparison:
    from gplearn.genetic import SymbolicClassifier

    cohorts, generations = [_cohort(seed) for seed in range(_COHORTS)], 100

    def timed(model: Any) -> tuple[float, float]:
        aurocs = []

        def fit_and_score() -> None:
            for X, y in cohorts:
                risks = model.fit(X[:_ROWS], y[:_ROWS]).predict_proba(X[_ROWS:])[:, 1]
                aurocs.append(roc_auc_score(y[_ROWS:], risks))

        return median_seconds(fit_and_score, 1) / _COHORTS, float(np.mean(aurocs))

    # gplearn's own defaults converge too early on so small a population, and would flatter us.
    gplearn = SymbolicClassifier(
        population_size=_POPULATION,
        generations=generations,
        tournament_size=4,
        p_crossover=0.6,
        p_subtree_mutation=0.2,
        class_weight="balanced",
        random_state=0,
    )
    peer, peer_auroc = timed(gplearn)
    ours, our_auroc = timed(GeneticDiscriminant(_POPULATION, generations, 0))
    note = f"Held-out AUROC {our_auroc:.3f} against {peer_auroc:.3f}, over {_COHORTS} simulated cohorts."
    return Comparison(f"Fit and score {generations} generations, {_ROWS} x 50", "gplearn", peer, ours, note)
