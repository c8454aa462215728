"""A run on disk: one recipe's cohort, splits and plan, and what each finished task recorded."""

import itertools
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, Self

import numpy as np
from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from engine.additive.form import AdditiveForm
from engine.catalogue.methods import (
    SHORT_FORMS,
    YARDSTICKS,
    Method,
    default_methods,
    method_named,
    methods_of,
)
from engine.cohort.metadata import Cohort, CohortMetadata
from engine.errors import DamagedFileError
from engine.explain.overview import Overview
from engine.models.training import Codes
from engine.optimizers.progress import Step
from engine.papers.findings import Findings
from engine.recipe import Recipe
from engine.recipe.base import Spec
from engine.store import stored_cohort
from engine.store.files import private_folder, read_json, reading, write_json
from engine.store.jobs import Job, OverviewJob, PaperJob, ValidationJob, job_keyed
from engine.store.plan import all_methods, check_methods, plan
from engine.tables import level_key
from engine.validation.estimates import STATISTICS_REVISION
from engine.validation.splits import make_splits
from engine.validation.tasks import Task

_LIBRARIES = ("graftwise", "numpy", "pandas", "scikit-learn", "numba", "shap")


class StoredRun:
    """A run's folder. It needs no study around it, so a cluster worker can be sent a copy."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest: dict[str, Any] = {}
        self._records: dict[str, dict[str, Any]] = {}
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
                self._records, self._damaged = {}, set()
                self.__dict__.pop("metadata", None)
                self.__dict__.pop("cohort", None)
            self.manifest = manifest

    @classmethod
    def find(cls, runs: Path, recipe: Recipe, cohort: Cohort | None = None) -> Self | None:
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

    @staticmethod
    def prepare(folder: Path, recipe: Recipe, cohort: Cohort) -> None:
        """Make a run in the folder from `folder_for`, or give the one there the recipe's methods and answers."""
        check_methods(recipe, cohort.metadata)
        now, splits = datetime.now(UTC).isoformat(), make_splits(cohort, recipe)
        private_folder(private_folder(folder) / "tasks")
        with FileLock(folder / "start.lock"):
            manifest: dict[str, Any] = {
                "created": now,
                "versions": _versions(),
                "statistics": STATISTICS_REVISION,
                "extras": [],
                "revisions": {},
            }
            if (folder / "run.json").exists():
                manifest = read_json(folder / "run.json")
            stored_cohort.write_cohort(folder, cohort, splits)
            # By name, so that a later release's defaults do not leave this run unfinished.
            recipe = recipe.changed(methods=recipe.methods or default_methods(recipe))
            tasks = plan(recipe, cohort.metadata, splits, [*map(job_keyed, manifest["extras"])])
            _write_manifest(folder, manifest | {"prepared": now}, recipe, tasks)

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
                if recipe.known != self.recipe.known and self._changes_variables(recipe.known):
                    return changed
            elif not (
                stored_cohort.same_to_models(self.cohort, cohort)
                and np.array_equal(self.splits, make_splits(cohort, recipe))
            ):
                reread = "Since this run, a Graftwise update has changed how the data are read or split into folds."
                return reread if recipe.known == self.recipe.known else changed
        except DamagedFileError as error:
            return str(error)
        if any(self.superseded(job_keyed(key)) for key in self.manifest["revisions"]):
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

    def superseded(self, job: Job) -> bool:
        """Whether the job was planned under another revision of its method than the one installed."""
        return self.manifest["revisions"][job.key] != job.revision

    @cached_property
    def metadata(self) -> CohortMetadata:
        return stored_cohort.read_metadata(self.folder)

    @cached_property
    def cohort(self) -> Cohort:
        return stored_cohort.read_cohort(self.folder, self.recipe.outcome)

    @cached_property
    def splits(self) -> Codes:
        return stored_cohort.read_splits(self.folder)

    @property
    def extras(self) -> list[Job]:
        return [job_keyed(key) for key in self.manifest["extras"]]

    @property
    def validated(self) -> bool:
        """Whether each of the recipe's methods and short forms has finished or failed; extras may be running."""
        pending = {task.method for task in self.pending()}
        return pending.isdisjoint([*SHORT_FORMS, *(method.name for method in self.methods)])

    def ask_for(self, *jobs: Job, recipe: Recipe | None = None) -> None:
        """Add extras to the run; `start` carries them out. `recipe` may bring a newer chosen subset."""
        with FileLock(self.folder / "start.lock"):
            self.reload()
            extras = list(dict.fromkeys([*self.extras, *jobs]))
            recipe = self.recipe.changed(subset=(recipe or self.recipe).subset)
            # The stored plan is only added to, unless another subset changes what the papers compare.
            kept = self.tasks if recipe.subset == self.recipe.subset else []
            added = plan(recipe, self.metadata, self.splits, extras)
            manifest = self.manifest | {"extras": [job.key for job in extras]}
            _write_manifest(self.folder, manifest, recipe, [*kept, *added])
            self.reload()

    def use_methods(self, names: list[str]) -> None:
        """Compare these methods in place of the recipe's. Finished work is kept for all of them."""
        with FileLock(self.folder / "start.lock"):
            self.reload()
            recipe = self.recipe.changed(methods=[name for name in names if name not in YARDSTICKS])
            _write_manifest(
                self.folder, self.manifest, recipe, plan(recipe, self.metadata, self.splits, self.extras)
            )
            self.reload()

    def path(self, task: Task, suffix: str) -> Path:
        return self.folder / "tasks" / f"{task.key}.{suffix}"

    def task_record(self, task: Task) -> dict[str, Any] | None:
        """What a finished task recorded: its time, and its variables or its error."""
        if task.key not in self._records:
            with suppress(FileNotFoundError, DamagedFileError):
                self._records[task.key] = read_json(self.path(task, "json"))
        return None if task in self._damaged else self._records.get(task.key)

    def probabilities(self, task: Task) -> dict[str, np.ndarray]:
        """A fold's held-out probabilities, or those that a final model is checked against."""
        with self._noting_damage(task):
            return stored_cohort.read_numbers(self.path(task, "parquet"))

    def keep_form(self, task: Task, form: AdditiveForm) -> None:
        write_json(self.path(task, "form"), form.model_dump(mode="json"))

    def kept_form(self, task: Task) -> AdditiveForm | None:
        """A fold's fitted equation, if it was kept and can still be read."""
        with suppress(FileNotFoundError, ValidationError):
            return TypeAdapter(AdditiveForm).validate_json(self.path(task, "form").read_bytes())
        return None

    def _parsed[Stored: Spec](self, job: Job, kind: type[Stored]) -> Stored | None:
        if not self.has(job):
            return None
        with self._noting_damage(job.task), reading(self.path(job.task, "findings")) as path:
            return kind.model_validate_json(path.read_bytes())

    @contextmanager
    def _noting_damage(self, task: Task) -> Iterator[None]:
        """A task whose result cannot be read counts as pending, so that the run can be resumed."""
        try:
            yield
        except DamagedFileError:
            self._damaged.add(task)
            raise

    def forget_damaged(self) -> None:
        self._records, self._damaged = {}, set()
        for task in self.tasks:
            with suppress(DamagedFileError):
                if isinstance(job := job_keyed(task.method), PaperJob):
                    self.findings(job)
                elif isinstance(job, OverviewJob):
                    self.overview(job.method)
                elif "variables" in (self.task_record(task) or {}):
                    self.probabilities(task)
        for task in self._damaged:
            self.path(task, "json").unlink(missing_ok=True)
        self._records, self._damaged = {}, set()

    def history(self, task: Task) -> list[Step]:
        """The steps of a task's search so far."""
        with suppress(FileNotFoundError):
            *whole_lines, _ = self.path(task, "jsonl").read_text("utf-8").split("\n")
            return [json.loads(line) for line in whole_lines]
        return []

    def task_records(self) -> dict[Task, dict[str, Any]]:
        """Those of the plan's finished tasks. One listing spares looking for each unfinished task's file."""
        written = set()
        with suppress(FileNotFoundError):
            written = set(os.listdir(self.folder / "tasks"))  # noqa: PTH208
        listed = (task for task in self.tasks if task.key in self._records or f"{task.key}.json" in written)
        return {task: record for task in listed if (record := self.task_record(task)) is not None}

    def failures(self) -> dict[str, str]:
        """The first error of each method that had one."""
        return _failures(self.task_records())

    def pending(self) -> list[Task]:
        failed = _failures(records := self.task_records())
        return [task for task in self.tasks if task.method not in failed and task not in records]

    def finished_methods(self, comparators: bool = False) -> list[Method]:
        methods = self.methods
        if comparators:
            jobs = map(job_keyed, dict.fromkeys(task.method for task in self.tasks))
            planned = [job.method for job in jobs if isinstance(job, ValidationJob)]
            usual = [method.name for method in all_methods(self.recipe, self.metadata, self.extras)]
            methods = [method_named(name) for name in dict.fromkeys([*usual, *planned]) if name in planned]
        unfinished = {task.method for task in self.pending()} | set(self.failures())
        return [method for method in methods if method.name not in unfinished]

    def has(self, job: Job) -> bool:
        record = self.task_record(job.task)
        return record is not None and "error" not in record

    def findings(self, job: PaperJob) -> Findings | None:
        return self._parsed(job, Findings)

    def overview(self, name: str) -> Overview | None:
        return self._parsed(OverviewJob(name), Overview)


def _failures(records: dict[Task, dict[str, Any]]) -> dict[str, str]:
    return {task.method: record["error"] for task, record in reversed(records.items()) if "error" in record}


def _settings_hash(recipe: Recipe) -> str:
    """The recipe's hash without the answers that matter only if they change the cohort."""
    outcome = recipe.outcome and recipe.outcome.changed(censored=())
    return recipe.changed(known=(), outcome=outcome).fingerprint


def _write_manifest(folder: Path, manifest: dict[str, Any], recipe: Recipe, tasks: list[Task]) -> None:
    """A job keeps the revision under which it was first planned."""
    planned = {
        "recipe": recipe.model_dump(mode="json"),
        "plan": [astuple(task) for task in dict.fromkeys(tasks)],
        "revisions": {task.method: job_keyed(task.method).revision for task in tasks} | manifest["revisions"],
    }
    write_json(folder / "run.json", manifest | planned)


def _versions() -> dict[str, str]:
    versions = {}
    for library in _LIBRARIES:
        # Graftwise itself is not installed when it is run from a checkout.
        with suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions
