"""Carrying out one task, and storing what it made."""

import json
import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from engine.catalogue.context import FitContext
from engine.errors import DamagedFileError, InputError
from engine.execution import final_model as final
from engine.explain.overview import overview
from engine.models.written import form_of
from engine.optimizers.progress import Step, watching
from engine.recipe.base import Spec
from engine.store.files import replacing
from engine.store.jobs import Job, PaperJob, PublishedJob, RefitsJob, ValidationJob, job_keyed
from engine.store.run import StoredRun
from engine.store.stored_cohort import BY_TIME, by_class, write_numbers
from engine.validation.tasks import Task, fit_task

# A points chart needs each fold's equation. With fewer rows, fitting it again is quicker than keeping them all.
_ROWS_TO_KEEP_FORMS = 2_000
_SUPERSEDED = "Graftwise has updated this method since the run began. Start a new run from Data."


def carry_out(run: StoredRun, task: Task, relay: Callable[[Step], None] = lambda _: None) -> dict[str, Any]:
    """`relay` is told each step of a search too."""
    start, job = time.perf_counter(), job_keyed(task.method)

    def note(step: Step) -> None:
        print(json.dumps(step), file=steps)
        relay(step)

    if not job.needs_final_model and run.superseded(job):
        return {"seconds": 0.0, "error": _SUPERSEDED}
    try:
        with (
            run.path(task, "jsonl").open("w", encoding="utf-8", buffering=1) as steps,
            watching(note),
        ):
            if isinstance(job, ValidationJob):
                return _fit(run, task)
            if isinstance(job, RefitsJob):
                final.make_refits(run, job.method, final.checked_final_model(run, job.method).predictor)
            else:
                with replacing(run.path(task, "findings")) as scratch:
                    scratch.write_text(_findings(run, job).model_dump_json(), "utf-8")
            return {"seconds": time.perf_counter() - start}
    except OSError, DamagedFileError:
        # A full disk or a damaged file is no fault of the method; the run stops, and can be resumed.
        raise
    except Exception as error:
        # Only our own messages are kept, since a library's can quote a patient's values.
        reason = str(error) if isinstance(error, InputError) else f"It stopped with {type(error).__name__}."
        return {"seconds": time.perf_counter() - start, "error": reason}


def _findings(run: StoredRun, job: Job) -> Spec:
    seed = job.task.seed(run.recipe)
    if isinstance(job, PaperJob):
        # A paper's experiments must know which rows a fixed split holds out.
        cohort = replace(run.cohort, folds=run.splits[0]) if run.recipe.split else run.cohort
        protocol = job.paper.published if isinstance(job, PublishedJob) else job.paper.experiments
        return protocol(cohort, FitContext(run.metadata, run.recipe, seed))
    return overview(final.checked_final_model(run, job.method).predictor, run.cohort, seed)


def _fit(run: StoredRun, task: Task) -> dict[str, Any]:
    cohort = run.cohort
    fitted = fit_task(task, cohort, run.splits, run.recipe)
    if task.fold is None:
        predictor = final.predictor_of(run, fitted)
        final.store(run, task.method, predictor)
        fitted.inputs[:] = predictor.inputs
    else:
        rows = fitted.held_out
        held_out = {"position": rows, "row": cohort.row[rows], "weight": cohort.weights[rows]}
        curves = {f"{BY_TIME}{time}": risks for time, risks in fitted.curves.items()}
        write_numbers(run.path(task, "parquet"), held_out | curves | by_class(fitted.probabilities))
        if task.repeat == 0 and len(cohort.y) >= _ROWS_TO_KEEP_FORMS and (form := form_of(fitted.model)):
            run.keep_form(task, form)
    names = cohort.metadata.names
    return {"seconds": fitted.seconds, "variables": [names[at] for at in fitted.inputs]}
