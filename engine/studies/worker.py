"""One worker process. Workers share out a run's tasks by locking each before they start it."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout
from joblib import cpu_count

from engine.studies.files import private_folder, write_json
from engine.studies.jobs import carry_out
from engine.studies.library import home
from engine.studies.plan import OVERVIEW
from engine.studies.run import Run


def work(run: Run) -> None:
    """Until nothing is pending. A dead worker's locks fall open, so its task is taken up again."""
    # One lock for each core, shared by every run on this machine, so that runs queue and do not swamp it.
    cores = [private_folder(home() / "cores") / f"{core}.lock" for core in range(cpu_count())]
    while pending := run.pending():
        # An overview needs its model, so it waits until that is validated.
        unfinished = {task.method + OVERVIEW for task in pending}
        locks = {run.path(task, "lock"): task for task in pending if task.method not in unfinished}
        with _first_free(cores) as core, _first_free(locks if core else ()) as lock:
            if lock and run.outcome(task := locks[lock]) is None:
                # Written last: this file is what makes the task finished.
                write_json(run.path(task, "json"), carry_out(run, task))
        if not lock:
            time.sleep(0.05)
        run.reload()


@contextmanager
def _first_free(paths: Iterable[Path]) -> Iterator[Path | None]:
    with ExitStack() as held:
        free = None
        for path in paths:
            with suppress(Timeout):
                held.enter_context(FileLock(path, timeout=0))
                free = path
                break
        yield free


if __name__ == "__main__":
    # Behind the dashboard, so that its pages stay quick during a run.
    psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", max(5, psutil.Process().nice())))
    work(Run(Path(sys.argv[1])))
