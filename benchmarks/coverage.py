"""How often the 95% AUROC interval covers the truth, on synthetic cohorts, by the product's own code.

The truth is the AUROC, on new patients, of the final model: the one fitted on the whole cohort, which is
the one that a clinician goes on to use. For a paired difference it is the difference between two such.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks.validating import validate
from engine.arrays import Floats
from engine.catalogue.methods import BASELINE, CLINICAL_SCORE
from engine.cohort.assembly.linking import Assembly
from engine.cohort.build import build_cohort
from engine.recipe import Outcome, Recipe
from engine.tables import Column
from engine.validation.comparison import SelectedModel, ValidationResult, recommend
from engine.validation.estimates import Interval

LEAST, MEAN = 0.90, (0.93, 0.98)
RECOMMENDED, LEAD = "recommended", "lead over the score"
_INFORMATIVE, _NEW_PATIENTS, _HORIZON = 5, 10_000, 100
# The score's correlation with the true log odds. With a modest signal, a good model then gains about 0.03.
_SCORE_FIDELITY = 0.82


@dataclass(frozen=True)
class Scenario:
    """`signal` is the standard deviation of the true log odds, which five of the variables carry.

    The `rival` is validated beside penalised logistic regression. From 1,000 rows there is a single repeat.
    """

    n_rows: int
    signal: float
    n_variables: int = 20
    rival: str = "naive-bayes"
    censored: bool = False

    def __str__(self) -> str:
        censored = ", censored" if self.censored else ""
        return f"{self.n_rows:,} x {self.n_variables}, signal {self.signal:g}{censored}"


SCENARIOS = (
    *(Scenario(n_rows, signal) for n_rows in (150, 1_000) for signal in (0.0, 1.0, 2.2)),
    Scenario(3_000, 1.0),
    Scenario(1_000, 1.5, n_variables=100),
    Scenario(400, 1.5, censored=True),
    Scenario(1_000, 1.5, n_variables=10, rival="random-forest"),
    Scenario(150, 1.5, n_variables=12, rival="aco-knn"),
)


class Trial(NamedTuple):
    """One cohort's interval and truth, and the interval under Nadeau and Bengio's fixed factor."""

    interval: Interval
    truth: float
    fixed: Interval


@dataclass(frozen=True)
class Coverage:
    """`flattering` is the share of runs whose whole interval lay above the truth, and `power` above 0.

    `narrower` is the share of the width saved against the fixed factor.
    """

    job: str
    runs: int
    covered: float
    flattering: float
    bias: float
    width: float
    narrower: float
    truth: float
    power: float
    fixed_power: float

    @classmethod
    def of(cls, job: str, trials: list[Trial]) -> Coverage:
        value, low, high, truth, _, fixed_low, fixed_high = np.array(
            [(*trial.interval, trial.truth, *trial.fixed) for trial in trials]
        ).T
        return cls(
            job,
            runs=len(trials),
            covered=np.mean((low <= truth) & (truth <= high)),
            flattering=np.mean(low > truth),
            bias=np.mean(value - truth),
            width=np.mean(high - low),
            narrower=1 - np.mean(high - low) / np.mean(fixed_high - fixed_low),
            truth=np.mean(truth),
            power=np.mean(low > 0),
            fixed_power=np.mean(fixed_low > 0),
        )

    def __str__(self) -> str:
        power = f" A gain of {self.truth:.3f} is found in {self.power:.0%}, against {self.fixed_power:.0%}."
        return (
            f"{self.covered:6.1%}  {self.job}: above the truth in {self.flattering:.1%} of {self.runs} runs, "
            f"bias {self.bias:+.3f}, width {self.width:.2f}, {self.narrower:.0%} narrower."
            f"{power if self.job.endswith(LEAD) else ''}{' MISSED' if self.covered < LEAST else ''}"
        )


def _patients(scenario: Scenario, n_rows: int, rng: np.random.Generator) -> tuple[pd.DataFrame, Floats]:
    """Their variables and clinical score, and their true risks."""
    X = rng.normal(size=(n_rows, scenario.n_variables))
    severity = X[:, :_INFORMATIVE].sum(axis=1) / np.sqrt(_INFORMATIVE)
    score = _SCORE_FIDELITY * severity + np.sqrt(1 - _SCORE_FIDELITY**2) * rng.normal(size=n_rows)
    return pd.DataFrame(X).add_prefix("x").assign(score=score), expit(-1.3 + scenario.signal * severity)


def _true_auroc(given: Floats, risks: Floats) -> float:
    """Each new patient counts on both sides by their true risk, which spares the luck of drawing outcomes."""
    sides = np.repeat([1, 0], len(risks))
    return float(roc_auc_score(sides, np.tile(given, 2), sample_weight=np.r_[risks, 1 - risks]))


def _under_fixed_factor(result: ValidationResult) -> ValidationResult:
    return replace(result, held_out=replace(result.held_out, revision=0))


def one_run(scenario: Scenario, seed: int) -> dict[str, Trial]:
    """Each method, their difference, and the recommended one and its lead over the score."""
    rng = np.random.default_rng([seed, scenario.n_rows, scenario.n_variables, round(10 * scenario.signal), 1])
    (frame, risks), (new, new_risks) = (_patients(scenario, n, rng) for n in (scenario.n_rows, _NEW_PATIENTS))
    known, event, outcome = list(frame), rng.random(len(frame)) < risks, Outcome(column="y", event="1")
    if scenario.censored:
        time = np.where(event, rng.uniform(0, _HORIZON, len(frame)), 1.5 * _HORIZON)
        lost = rng.exponential(2 * _HORIZON, len(frame))
        frame["time"], event = np.minimum(time, lost), event & (time <= lost)
        outcome = outcome.changed(time="time", horizon=_HORIZON)
    frame["y"] = event.astype(float)
    recipe = Recipe(outcome=outcome, known=known, clinical_score="score", seed=seed)
    columns = {name: Column(name=name, label=name, type="number") for name in frame}
    cohort = build_cohort(recipe, Assembly(frame, columns, None, None))
    results, truths = [], {}
    for name in (BASELINE, CLINICAL_SCORE, "penalised-logistic", scenario.rival):
        result, given = validate(name, cohort, recipe, new[cohort.metadata.names].to_numpy())
        results.append(result)
        truths[result] = _true_auroc(given, new_risks)
    _, score, ridge, rival = results

    def trial(model: SelectedModel, against: ValidationResult | None = None) -> Trial:
        fixed = replace(model, result=_under_fixed_factor(model.result))
        if against is None:
            return Trial(model.auroc, truths[model.result], fixed.auroc)
        truth = truths[model.result] - truths[against]
        return Trial(model.lead_over(against), truth, fixed.lead_over(_under_fixed_factor(against)))

    found = {result.method.name: trial(SelectedModel(result)) for result in (ridge, rival)}
    found["their difference"] = trial(SelectedModel(rival), ridge)
    found[LEAD] = trial(SelectedModel(ridge), score)
    if pick := recommend(results):
        found[RECOMMENDED] = trial(pick)
    return found


def summarised(scenario: Scenario, runs: list[dict[str, Trial]]) -> list[Coverage]:
    jobs = dict.fromkeys(job for run in runs for job in run)
    return [Coverage.of(f"{scenario}, {job}", [run[job] for run in runs if job in run]) for job in jobs]


def measure(scenario: Scenario, n_runs: int) -> list[Coverage]:
    with threadpool_limits(1):
        return summarised(scenario, [one_run(scenario, seed) for seed in range(n_runs)])


def compare(n_runs: int = 250) -> Iterator[Coverage | str]:
    cases = Parallel(-1)(delayed(measure)(scenario, n_runs) for scenario in SCENARIOS)
    yield from (figures := [figure for case in cases for figure in case])
    mean = np.mean([figure.covered for figure in figures])
    yield f"{mean:6.1%}  on average.{'' if MEAN[0] <= mean <= MEAN[1] else ' MISSED'}"
