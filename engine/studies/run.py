"""A run: one recipe's cohort, splits and finished tasks. Everything shown is read from here."""

import json
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from filelock import FileLock
from joblib import cpu_count

from engine.cohort.description import Cohort, Description
from engine.explain.overview import Overview
from engine.models.catalogue import CLINICAL_SCORE, DEFAULTS, SHORT_FORMS, Method, methods_of
from engine.models.setting import Setting
from engine.models.training import Codes
from engine.optimizers.progress import Step
from engine.papers import PAPERS, Gap, experiments_job, gap, published_job
from engine.papers.findings import Findings, Paper
from engine.recipe import Recipe
from engine.studies import stored_cohort, workers
from engine.studies.files import private_folder, read_json, write_json
from engine.studies.plan import OVERVIEW, all_methods, check_methods, guess, plan
from engine.validation.comparison import Validated
from engine.validation.estimates import HeldOut
from engine.validation.splits import make_splits
from engine.validation.tasks import Task, shuffled, tasks_of

State = Literal["running", "finished", "stopped"]

_LIBRARIES = ("graftwise", "numpy", "pandas", "scikit-learn", "numba", "shap")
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
    return _wait_for(
        plan(recipe, cohort.description, make_splits(cohort, recipe)), recipe, cohort.description
    )


