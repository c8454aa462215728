"""What each cap on rows costs: AUROC on new patients, with the cap and with a higher one or none."""

import time
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from functools import cache, lru_cache
from typing import NamedTuple
from unittest import mock

import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks.cohorts import Table
from benchmarks.simulated import PATIENT, patients
from engine.catalogue.context import FitContext
from engine.catalogue.methods import method_named
from engine.cohort.metadata import Cohort
from engine.models.training import fit_on
from engine.models.warm_up import compile_kernels
from engine.recipe import Analysis
from engine.validation.tasks import training_of

MOST_COST = 0.01
_NEW = 20_000
_REGISTRY, _WIDE = (36_840, 118), (60_888, 442)


class Cap(NamedTuple):
    """`setting` is a parameter of the method's pipeline, a module's constant, or the preset's `max_cells`."""

    method: str
    setting: str
    raised: int | None
    shape: tuple[int, int] = _REGISTRY


# All rows would take the search, the kernel machines and the network hours.
CAPS = (
    Cap("aco-knn", "selector__max_rows", 7_500),
    Cap("aco-knn", "engine.models.neighbours.ensemble.ROWS_A_MEMBER", 10_000),
    Cap("stepwise-forest", "selector__max_rows", _REGISTRY[0]),
    Cap("random-forest", "engine.models.forest.MAX_ROWS_A_TREE", _REGISTRY[0]),
    Cap("llssvr-crpso", "classifier__n_landmarks", 1_500),
    Cap("svm", "engine.models.comparators.support_vectors.MAX_ROWS", _REGISTRY[0]),
    Cap("pnn", "engine.models.comparators.probabilistic_network.MAX_PATTERNS", 3_000),
    Cap("penalised-logistic", "max_cells", None, _WIDE),
)


@lru_cache(1)
def _cohort(n_rows: int, n_variables: int) -> Cohort:
    return Table("simulated", patients(n_rows + _NEW, n_variables).drop(columns=PATIENT)).cohort()


@cache
def scored(method: str, shape: tuple[int, int], cap: Cap | None = None) -> tuple[float, float]:
    """AUROC and the fit's processor time, with this cap raised. Calibration changes no ranking, so is left out."""
    cohort = _cohort(*shape)
    training, new = (
        training_of(cohort).take(rows) for rows in np.split(np.arange(len(cohort.y)), [shape[0]])
    )
    context = FitContext(cohort.metadata, Analysis(), 0)
    pipeline = method_named(method).pipeline(context)
    if not (cap and cap.setting == "max_cells"):
        training = training.subsample(context.max_cells, 0)
    if cap and "__" in cap.setting:
        pipeline.set_params(**{cap.setting: cap.raised})
    with (
        threadpool_limits(1),
        mock.patch(cap.setting, cap.raised) if cap and "." in cap.setting else nullcontext(),
    ):
        start = time.process_time()
        fit_on(pipeline, training)
        seconds = time.process_time() - start
        return roc_auc_score(new.y, pipeline.predict_proba(new.X)[:, 1]), seconds


def compare(caps: Iterable[Cap] = CAPS) -> Iterator[str]:
    compile_kernels()
    for cap in caps:
        (capped, seconds), (freer, longer) = scored(cap.method, cap.shape), scored(cap.method, cap.shape, cap)
        yield (
            f"{cap.method}: AUROC {capped:.3f} in {seconds:.3g} s, against {freer:.3f} in {longer:.3g} s with "
            f"{cap.setting.rpartition('.')[2]} at {cap.raised}.{' MISSED' if freer - capped >= MOST_COST else ''}"
        )
