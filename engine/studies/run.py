"""A run: one recipe's cohort, splits and finished tasks. Everything shown is read from here."""

import itertools
import json
import statistics
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple, dataclass
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Literal, TypeVar

import numpy as np
import pandas as pd
from filelock import FileLock
from joblib import cpu_count

from engine.catalogue.context import FitContext
from engine.catalogue.methods import CLINICAL_SCORE, DEFAULTS, SHORT_FORMS, Method, method_named, methods_of
from engine.cohort.metadata import Cohort, CohortMetadata
from engine.errors import DamagedFileError
from engine.explain.overview import Overview
from engine.models.training import Codes
from engine.optimizers.progress import Step
from engine.papers import JOBS, PAPERS, OptimismGap, experiments_job, gap, published_job
from engine.papers.findings import Findings, Paper
from engine.recipe import Recipe
from engine.recipe.base import Spec
from engine.studies import stored_cohort, workers
from engine.studies.files import private_folder, read_json, reading, write_json
from engine.studies.plan import (
    OVERVIEW,
    all_methods,
    check_methods,
    guess,
    is_method,
    method_of,
    plan,
    revision_of,
)
from engine.tables import level_key
from engine.validation.comparison import ValidationResult
from engine.validation.estimates import HeldOut
from engine.validation.splits import make_splits
from engine.validation.tasks import Task, shuffled, tasks_of

State = Literal["running", "finished", "stopped"]
Stored = TypeVar("Stored", bound=Spec)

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
    return _wait_for(plan(recipe, cohort.metadata, make_splits(cohort, recipe)), recipe, cohort.metadata)


