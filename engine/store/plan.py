"""Which tasks a run consists of, and in what order. Its `extras` are jobs asked for beyond its recipe's methods."""

from collections.abc import Sequence

from engine.catalogue.context import FitContext
from engine.catalogue.methods import Method, method_named, methods_of, short_forms_of
from engine.cohort.metadata import CohortMetadata
from engine.models.training import Codes
from engine.papers import PAPERS
from engine.recipe import Recipe
from engine.store.jobs import Job, PaperJob, PublishedJob
from engine.validation.tasks import Task, tasks_of


def all_methods(recipe: Recipe, cohort: CohortMetadata, extras: Sequence[Job]) -> list[Method]:
    """The recipe's methods, the short forms that come with them, and what the extras need."""
    names = [method.name for method in methods_of(recipe)]
    forms = short_forms_of(names).items()
    names += [name for name, size in forms if len(recipe.selection.force) <= size < len(cohort.predictors)]
    for job in extras:
        names.append(job.method)
        if isinstance(job, PaperJob):
            compared = job.paper.comparisons(FitContext(cohort, recipe, recipe.seed)).values()
            names += [name for group in compared for name in group]
    return [method_named(name) for name in dict.fromkeys(names)]


def plan(recipe: Recipe, cohort: CohortMetadata, splits: Codes, extras: Sequence[Job] = ()) -> list[Task]:
    """One search comes first, so that there is a curve to watch; then the quickest methods."""
    methods, own = all_methods(recipe, cohort, extras), methods_of(recipe)
    tasks = [Task(method.name) for method in own if method.selects][:1]
    shape = (cohort.rows, len(cohort.variables))
    for method in sorted(methods, key=lambda method: (method not in own, method.seconds(*shape, recipe))):
        tasks += tasks_of(method.name, splits)
    names = [method.name for method in methods]
    tasks += [PublishedJob(paper.name).task for paper in PAPERS.values() if paper.method in names]
    return list(dict.fromkeys(tasks + [job.task for job in extras]))


def check_methods(recipe: Recipe, cohort: CohortMetadata) -> None:
    """Building each method checks the recipe's names against the cohort, before any worker starts."""
    recipe.selection.check()
    context = FitContext(cohort, recipe, recipe.seed)
    context.positions((*recipe.directions, *recipe.selection.force))
    for method in methods_of(recipe):
        method.build(context)
