"""How often the 95% AUROC interval covers the truth, on synthetic cohorts, by the product's own code.

The truth is the AUROC, on 20,000 new patients, of the final model: the one fitted on the whole cohort,
which is the one that a clinician goes on to use.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks.validating import validate
from engine.arrays import Codes, Floats
from engine.cohort.assembly.linking import Assembly
from engine.cohort.build import build_cohort
from engine.recipe import Outcome, Recipe
from engine.tables import Column
from engine.validation.comparison import recommend
from engine.validation.estimates import Interval

TARGET = 0.92
SIZES = (150, 1_000)
# The standard deviation of the true log odds, which five of the twenty variables carry.
SIGNALS = {"noise": 0.0, "modest signal": 1.0, "strong signal": 2.2}
METHODS = ("penalised-logistic", "naive-bayes")
RECOMMENDED = "recommended"
_VARIABLES, _INFORMATIVE, _NEW_PATIENTS = 20, 5, 20_000


@dataclass(frozen=True)
class Coverage:
    """`flattering` is the share of runs whose whole interval lay above the truth."""

    job: str
    runs: int
    covered: float
    flattering: float
    bias: float
    width: float

    def __str__(self) -> str:
        return (
            f"{self.covered:6.1%}  {self.job}: above the truth in {self.flattering:.1%} of {self.runs} runs, "
            f"bias {self.bias:+.3f}, width {self.width:.2f}.{' MISSED' if self.covered < TARGET else ''}"
        )


def _patients(n_rows: int, signal: float, rng: np.random.Generator) -> tuple[Floats, Codes]:
    X = rng.normal(size=(n_rows, _VARIABLES))
    log_odds = -1.3 + signal * X[:, :_INFORMATIVE].sum(axis=1) / np.sqrt(_INFORMATIVE)
    return X, (log_odds + rng.logistic(size=n_rows) > 0).astype(np.intp)


def one_run(n_rows: int, signal: float, seed: int) -> dict[str, tuple[Interval, float]]:
    """The reported interval and the truth, for each method and for the one that the rule recommends."""
    rng = np.random.default_rng([seed, n_rows, round(10 * signal)])
    (X, y), (new, new_y) = _patients(n_rows, signal, rng), _patients(_NEW_PATIENTS, signal, rng)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y.astype(float))
    columns = {name: Column(name=name, label=name, type="number") for name in frame}
    recipe = Recipe(outcome=Outcome(column="y", event="1"), known=list(frame)[:-1], seed=seed)
    cohort = build_cohort(recipe, Assembly(frame, columns, None, None))
    results, found = [], {}
    for name in METHODS:
        result, risks = validate(name, cohort, recipe, new)
        results.append(result)
        found[name] = result.auroc, float(roc_auc_score(new_y, risks))
    if pick := recommend(results):
        found[RECOMMENDED] = pick.auroc, found[pick.result.method.name][1]
    return found


def measure(n_rows: int, signal: str, n_runs: int) -> list[Coverage]:
    with threadpool_limits(1):
        runs = [one_run(n_rows, SIGNALS[signal], seed) for seed in range(n_runs)]
    figures = []
    for name in (*METHODS, RECOMMENDED):
        value, low, high, truth = np.array([(*run[name][0], run[name][1]) for run in runs if name in run]).T
        covered, job = np.mean((low <= truth) & (truth <= high)), f"{n_rows:,} patients, {signal}, {name}"
        figures.append(
            Coverage(
                job, len(truth), covered, np.mean(low > truth), np.mean(value - truth), np.mean(high - low)
            )
        )
    return figures


def compare(n_runs: int = 250) -> list[Coverage]:
    cases = (delayed(measure)(n_rows, signal, n_runs) for n_rows in SIZES for signal in SIGNALS)
    return [figure for figures in Parallel(-1)(cases) for figure in figures]
