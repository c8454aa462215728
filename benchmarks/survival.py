"""The models with a curve, against penalised logistic regression, R, scikit-survival and a known truth.

Times are CPU seconds on one thread. The cohorts are a test: nothing in the engine may be tuned to them.
"""

import os
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks.cohorts import OUTCOME, TIME, Table, data_folder, follow_up_tables, tables
from benchmarks.competing_risks import simulate, true_incidence
from benchmarks.timing import Comparison, Unavailable
from engine.arrays import Codes, Floats
from engine.catalogue.methods import method_named
from engine.cohort.metadata import Cohort
from engine.models.survival.cox import CoxHazards
from engine.models.survival.forest import SurvivalForest
from engine.models.survival.pipeline import SurvivalPipeline
from engine.models.training import assign_folds
from engine.recipe import Recipe
from engine.statistics.cox import fit_cox
from engine.validation.tasks import Task, fit_task

LOGISTIC, COX, TREES = "penalised-logistic", "cox", "survival-trees"
FORESTS = ("ranger", "scikit-survival")
# By the quantile of event times at which the horizon lies: the lead in mean AUROC that `cox` should have.
LEADS = {0.2: 0.01, 0.5: 0.0}
LARGE = 200_000
_DEALS = 5


def _design(cohort: Cohort) -> Floats:
    """Plain numbers for a peer: gaps take the median, and a category gets a column for each level but one."""
    frame = pd.DataFrame(cohort.X).iloc[:, list(cohort.metadata.predictors)]
    categories = [at for at in frame if cohort.metadata.variables[at].kind == "category"]
    return pd.get_dummies(frame.fillna(frame.median()), columns=categories, drop_first=True).to_numpy(float)


def _peer(name: str, cohort: Cohort, horizon: float | None, folds: Codes | int = -1) -> pd.DataFrame:
    """Its held-out `risk` for each row, and the `seconds` of one fit."""
    here = Path(__file__).parent
    if name == "scikit-survival":
        if not (python := os.environ.get("GRAFTWISE_SKSURV")):
            raise Unavailable("set GRAFTWISE_SKSURV to a Python that has scikit-survival")
        command = [python, "-P", str(here / "sksurv_peer.py")]
    elif shutil.which("Rscript"):
        command = ["Rscript", str(here / "survival_peer.R")]
    else:
        raise Unavailable("install R, with survival and ranger")
    times, causes = cohort.outcomes.follow_up
    rows = pd.DataFrame({"time": times, "event": causes, "fold": folds})
    with TemporaryDirectory() as folder:
        given, answer = Path(folder, "rows.csv"), Path(folder, "answer.csv")
        rows.join(pd.DataFrame(_design(cohort)).add_prefix("x")).to_csv(given, index=False)
        one_thread = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        arguments = [*command, name, str(horizon), str(given), str(answer)]
        subprocess.run(arguments, check=True, capture_output=True, env=one_thread)
        return pd.read_csv(answer)


def _aurocs(table: Table, names: tuple[str, ...]) -> dict[str, float]:
    """Each method's or peer's mean within the folds, weighted for censoring."""
    cohort, recipe, found = table.cohort(), Recipe(outcome=table.outcome), {}
    # Row 2 of a file is its first patient.
    folds = table.folds[cohort.row - 2]
    scored = [fold for fold in np.unique(folds) if np.ptp(cohort.y[cohort.known & (folds == fold)])]
    for name in names:
        risks = np.zeros(len(folds))
        if name in FORESTS:
            risks = _peer(name, cohort, table.horizon, folds)["risk"].to_numpy()
        for fold in () if name in FORESTS else scored:
            fitted = fit_task(Task(name, 0, int(fold)), cohort, folds[None], recipe)
            risks[fitted.held_out] = fitted.probabilities[:, 1]
        each = [
            roc_auc_score(cohort.y[rows], risks[rows], sample_weight=cohort.weights[rows])
            for rows in (folds == fold for fold in scored)
        ]
        found[name] = float(np.mean(each))
    return found


def _dealt_again(table: Table, seed: int) -> Table:
    early = table.frame[OUTCOME].to_numpy() * (1 + (table.frame[TIME].to_numpy() <= table.horizon))
    return replace(table, own_folds=assign_folds(early, np.arange(len(early)), 5, seed))


def _lead(aurocs: pd.DataFrame, ours: str, theirs: str, goal: float = 0.0) -> str:
    gaps = aurocs[ours] - aurocs[theirs]
    return (
        f"  {ours} {aurocs[ours].mean():.4f}, {theirs} {aurocs[theirs].mean():.4f}: {gaps.mean():+.4f} (standard "
        f"error {gaps.sem():.4f}), ahead on {(gaps > 0).sum()} of {len(gaps)}.{' MISSED' if gaps.mean() < goal else ''}"
    )


