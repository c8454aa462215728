"""What each cap on rows costs: AUROC on new patients, with the cap and with a higher one or none."""

import time
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any
from unittest import mock

import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks.cohorts import Table
from benchmarks.simulated import PATIENT, patients
from engine.catalogue.context import FitContext
from engine.catalogue.methods import method_named
from engine.models.training import fit_on
from engine.models.warm_up import compile_kernels
from engine.recipe import Analysis
from engine.validation.tasks import training_of

_ROWS, _NEW = 36_840, 20_000
# A method's cap is a parameter of its pipeline or a module's constant. All rows would take the search hours.
_RAISED = {
    "aco-knn": ("engine.models.neighbours.problem.MAX_ROWS", 15_000),
    "stepwise-forest": ("selector__max_rows", _ROWS),
    "random-forest": ("engine.models.forest.MAX_ROWS_A_TREE", _ROWS),
    "llssvr-crpso": ("classifier__n_landmarks", 1_500),
    "svm": ("engine.models.comparators.support_vectors.MAX_ROWS", 15_000),
}


def compare() -> Iterator[str]:
    compile_kernels()
    cohort = Table("simulated", patients(_ROWS + _NEW, 118).drop(columns=PATIENT)).cohort()
    training, new = (training_of(cohort).take(rows) for rows in np.split(np.arange(_ROWS + _NEW), [_ROWS]))

    def scored(pipeline: Any) -> str:
        start = time.process_time()
        with threadpool_limits(1):
            fit_on(pipeline, training)
            seconds = time.process_time() - start
            return f"{roc_auc_score(new.y, pipeline.predict_proba(new.X)[:, 1]):.3f} in {seconds:.3g} s"

    for name, (cap, raised) in _RAISED.items():
        pipeline = method_named(name).pipeline(FitContext(cohort.metadata, Analysis(), 0))
        capped, constant = scored(pipeline), "." in cap
        with mock.patch(cap, raised) if constant else nullcontext():
            freer = scored(pipeline if constant else pipeline.set_params(**{cap: raised}))
        yield f"{name}: AUROC {capped}, against {freer} with its cap at {raised:,}."
