"""One worker process. Workers share out a run's tasks by locking each before they start it."""

import json
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
import psutil
from filelock import FileLock, Timeout

from engine.errors import InputError
from engine.explain.predictor import make_predictor
from engine.optimizers.progress import watching
from engine.studies.files import write_json
from engine.studies.run import Run
from engine.studies.stored_cohort import write_table
from engine.studies.stored_model import write_model
from engine.validation.tasks import Task, fit_task


def work(run: Run) -> None:
    """Until nothing is pending. A dead worker's lock falls open, so its task is taken up again."""
    while pending := run.pending():
        for task in pending:
            with suppress(Timeout), FileLock(run.path(task, "lock"), timeout=0):
                if run.outcome(task) is None:
                    # Written last: this file is what makes the task finished.
                    write_json(run.path(task, "json"), carry_out(run, task))
                break
        else:
            time.sleep(0.05)
        run.reload()


def carry_out(run: Run, task: Task) -> dict[str, Any]:
    start = time.perf_counter()
    try:
        with (
            run.path(task, "jsonl").open("w", encoding="utf-8", buffering=1) as steps,
            watching(lambda step: print(json.dumps(step), file=steps)),
        ):
            return _fit(run, task)
    except OSError:
        # A full disk is no fault of the method; the run stops, and can be resumed.
        raise
    except Exception as error:
        # Only our own messages are kept, since a library's can quote a patient's values.
        reason = str(error) if isinstance(error, InputError) else f"It stopped with {type(error).__name__}."
        return {"seconds": time.perf_counter() - start, "error": reason}


def _fit(run: Run, task: Task) -> dict[str, Any]:
    cohort = run.cohort
    fitted = fit_task(task, cohort, run.splits, run.recipe)
    if task.fold is None:
        predictor = make_predictor(fitted.model, fitted.inputs, cohort, run.recipe.seed)
        write_model(run.path(task, "skops"), predictor)
        fitted.inputs[:] = predictor.inputs
    else:
        rows = fitted.held_out
        held_out = pd.DataFrame({"position": rows, "row": cohort.row[rows], "weight": cohort.weights[rows]})
        write_table(
            run.path(task, "parquet"), held_out.join(pd.DataFrame(fitted.probabilities).add_prefix("class_"))
        )
    names = cohort.description.names
    return {"seconds": fitted.seconds, "variables": [names[at] for at in fitted.inputs]}


if __name__ == "__main__":
    # Behind the dashboard, so that its pages stay quick during a run.
    psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", max(5, psutil.Process().nice())))
    work(Run(Path(sys.argv[1])))