def _tables_at(share: float) -> Iterator[Table]:
    for table in follow_up_tables():
        yield replace(table, horizon=table.frame.loc[table.frame[OUTCOME] == 1, TIME].quantile(share))


def horizons() -> Iterator[str]:
    for share, goal in LEADS.items():
        found = [_aurocs(table, (LOGISTIC, COX, TREES)) for table in _tables_at(share)]
        yield f"Mean AUROC, with the horizon at the {100 * share:.0f}th percentile of event times:"
        yield _lead(pd.DataFrame(found), COX, LOGISTIC, goal)
        yield _lead(pd.DataFrame(found), TREES, LOGISTIC, -np.inf)


def other_folds() -> Iterator[str]:
    """Some cohorts have two early events a fold, so that one deal of the folds says little."""
    found = [
        pd.DataFrame([_aurocs(_dealt_again(table, seed), (LOGISTIC, COX)) for seed in range(_DEALS)]).mean()
        for table in _tables_at(min(LEADS))
    ]
    yield f"The early horizon, over {_DEALS} other deals of the folds:"
    yield _lead(pd.DataFrame(found), COX, LOGISTIC, LEADS[min(LEADS)])


def _cpu_seconds(job: Callable[[], object], repeats: int = 5) -> float:
    """The median, after one call that compiles."""
    job()
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        job()
        seconds.append(time.process_time() - start)
    return float(np.median(seconds))


def _catheter() -> Table:
    """Death in the first 30 days of 5,735 stays."""
    table = next(each for each in tables() if each.name == "icu-catheter")
    days = pd.read_csv(data_folder() / "icu-catheter.csv")["t3d30"]
    return replace(table, frame=table.frame.assign(**{TIME: days}), horizon=30)


def speed() -> Iterator[Comparison]:
    table = _catheter()
    cohort, recipe = table.cohort(), Recipe(outcome=table.outcome)
    X, everyone = _design(cohort), np.zeros((1, len(cohort.y)), np.intp)
    size = "{:,} x {}".format(*X.shape)
    theirs = {name: _peer(name, cohort, table.horizon)["seconds"][0] for name in ("coxph", *FORESTS)}
    ours = {
        name: _cpu_seconds(partial(fit_task, Task(name), cohort, everyone, recipe)) for name in (COX, TREES)
    }
    plain = _cpu_seconds(partial(fit_cox, X, *cohort.outcomes.follow_up))
    yield Comparison(f"One Cox fit, {size}", "coxph", theirs["coxph"], plain)
    whole = "It also encodes, tunes penalties, adds splines and drifts, and calibrates on five folds."
    yield Comparison(f"The whole {COX} method", "coxph", theirs["coxph"], ours[COX], whole)
    aurocs = _aurocs(table, (TREES, *FORESTS))
    for name in FORESTS:
        note = f"Held-out AUROC {aurocs[TREES]:.3f}, against {aurocs[name]:.3f}."
        yield Comparison(f"{method_named(TREES).label}, {size}", name, theirs[name], ours[TREES], note)


def forests() -> Iterator[str]:
    aurocs = pd.DataFrame([_aurocs(table, (TREES, *FORESTS)) for table in follow_up_tables()])
    yield "Mean AUROC of the forests, at the median event time:"
    yield from (_lead(aurocs, TREES, name) for name in FORESTS)


def against_the_truth() -> Iterator[str]:
    new, times = simulate(2_000, 20, seed=1)[0], [1, 3, 5, 10]
    truth = true_incidence(new, times)
    for n_rows in (2_000, LARGE):
        X, y = simulate(n_rows, 20)
        for name, kind in {COX: CoxHazards, TREES: SurvivalForest}.items():
            start = time.process_time()
            model = SurvivalPipeline(kind(horizon=5, n_causes=2, random_state=0)).fit(X, y)
            seconds, errors = (
                time.process_time() - start,
                model.predict_cumulative_incidence(new, times) - truth,
            )
            yield (
                f"{name} on all of {n_rows:,} x 20, with two causes: {seconds:.3g} s. Mean absolute error "
                f"{100 * abs(errors).mean():.2f} points, against {100 * abs(truth - truth.mean(axis=0)).mean():.2f} "
                "for one curve for all."
            )


def compare() -> Iterator[object]:
    with threadpool_limits(1):
        for part in (against_the_truth, horizons, other_folds, speed, forests):
            yield from part()
