"""Starting a run's workers, and telling how far they have got."""

import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from filelock import FileLock
from joblib import cpu_count

from engine.cohort.metadata import Cohort, CohortMetadata
from engine.execution import workers
from engine.recipe import Recipe
from engine.store.files import private_folder
from engine.store.jobs import Job, job_keyed
from engine.store.plan import plan
from engine.store.run import StoredRun
from engine.validation.splits import make_splits
from engine.validation.tasks import Task

State = Literal["running", "finished", "stopped"]

_WORKER_START_SECONDS = 3.0


@dataclass(frozen=True)
class Progress:
    state: State
    done: int
    total: int
    share: float
    seconds_left: float


def n_workers() -> int:
    return min(cpu_count(), workers.MAX_WORKERS)


def expected_seconds(cohort: Cohort, recipe: Recipe) -> float:
    """A rough guess at the wait, before anything has run."""
    return _wait_for(plan(recipe, cohort.metadata, make_splits(cohort, recipe)), recipe, cohort.metadata)


def _wait_for(tasks: list[Task], recipe: Recipe, cohort: CohortMetadata) -> float:
    seconds = sum(job_keyed(task.method).seconds(recipe, cohort) for task in tasks)
    return _WORKER_START_SECONDS + seconds / n_workers()


class ScheduledRun(StoredRun):
    """A stored run that can be started, watched and cancelled."""

    def start(self, count: int | None = None) -> None:
        """Start or resume in worker processes, one to a core unless told (0 starts none), and return at once.

        Tasks whose results are damaged or missing are done again.
        """
        with FileLock(self.folder / "start.lock"):
            private_folder(self.folder / "tasks")
            self.forget_damaged()
            # With nothing else to do, what failed is tried again.
            for task in () if self.pending() else self.tasks:
                if "error" in (self.task_record(task) or {}):
                    self.path(task, "json").unlink()
            self._records.clear()
            if pending := self.pending():
                workers.start_workers(self.folder, min(n_workers() if count is None else count, len(pending)))

    def cancel(self, reason: str = "It was cancelled.") -> None:
        workers.stop_workers(self.folder, reason)

    def wait(self, report: Callable[[Progress], None] = lambda _: None) -> Progress:
        while (progress := self.progress()).state == "running":
            report(progress)
            time.sleep(0.05)
        return progress

    def progress(self) -> Progress:
        # Asked first: a worker that finishes between the two questions must not look stopped.
        living = len(workers.living_workers(self.folder))
        pending = self.pending()
        seconds = self._task_seconds()
        left = sum(seconds[task.method] for task in pending)
        state: State = "finished" if not pending else "running" if living else "stopped"
        share = 1 - left / sum(seconds[task.method] for task in self.tasks)
        return Progress(state, len(self.tasks) - len(pending), len(self.tasks), share, left / max(living, 1))

    def _task_seconds(self) -> dict[str, float]:
        """The time for one task of each job: as measured so far, or else guessed."""
        measured: dict[str, list[float]] = {task.method: [] for task in self.tasks}
        for task, record in self.task_records().items():
            measured[task.method].append(record["seconds"])
        return {
            key: statistics.median(times or [job_keyed(key).seconds(self.recipe, self.metadata)]) + 0.01
            for key, times in measured.items()
        }

    def seconds_for(self, job: Job, recipe: Recipe | None = None) -> float:
        """A guess at the wait for an extra; 0 if it is done or under way."""
        recipe = self.recipe.changed(subset=(recipe or self.recipe).subset)
        tasks = plan(recipe, self.metadata, self.splits, [job])
        new = [task for task in tasks if task not in self.tasks]
        return _wait_for(new, recipe, self.metadata) if new else 0.0
