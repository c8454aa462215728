"""Which tasks a run consists of, in what order, and how long they might take.

Beyond its recipe's methods, a run can be asked for extras: a paper's experiments, a shuffled-outcome
control, a model's SHAP overview, or the refits that give a patient's range. Each is named by its job.
"""

from collections.abc import Iterable
from dataclasses import replace

from engine.bedside.refits import N_REFITS
from engine.catalogue.context import FitContext
from engine.catalogue.methods import SHORT_FORMS, Method, method_named, methods_of
from engine.cohort.metadata import CohortMetadata
from engine.models.training import Codes
from engine.papers import JOBS, PAPERS, published_job
from engine.recipe import Recipe
from engine.validation.tasks import Task, tasks_of

OVERVIEW, REFITS = "+overview", "+refits"

# A paper's protocol or experiments take about as long as this many validated fits.
_FITS_A_PAPER_JOB = 1.5
_OVERVIEW_SECONDS = 6.0


def is_method(job: str) -> bool:
    return job not in JOBS and not job.endswith((OVERVIEW, REFITS))


def method_of(job: str) -> str:
    """The method whose final model a job needs, or the job itself."""
    return job.removesuffix(OVERVIEW).removesuffix(REFITS)


def all_methods(recipe: Recipe, cohort: CohortMetadata, extras: Iterable[str]) -> list[Method]:
    """The recipe's methods, the short forms that come with the penalised logistic model, and what the extras need."""
    names = [method.name for method in methods_of(recipe)]
    if "penalised-logistic" in names:
        names += [
            name
            for name, size in SHORT_FORMS.items()
            if len(recipe.selection.force) <= size < len(cohort.predictors)
        ]
    for job in extras:
        if job in JOBS:
            paper = JOBS[job][0]
            compared = paper.comparisons(FitContext(cohort, recipe, recipe.seed)).values()
            names += [paper.method, *(name for group in compared for name in group)]
        else:
            names.append(method_of(job))
    return [method_named(name) for name in dict.fromkeys(names)]


def plan(recipe: Recipe, cohort: CohortMetadata, splits: Codes, extras: Iterable[str] = ()) -> list[Task]:
    """One search comes first, so that there is a curve to watch; then the quickest methods."""
    methods, own = all_methods(recipe, cohort, extras), methods_of(recipe)
    tasks = [Task(method.name) for method in own if method.selects][:1]
    for method in sorted(methods, key=lambda method: (method not in own, guess(method.name, recipe, cohort))):
        tasks += tasks_of(method.name, splits)
    names = [method.name for method in methods]
    tasks += [Task(published_job(paper)) for paper in PAPERS.values() if paper.method in names]
    return list(dict.fromkeys(tasks + [Task(job) for job in extras if not is_method(job)]))


def revision_of(job: str) -> int:
    """The revision of the algorithm behind a job, which rises when a release changes its results."""
    return method_named(JOBS[job][0].method if job in JOBS else method_of(job)).revision


def guess(job: str, recipe: Recipe, cohort: CohortMetadata) -> float:
    """Seconds on one core for one task of a job."""
    if job in JOBS:
        return _FITS_A_PAPER_JOB * guess(JOBS[job][0].method, recipe, cohort)
    if job.endswith(OVERVIEW):
        return _OVERVIEW_SECONDS
    method, fits = method_named(method_of(job)), 1
    if job.endswith(REFITS):
        method, fits = replace(method, selector=None), N_REFITS
    return fits * method.seconds(cohort.rows, len(cohort.variables), recipe)


def label_of(job: str) -> str:
    if job in JOBS:
        return f"The {job.replace('-', ' ')}"
    if is_method(job):
        return method_named(job).label
    return (
        "The overview of what drives the model"
        if job.endswith(OVERVIEW)
        else "The range around a patient's risk"
    )


def check_methods(recipe: Recipe, cohort: CohortMetadata) -> None:
    """Building each method checks the recipe's names against the cohort, before any worker starts."""
    context = FitContext(cohort, recipe, recipe.seed)
    context.positions((*recipe.directions, *recipe.selection.force))
    for method in methods_of(recipe):
        method.build(context)
