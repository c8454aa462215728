"""A method's final model: stored with its predictions, checked against them, and rebuilt when it has to be."""

from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock
from threadpoolctl import threadpool_limits

from engine.bedside.refits import refit
from engine.catalogue.methods import method_named
from engine.cohort.metadata import Cohort
from engine.errors import InputError
from engine.execution.scheduler import n_workers
from engine.explain.predictor import Predictor, make_predictor
from engine.models.training import Floats
from engine.store.jobs import RefitsJob
from engine.store.run import StoredRun
from engine.store.stored_cohort import by_class, probabilities_in, write_numbers
from engine.store.stored_model import read_fitted, write_fitted
from engine.validation.tasks import Fitted, Task, fit_task, trains

# Half of the last digit on the waterfall.
SAME_RISK = 0.0005
_CHECKED_ROWS = 300
_ORIGINAL, _REBUILT = "skops", "rebuilt.skops"


@dataclass(frozen=True)
class Final:
    """`shift` is the most that any checked patient's risk differs from the one stored."""

    predictor: Predictor
    shift: float

    @property
    def changed(self) -> bool:
        return not self.shift <= SAME_RISK


def trained_on(run: StoredRun) -> Cohort:
    rows = trains(Task(""), run.splits, run.recipe)
    return run.cohort if rows.all() else run.cohort.take(rows)


def predictor_of(run: StoredRun, fitted: Fitted) -> Predictor:
    return make_predictor(fitted.model, fitted.inputs, trained_on(run), run.recipe.seed)


def store(run: StoredRun, name: str, predictor: Predictor) -> None:
    _write(run.path(Task(name), _ORIGINAL), predictor)
    write_numbers(run.path(Task(name), "parquet"), by_class(_checked(run, predictor)))


def checked_final_model(run: StoredRun, name: str) -> Final:
    """The stored model if it still loads and gives its stored predictions, or else one fitted again."""
    names = [method.name for method in run.finished_methods(comparators=True) if not method.shuffled]
    if name not in names:
        raise InputError(f'This study has no validated model "{name}". It has: {", ".join(names) or "none"}.')
    task = Task(name)
    stored = probabilities_in(run.probabilities(task))

    def checked(predictor: Predictor) -> Final:
        return Final(predictor, float(np.abs(_checked(run, predictor) - stored).max()))

    def loaded(suffix: str) -> Final | None:
        # Another version of a library can fail in any way, in loading or only in predicting.
        with suppress(Exception):
            return checked(Predictor(run.metadata, **read_fitted(run.path(task, suffix))))
        return None

    if (original := loaded(_ORIGINAL)) and not original.changed:
        return original
    with FileLock(run.path(task, "rebuild.lock")):
        if rebuilt := loaded(_REBUILT):
            return rebuilt
        # One thread, as in the workers, so that sums are taken in the same order.
        with threadpool_limits(1):
            predictor = predictor_of(run, fit_task(task, run.cohort, run.splits, run.recipe))
        if (made := checked(predictor)).changed:
            run.path(RefitsJob(name).task, _ORIGINAL).unlink(missing_ok=True)
        # Beside the original, which may load again under the libraries that made it.
        _write(run.path(task, _REBUILT), predictor)
        return made


def fitted_files(run_folder: Path, name: str) -> list[Path]:
    """Where a method's final model and its refits may be stored."""
    places = ((Task(name), _ORIGINAL), (Task(name), _REBUILT), (RefitsJob(name).task, _ORIGINAL))
    return [run_folder / "tasks" / f"{task.key}.{suffix}" for task, suffix in places]


def make_refits(run: StoredRun, name: str, predictor: Predictor, n_jobs: int = 1) -> list[Any]:
    with threadpool_limits(1):
        models = refit(method_named(name), predictor, trained_on(run), run.recipe, n_jobs)
    write_fitted(run.path(RefitsJob(name).task, _ORIGINAL), models)
    return models


def refits_of(run: StoredRun, name: str, predictor: Predictor) -> list[Any]:
    """As stored, or else made now."""
    with suppress(Exception):
        models = read_fitted(run.path(RefitsJob(name).task, _ORIGINAL))
        replace(predictor, model=models[0]).probabilities(predictor.background[:1])
        return list(models)
    return make_refits(run, name, predictor, n_workers())


def _checked(run: StoredRun, predictor: Predictor) -> Floats:
    X = run.cohort.X
    return predictor.probabilities(X[:: 1 + len(X) // _CHECKED_ROWS, predictor.inputs])


def _write(path: Path, predictor: Predictor) -> None:
    write_fitted(path, {field.name: getattr(predictor, field.name) for field in fields(predictor)[1:]})