def _wait_for(tasks: list[Task], recipe: Recipe, cohort: CohortMetadata) -> float:
    return _WORKER_START_SECONDS + sum(guess(task.method, recipe, cohort) for task in tasks) / n_workers()


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest: dict[str, Any] = {}
        self._outcomes: dict[str, dict[str, Any]] = {}
        self._damaged: set[Task] = set()
        self.reload()

    def reload(self) -> None:
        """Take up what has changed in the run since it was opened: its methods, extras and description."""
        with reading(self.folder / "run.json") as path:
            manifest = read_json(path)
        if manifest != self.manifest:
            with reading(path):
                self.recipe = Recipe.model_validate(manifest["recipe"])
                self.tasks = [Task(*task) for task in manifest["plan"]]
            planned = {task.method for task in self.tasks}
            self.methods = [method for method in methods_of(self.recipe) if method.name in planned]
            if manifest.get("prepared") != self.manifest.get("prepared"):
                self._outcomes, self._damaged = {}, set()
                self.__dict__.pop("metadata", None)
                self.__dict__.pop("cohort", None)
            self.manifest = manifest

    @classmethod
    def find(cls, runs: Path, recipe: Recipe, cohort: Cohort | None = None) -> "Run | None":
        """The newest run in a study's `runs` folder that answers the recipe."""
        stored = []
        for path in runs.glob("*/run.json"):
            with suppress(DamagedFileError):
                stored.append(cls(path.parent))
        stored.sort(key=lambda run: run.manifest["created"], reverse=True)
        return next((run for run in stored if run.answers(recipe, cohort)), None)

    @classmethod
    def folder_for(cls, runs: Path, recipe: Recipe, cohort: Cohort) -> Path:
        """That of the run which answers the recipe, or else an unused one."""
        if earlier := cls.find(runs, recipe, cohort):
            return earlier.folder
        name = _settings_hash(recipe)
        folders = (runs / (f"{name}-{number}" if number > 1 else name) for number in itertools.count(1))
        # One with neither is what a kill left of an earlier attempt to make it.
        return next(each for each in folders if not any([*each.glob("run.json"), *each.glob("tasks/*")]))

    @classmethod
    def prepare(cls, folder: Path, recipe: Recipe, cohort: Cohort) -> "Run":
        """Make a run in the folder from `folder_for`, or give the one there the recipe's methods and answers."""
        check_methods(recipe, cohort.metadata)
        now, splits = datetime.now(UTC).isoformat(), make_splits(cohort, recipe)
        private_folder(private_folder(folder) / "tasks")
        with FileLock(folder / "start.lock"):
            manifest: dict[str, Any] = {
                "created": now,
                "versions": _versions(),
                "extras": [],
                "revisions": {},
            }
            if (folder / "run.json").exists():
                manifest = read_json(folder / "run.json")
            stored_cohort.write_cohort(folder, cohort, splits)
            # By name, so that a later release's defaults do not leave this run unfinished.
            recipe = recipe.changed(methods=recipe.methods or DEFAULTS)
            tasks = plan(recipe, cohort.metadata, splits, manifest["extras"])
            _write_manifest(folder, manifest | {"prepared": now}, recipe, tasks)
        return cls(folder)

    def answers(self, recipe: Recipe, cohort: Cohort | None = None) -> bool:
        """Whether running the recipe would continue this run. Its list of methods may differ."""
        return self.why_out_of_date(recipe, cohort) is None

    def why_out_of_date(self, recipe: Recipe, cohort: Cohort | None = None) -> str | None:
        """A sentence, or None if the run answers the recipe.

        Only with the recipe's `cohort` can it tell that a newer release reads the same files differently.
        """
        changed = "The data or settings have changed since this run."
        if _settings_hash(recipe) != _settings_hash(self.recipe):
            return changed
        try:
            if cohort is None:
                if self._changes_variables(recipe.known):
                    return changed
            elif not (
                stored_cohort.same_to_models(self.cohort, cohort)
                and np.array_equal(self.splits, make_splits(cohort, recipe))
            ):
                reread = "Graftwise now builds another cohort, or other folds, from the same settings."
                return reread if recipe.known == self.recipe.known else changed
        except DamagedFileError as error:
            return str(error)
        if any(self.superseded(job) for job in self.manifest["revisions"]):
            return "Graftwise has updated its methods since this run."
        return None

    def _changes_variables(self, known: Iterable[str]) -> bool:
        """Whether confirming just these columns would let in one that was left out, or the reverse."""
        now, before = ({level_key(name) for name in names} for names in (known, self.recipe.known))
        if now == before:
            return False
        metadata = self.metadata
        doubted = {level_key(each.column) for each in metadata.excluded if each.kind in ("leak", "question")}
        overridden = {level_key(each.column) for each in metadata.overridden}
        return bool((now - before) & doubted or (before - now) & overridden)

    def superseded(self, job: str) -> bool:
        """Whether the job was planned under another revision of its method than the one installed."""
        return self.manifest["revisions"][job] != revision_of(job)

    @cached_property
    def metadata(self) -> CohortMetadata:
        return stored_cohort.read_metadata(self.folder)

    @cached_property
    def cohort(self) -> Cohort:
        return stored_cohort.read_cohort(self.folder)

    @cached_property
    def splits(self) -> Codes:
        return stored_cohort.read_splits(self.folder)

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
            extras = list(dict.fromkeys([*self.extras, *jobs]))
            recipe = self.recipe.changed(subset=(recipe or self.recipe).subset)
            # The stored plan is only added to, unless another subset changes what the papers compare.
            kept = self.tasks if recipe.subset == self.recipe.subset else []
            added = plan(recipe, self.metadata, self.splits, extras)
            _write_manifest(self.folder, self.manifest | {"extras": extras}, recipe, [*kept, *added])
            self.reload()

    def path(self, task: Task, suffix: str) -> Path:
        return self.folder / "tasks" / f"{task.key}.{suffix}"

    def outcome(self, task: Task) -> dict[str, Any] | None:
        """What a finished task recorded: its time, and its variables or its error."""
        if task.key not in self._outcomes:
            with suppress(FileNotFoundError, DamagedFileError):
                self._outcomes[task.key] = read_json(self.path(task, "json"))
        return None if task in self._damaged else self._outcomes.get(task.key)

    def probabilities(self, task: Task) -> pd.DataFrame:
        """A fold's held-out probabilities, or those that a final model is checked against."""
        with self._noting_damage(task):
            return stored_cohort.read_table(self.path(task, "parquet"))

    def _parsed(self, job: str, kind: type[Stored]) -> Stored | None:
        if not self.has(job):
            return None
        with self._noting_damage(Task(job)), reading(self.path(Task(job), "findings")) as path:
            return kind.model_validate_json(path.read_bytes())

    @contextmanager
    def _noting_damage(self, task: Task) -> Iterator[None]:
        """A task whose result cannot be read counts as pending, so that the run can be resumed."""
        try:
            yield
        except DamagedFileError:
            self._damaged.add(task)
            raise

    def _forget_damaged(self) -> None:
        self._outcomes, self._damaged = {}, set()
        for task in self.tasks:
            with suppress(DamagedFileError):
                if task.method in JOBS:
                    self.findings(task.method)
                elif task.method.endswith(OVERVIEW):
                    self.overview(method_of(task.method))
                elif is_method(task.method) and "variables" in (self.outcome(task) or {}):
                    self.probabilities(task)
        for task in self._damaged:
            self.path(task, "json").unlink(missing_ok=True)
        self._outcomes, self._damaged = {}, set()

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
        """Start or resume in worker processes, one to a core unless told, and return at once.

        Tasks whose results are damaged or missing are done again.
        """
        with FileLock(self.folder / "start.lock"):
            private_folder(self.folder / "tasks")
            self._forget_damaged()
            # With nothing else to do, what failed is tried again.
            for task in () if self.pending() else self.tasks:
                if "error" in (self.outcome(task) or {}):
                    self.path(task, "json").unlink()
            self._outcomes.clear()
            if pending := self.pending():
                workers.start_workers(self.folder, min(count or n_workers(), len(pending)))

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
        for task in self.tasks:
            if outcome := self.outcome(task):
                measured[task.method].append(outcome["seconds"])
        return {
            job: statistics.median(times or [guess(job, self.recipe, self.metadata)]) + 0.01
            for job, times in measured.items()
        }

    def seconds_for(self, job: str, recipe: Recipe | None = None) -> float:
        """A guess at the wait for an extra; 0 if it is done or under way."""
        recipe = self.recipe.changed(subset=(recipe or self.recipe).subset)
        tasks = plan(recipe, self.metadata, self.splits, [job])
        new = [task for task in tasks if task not in self.tasks]
        return _wait_for(new, recipe, self.metadata) if new else 0.0

    def finished_methods(self, comparators: bool = False) -> list[Method]:
        methods = self.methods
        if comparators:
            planned = dict.fromkeys(task.method for task in self.tasks if is_method(task.method))
            usual = [method.name for method in all_methods(self.recipe, self.metadata, self.extras)]
            methods = [method_named(name) for name in dict.fromkeys([*usual, *planned]) if name in planned]
        unfinished = {task.method for task in self.pending()} | set(self.failures())
        return [method for method in methods if method.name not in unfinished]

    def comparisons(self, paper: Paper) -> dict[str, list[str]]:
        context = FitContext(self.metadata, self.recipe, self.recipe.seed)
        return paper.comparisons(context) if paper in self.papers else {}

    def has(self, job: str) -> bool:
        outcome = self.outcome(Task(job))
        return outcome is not None and "error" not in outcome

    def findings(self, job: str) -> Findings | None:
        return self._parsed(job, Findings)

    def overview(self, name: str) -> Overview | None:
        return self._parsed(name + OVERVIEW, Overview)

    def gaps(self, results: list[ValidationResult]) -> list[OptimismGap]:
        """For each of these results that has a paper, the as-published figures beside it."""
        by_name = {result.method.name: result for result in results}
        return [
            gap(paper, published, by_name[paper.method], self.cohort)
            for paper in PAPERS.values()
            if paper.method in by_name and (published := self.findings(published_job(paper)))
        ]

    def results(self) -> list[ValidationResult]:
        """Each finished method's validation. It needs no fitted object."""
        return [self.result(method) for method in self.finished_methods()]

    def result(self, method: Method) -> ValidationResult:
        cohort = shuffled(self.cohort, self.splits, self.recipe.seed) if method.shuffled else self.cohort
        final, *folds = tasks = tasks_of(method.name, self.splits)
        probabilities = np.full((*self.splits.shape, len(cohort.metadata.classes)), np.nan)
        for task in folds:
            stored = self.probabilities(task)
            probabilities[task.repeat, stored["position"]] = stored.filter(like="class_").to_numpy()
        outcomes = {task: self.outcome(task) or {} for task in tasks}
        return ValidationResult(
            method,
            HeldOut(
                probabilities, self.splits, cohort.y, cohort.weights, cohort.groups, self.recipe.split is None
            ),
            outcomes[final]["variables"],
            [outcomes[task]["variables"] for task in folds],
            sum(outcome["seconds"] for outcome in outcomes.values()),
            cohort.scored_rows if method.name == CLINICAL_SCORE else None,
        )


def _settings_hash(recipe: Recipe) -> str:
    """The recipe's hash without the answers that matter only if they change the cohort."""
    outcome = recipe.outcome and recipe.outcome.changed(censored=())
    return recipe.changed(known=(), outcome=outcome).fingerprint


def _write_manifest(folder: Path, manifest: dict[str, Any], recipe: Recipe, tasks: list[Task]) -> None:
    """A job keeps the revision under which it was first planned."""
    planned = {
        "recipe": recipe.model_dump(mode="json"),
        "plan": [astuple(task) for task in dict.fromkeys(tasks)],
        "revisions": {task.method: revision_of(task.method) for task in tasks} | manifest["revisions"],
    }
    write_json(folder / "run.json", manifest | planned)


def _versions() -> dict[str, str]:
    versions = {}
    for library in _LIBRARIES:
        # Graftwise itself is not installed when it is run from a checkout.
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions
