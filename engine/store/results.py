"""Reading a run's finished tasks as validation results. Nothing is fitted."""

from collections import defaultdict

import numpy as np

from engine.arrays import Floats
from engine.catalogue.context import FitContext
from engine.catalogue.methods import CLINICAL_SCORE, Method
from engine.papers import PAPERS, OptimismGap, gap
from engine.papers.findings import Paper
from engine.store.jobs import ExperimentsJob, PublishedJob
from engine.store.run import StoredRun
from engine.store.stored_cohort import BY_TIME, probabilities_in
from engine.validation.comparison import ValidationResult
from engine.validation.estimates import HeldOut
from engine.validation.tasks import shuffled, tasks_of


class RunResults(StoredRun):
    """A stored run, read as the results of its methods and papers."""

    @property
    def papers(self) -> list[Paper]:
        """Those whose experiments were asked for."""
        return [paper for paper in PAPERS.values() if ExperimentsJob(paper.name) in self.extras]

    def comparisons(self, paper: Paper) -> dict[str, list[str]]:
        context = FitContext(self.metadata, self.recipe, self.recipe.seed)
        return paper.comparisons(context) if paper in self.papers else {}

    def gaps(self, results: list[ValidationResult]) -> list[OptimismGap]:
        """For each of these results that has a paper, the as-published figures beside it."""
        by_name = {result.method.name: result for result in results}
        return [
            gap(paper, published, by_name[paper.method], self.cohort)
            for paper in PAPERS.values()
            if paper.method in by_name and (published := self.findings(PublishedJob(paper.name)))
        ]

    def results(self) -> list[ValidationResult]:
        """Each finished method's validation. It needs no fitted object."""
        return [self.result(method) for method in self.finished_methods()]

    def has_result(self, method: Method) -> bool:
        """Whether all its fits are stored, even if it is no longer among the run's methods."""
        return all(
            "variables" in (self.task_record(task) or {}) for task in tasks_of(method.name, self.splits)
        )

    def result(self, method: Method) -> ValidationResult:
        cohort = shuffled(self.cohort, self.splits, self.recipe.seed) if method.shuffled else self.cohort
        final, *folds = tasks = tasks_of(method.name, self.splits)
        probabilities = np.full((*self.splits.shape, len(cohort.metadata.classes)), np.nan)
        curves: dict[float, Floats] = defaultdict(lambda: np.full(self.splits.shape, np.nan))
        for task in folds:
            stored = self.probabilities(task)
            probabilities[task.repeat, stored["position"]] = probabilities_in(stored)
            for name in (name for name in stored if name.startswith(BY_TIME)):
                curves[float(name.removeprefix(BY_TIME))][task.repeat, stored["position"]] = stored[name]
        records = {task: self.task_record(task) or {} for task in tasks}
        return ValidationResult(
            method,
            HeldOut(
                probabilities,
                self.splits,
                cohort.outcomes,
                cohort.groups,
                self.recipe.split is None,
                revision=self.manifest.get("statistics", 0),
            ),
            records[final]["variables"],
            [records[task]["variables"] for task in folds],
            sum(record["seconds"] for record in records.values()),
            cohort.scored_rows if method.name == CLINICAL_SCORE else None,
            curves=dict(curves),
        )