def _wait_for(tasks: list[Task], recipe: Recipe, cohort: Description) -> float:
    return _WORKER_START_SECONDS + sum(guess(task.method, recipe, cohort) for task in tasks) / n_workers()


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest: dict[str, Any] = {}
        self._outcomes: dict[str, dict[str, Any]] = {}
        self.reload()

    def reload(self) -> None:
        """Take up methods that were added to the run, or dropped, since it was opened."""
        manifest = read_json(self.folder / "run.json")
        if manifest != self.manifest:
            self.manifest = manifest
            self.recipe = Recipe.model_validate(manifest["recipe"])
            self.methods = methods_of(self.recipe)
            self.__dict__.pop("tasks", None)

    @classmethod
    def prepare(cls, folder: Path, recipe: Recipe, cohort: Cohort) -> "Run":
        check_methods(recipe, cohort.description)
        if (folder / "run.json").exists():
            manifest = read_json(folder / "run.json")
        else:
            private_folder(private_folder(folder) / "tasks")
            stored_cohort.write_cohort(folder, cohort, make_splits(cohort, recipe))
            manifest = {"created": datetime.now(UTC).isoformat(), "versions": _versions(), "extras": []}
        # By name, so that a later release's defaults do not leave this run unfinished.
        recipe = recipe.changed(methods=recipe.methods or DEFAULTS)
        write_json(folder / "run.json", manifest | {"recipe": recipe.model_dump(mode="json")})
        return cls(folder)

    @cached_property
    def description(self) -> Description:
        return stored_cohort.read_description(self.folder)

    @cached_property
    def cohort(self) -> Cohort:
        return stored_cohort.read_cohort(self.folder)

    @cached_property
    def splits(self) -> Codes:
        return stored_cohort.read_splits(self.folder)

    @cached_property
    def tasks(self) -> list[Task]:
        return plan(self.recipe, self.description, self.splits, self.extras)

    @property
    def extras(self) -> list[str]:
        return list(self.manifest["extras"])

    @property
    def papers(self) -> list[Paper]:
        """Those whose experiments were asked for."""
        return [paper for paper in PAPERS.values() if experiments_job(paper) in self.extras]

    @property
    def validated(self) -> bool:
        """Whether each of the recipe's methods and short forms has finished or failed; extras may be running."""
        pending = {task.method for task in self.pending()}
        return pending.isdisjoint([*SHORT_FORMS, *(method.name for method in self.methods)])

    def ask_for(self, *jobs: str, recipe: Recipe | None = None) -> None:
        """Add extras to the run; `start` carries them out. `recipe` may bring a newer chosen subset."""
        with FileLock(self.folder / "start.lock"):
            self.reload()
            extras, subset = list(dict.fromkeys([*self.extras, *jobs])), (recipe or self.recipe).subset
            changes = {"extras": extras, "recipe": self.recipe.changed(subset=subset).model_dump(mode="json")}
            write_json(self.folder / "run.json", self.manifest | changes)
            self.reload()

    def path(self, task: Task, suffix: str) -> Path:
        return self.folder / "tasks" / f"{task.key}.{suffix}"

    def outcome(self, task: Task) -> dict[str, Any] | None:
        """What a finished task recorded: its time, and its variables or its error."""
        if task.key not in self._outcomes:
            with suppress(FileNotFoundError):
                self._outcomes[task.key] = read_json(self.path(task, "json"))
        return self._outcomes.get(task.key)

    def history(self, task: Task) -> list[Step]:
        """The steps of a task's search so far."""
        with suppress(FileNotFoundError):
            *whole_lines, _ = self.path(task, "jsonl").read_text("utf-8").split("\n")
            return [json.loads(line) for line in whole_lines]
        return []

    def failures(self) -> dict[str, str]:
        """The first error of each method that had one."""
        outcomes = ((task.method, self.outcome(task) or {}) for task in reversed(self.tasks))
        return {method: outcome["error"] for method, outcome in outcomes if "error" in outcome}

    def pending(self) -> list[Task]:
        failed = self.failures()
        return [task for task in self.tasks if task.method not in failed and self.outcome(task) is None]

    def start(self, count: int | None = None) -> None:
        """Start or resume in worker processes, one to a core unless told, and return at once."""
        with FileLock(self.folder / "start.lock"):
            # With nothing else to do, what failed is tried again.
            for task in () if self.pending() else self.tasks:
                if "error" in (self.outcome(task) or {}):
                    self.path(task, "json").unlink()
            self._outcomes.clear()
            if pending := self.pending():
                workers.start_workers(self.folder, min(count or n_workers(), len(pending)))

    def cancel(self) -> None:
        workers.stop_workers(self.folder)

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
        for task in self.tasks:
            if outcome := self.outcome(task):
                measured[task.method].append(outcome["seconds"])
        return {
            job: statistics.median(times or [guess(job, self.recipe, self.description)]) + 0.01
            for job, times in measured.items()
        }

    def seconds_for(self, job: str, recipe: Recipe | None = None) -> float:
        """A guess at the wait for an extra; 0 if it is done or under way."""
        recipe = self.recipe.changed(subset=(recipe or self.recipe).subset)
        tasks = plan(recipe, self.description, self.splits, [job])
        new = [task for task in tasks if task not in self.tasks]
        return _wait_for(new, recipe, self.description) if new else 0.0

    def finished_methods(self, comparators: bool = False) -> list[Method]:
        methods = all_methods(self.recipe, self.description, self.extras) if comparators else self.methods
        unfinished = {task.method for task in self.pending()} | set(self.failures())
        return [method for method in methods if method.name not in unfinished]

    def comparisons(self, paper: Paper) -> dict[str, list[str]]:
        setting = Setting(self.description, self.recipe, self.recipe.seed)
        return paper.comparisons(setting) if paper in self.papers else {}

    def has(self, job: str) -> bool:
        outcome = self.outcome(Task(job))
        return outcome is not None and "error" not in outcome

    def _stored(self, job: str) -> bytes | None:
        return self.path(Task(job), "findings").read_bytes() if self.has(job) else None

    def findings(self, job: str) -> Findings | None:
        return Findings.model_validate_json(stored) if (stored := self._stored(job)) else None

    def overview(self, name: str) -> Overview | None:
        return Overview.model_validate_json(stored) if (stored := self._stored(name + OVERVIEW)) else None

    def gaps(self, results: list[Validated]) -> list[Gap]:
        """For each of these results that has a paper, the as-published figures beside it."""
        by_name = {result.method.name: result for result in results}
        return [
            gap(paper, published, by_name[paper.method], self.cohort)
            for paper in PAPERS.values()
            if paper.method in by_name and (published := self.findings(published_job(paper)))
        ]

    def results(self) -> list[Validated]:
        """Each finished method's validation. It needs no fitted object."""
        return [self.result(method) for method in self.finished_methods()]

    def result(self, method: Method) -> Validated:
        cohort = shuffled(self.cohort, self.splits, self.recipe.seed) if method.shuffled else self.cohort
        final, *folds = tasks = tasks_of(method.name, self.splits)
        probabilities = np.full((*self.splits.shape, len(cohort.description.classes)), np.nan)
        for task in folds:
            stored = pd.read_parquet(self.path(task, "parquet"))
            probabilities[task.repeat, stored["position"]] = stored.filter(like="class_").to_numpy()
        outcomes = {task: self.outcome(task) or {} for task in tasks}
        return Validated(
            method,
            HeldOut(
                probabilities, self.splits, cohort.y, cohort.weights, cohort.groups, self.recipe.split is None
            ),
            outcomes[final]["variables"],
            [outcomes[task]["variables"] for task in folds],
            sum(outcome["seconds"] for outcome in outcomes.values()),
            cohort.scored_rows if method.name == CLINICAL_SCORE else None,
        )


def _versions() -> dict[str, str]:
    versions = {}
    for library in _LIBRARIES:
        # Graftwise itself is not installed when it is run from a checkout.
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions
