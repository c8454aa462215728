"""The recommended model against PyCaret's pick, with the whole default run inside each training fold.

These six cohorts are a test. Nothing in the engine may be tuned to them.
"""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import StratifiedKFold

from benchmarks.cohorts import OUTCOME, Table, tables
from benchmarks.runs import pycaret
from benchmarks.validating import validate
from engine.catalogue.methods import methods_of
from engine.cohort.metadata import Cohort
from engine.models.training import Codes
from engine.recipe import Recipe
from engine.validation.comparison import recommend

GOAL_AUROC, LOG_LOSS_MARGIN = 0.735, 0.01
RECOMMENDED, PEER = "recommended", "PyCaret"


def one_fold(table: Table, cohort: Cohort, held: Codes) -> list[dict[str, object]]:
    learnt = ~np.isin(np.arange(len(cohort.y)), held)
    jobs = (
        delayed(validate)(method.name, cohort.take(learnt), Recipe(), cohort.X[held])
        for method in methods_of(Recipe())
    )
    fitted = Parallel(-1)(jobs)
    risks = {result.method.name: each for result, each in fitted}
    pick = recommend([result for result, _ in fitted])
    assert pick is not None
    risks[RECOMMENDED] = risks[pick.result.method.name]
    risks[PEER] = pycaret(table.frame[learnt], table.frame.iloc[held]).risks
    y, metadata = (
        cohort.y[held],
        {"cohort": table.name, "pick": pick.result.method.name, "claimed": pick.auroc.value},
    )
    return [
        metadata
        | {"model": name, "auroc": roc_auc_score(y, each), "loss": log_loss(y, np.clip(each, 0.001, 0.999))}
        for name, each in risks.items()
    ]


def compare() -> Iterator[str]:
    found = []
    for table in tables():
        cohort = table.cohort()
        assert np.array_equal(cohort.y, table.frame[OUTCOME])
        folds = StratifiedKFold(5, shuffle=True, random_state=0).split(cohort.X, cohort.y)
        found.append(pd.DataFrame([row for _, held in folds for row in one_fold(table, cohort, held)]))
        ours, theirs = (found[-1][found[-1]["model"] == name] for name in (RECOMMENDED, PEER))
        missed = ours["loss"].mean() > theirs["loss"].mean() + LOG_LOSS_MARGIN
        yield (
            f"{table.name}: AUROC {ours['auroc'].mean():.3f} against {theirs['auroc'].mean():.3f}, log loss "
            f"{ours['loss'].mean():.3f} against {theirs['loss'].mean():.3f}{' MISSED' * bool(missed)}. It claimed "
            f"{ours['claimed'].mean():.3f}, and picked {dict(Counter(ours['pick']))}."
        )
    aurocs = pd.concat(found).pivot_table("auroc", "model", "cohort", sort=False)
    aurocs["mean"] = aurocs.mean(axis=1)
    yield aurocs.to_string(float_format="%.3f")
    mean = aurocs.loc[RECOMMENDED, "mean"]
    yield f"Mean AUROC {mean:.3f}, against a goal of {GOAL_AUROC}.{' MISSED' * bool(mean < GOAL_AUROC)}"
