"""The recommended model against AutoGluon, with the whole default run inside each training fold.

These cohorts are a test. Nothing in the engine may be tuned to them.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import log_loss, roc_auc_score

from benchmarks.cohorts import OUTCOME, Table, follow_up_tables, tables
from benchmarks.runs import run_peer
from benchmarks.timing import Unavailable
from benchmarks.validating import recommended
from engine.arrays import Mask
from engine.cohort.metadata import Cohort
from engine.recipe import Recipe

RECOMMENDED, PEER = "recommended", "AutoGluon"
# AutoGluon 1.6's mean on the same folds, measured apart from this benchmark. It stands in if none is installed.
RECORDED_PEER_AUROC = 0.734
GOAL_ON_THE_SIX = 0.735


def one_fold(table: Table, cohort: Cohort, held: Mask, methods: tuple[str, ...]) -> list[dict[str, object]]:
    """Each model's figures on the held rows, weighted for censoring."""
    recipe = Recipe(outcome=table.outcome, methods=methods)
    pick, risks = recommended(cohort.take(~held), recipe, cohort.X[held])
    risks[RECOMMENDED] = risks[pick.result.method.name]
    # Row 2 of a file is its first patient.
    frame = table.predictors.iloc[cohort.row - 2].assign(**{OUTCOME: cohort.y}, weight=cohort.weights)
    with suppress(Unavailable):
        risks[PEER] = np.array(run_peer(PEER, frame[~held & cohort.known], frame[held].iloc[:, :-2]).risks)
    y, weights = cohort.y[held], cohort.weights[held]
    return [
        {"cohort": table.name, "pick": pick.result.method.name, "claimed": pick.auroc.value, "model": name}
        | {
            "auroc": roc_auc_score(y, each, sample_weight=weights),
            "loss": log_loss(y, np.clip(each, 0.001, 0.999), sample_weight=weights),
        }
        for name, each in risks.items()
    ]


def _on(cohorts: Iterable[Table], methods: tuple[str, ...], goal: float, n_jobs: int) -> Iterator[str]:
    """The `goal` is for the mean AUROC, unless the peer is there to be run."""
    found = []
    for table in cohorts:
        cohort = table.cohort()
        folds = table.folds[cohort.row - 2]
        jobs = (delayed(one_fold)(table, cohort, folds == fold, methods) for fold in np.unique(folds))
        found.append(pd.DataFrame([row for rows in Parallel(n_jobs)(jobs) for row in rows]))
        ours = found[-1][found[-1]["model"] == RECOMMENDED]
        yield (
            f"{table.name}: AUROC {ours['auroc'].mean():.3f}, log loss {ours['loss'].mean():.3f}. It claimed "
            f"{ours['claimed'].mean():.3f}, and picked {dict(Counter(ours['pick']))}."
        )
    means = pd.concat(found).groupby("model", sort=False)[["auroc", "loss"]].mean()
    yield means.to_string(float_format="%.3f")
    mean, theirs = means["auroc"][RECOMMENDED], means["auroc"].get(PEER, goal)
    against = PEER if PEER in means.index else f"the goal ({PEER} was not run: set GRAFTWISE_AUTOGLUON)"
    yield f"Mean AUROC {mean:.3f}, against {theirs:.3f} for {against}.{' MISSED' if mean < theirs else ''}"


def compare(methods: tuple[str, ...] = (), n_jobs: int = -1) -> Iterator[str]:
    """By default, among every default method."""
    yield from _on(follow_up_tables(), methods, RECORDED_PEER_AUROC, n_jobs)
    yield from _on(tables(), methods, GOAL_ON_THE_SIX, n_jobs)
