"""The kinds of work that a run can hold. A job is stored under its `key`, which only this module makes or reads."""

from dataclasses import dataclass, replace
from typing import ClassVar

from engine.bedside.refits import N_REFITS
from engine.catalogue.methods import method_named
from engine.cohort.metadata import CohortMetadata
from engine.papers import PAPERS
from engine.papers.findings import Paper
from engine.recipe import Recipe
from engine.validation.tasks import Task


@dataclass(frozen=True)
class Job:
    """Work on the method, or the paper, of this `name`."""

    name: str
    suffix: ClassVar[str] = ""
    needs_final_model: ClassVar[bool] = False

    @property
    def key(self) -> str:
        return self.name + self.suffix

    @property
    def task(self) -> Task:
        """Its only task or, for a validation, the fit of the final model."""
        return Task(self.key)

    @property
    def method(self) -> str:
        return self.name

    @property
    def label(self) -> str:
        return method_named(self.method).label

    @property
    def revision(self) -> int:
        """That of the algorithm behind it, which rises when a release changes its results."""
        return method_named(self.method).revision

    def seconds(self, recipe: Recipe, cohort: CohortMetadata) -> float:
        """A guess at one task's time on one core."""
        return method_named(self.method).seconds(cohort.rows, len(cohort.variables), recipe)


class ValidationJob(Job):
    """A method fitted on each fold, and on every row."""


class OverviewJob(Job):
    """The SHAP overview of a method's final model."""

    suffix, needs_final_model = "+overview", True
    label = "The overview of what drives the model"

    def seconds(self, recipe: Recipe, cohort: CohortMetadata) -> float:
        return 6.0


class RefitsJob(Job):
    """The bootstrap refits that give the range around a patient's risk."""

    suffix, needs_final_model = "+refits", True
    label = "The range around a patient's risk"

    def seconds(self, recipe: Recipe, cohort: CohortMetadata) -> float:
        method = replace(method_named(self.method), selector=None)
        return N_REFITS * method.seconds(cohort.rows, len(cohort.variables), recipe)


class PaperJob(Job):
    """One of a paper's own protocols, which takes about as long as one and a half validated fits."""

    @property
    def paper(self) -> Paper:
        return PAPERS[self.name]

    @property
    def method(self) -> str:
        return self.paper.method

    @property
    def label(self) -> str:
        return f"The {self.key.replace('-', ' ')}"

    def seconds(self, recipe: Recipe, cohort: CohortMetadata) -> float:
        return 1.5 * super().seconds(recipe, cohort)


class PublishedJob(PaperJob):
    suffix = "-as-published"


class ExperimentsJob(PaperJob):
    suffix = "-experiments"


def control_job(method: str) -> Job:
    """The validation of a method on shuffled outcomes."""
    return ValidationJob(method_named(method).control)


def job_keyed(key: str) -> Job:
    for kind in (OverviewJob, RefitsJob, PublishedJob, ExperimentsJob):
        if (name := key.removesuffix(kind.suffix)) != key and (kind.needs_final_model or name in PAPERS):
            return kind(name)
    return ValidationJob(key)
