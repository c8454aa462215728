"""Which tasks a run consists of, in what order, and how long they might take."""

from collections.abc import Iterable

from engine.cohort.description import Description
from engine.models.catalogue import Method, method_named, methods_of
from engine.models.setting import Setting
from engine.models.training import Codes
from engine.papers import JOBS, PAPERS, experiments_job, published_job
from engine.recipe import Recipe
from engine.validation.tasks import Task, tasks_of

# A paper's protocol or experiments take about as long as this many validated fits.
_FITS_A_PAPER_JOB = 1.5


def all_methods(recipe: Recipe, cohort: Description, papers: Iterable[str]) -> list[Method]:
    """The recipe's methods, then the comparators of the papers whose experiments were asked for."""
    names = [method.name for method in methods_of(recipe)]
    for paper in (PAPERS[name] for name in papers):
        compared = paper.comparisons(Setting(cohort, recipe, recipe.seed)).values()
        names += [paper.method, *(name for group in compared for name in group)]
    return [method_named(name) for name in dict.fromkeys(names)]


def plan(recipe: Recipe, cohort: Description, splits: Codes, papers: Iterable[str] = ()) -> list[Task]:
    """One search comes first, so that there is a curve to watch; then the quickest methods."""
    methods, own = all_methods(recipe, cohort, papers), methods_of(recipe)
    tasks = [Task(method.name) for method in own if method.selects][:1]
    for method in sorted(methods, key=lambda method: (method not in own, guess(method.name, recipe, cohort))):
        tasks += tasks_of(method.name, splits)
    names = [method.name for method in methods]
    tasks += [Task(published_job(paper)) for paper in PAPERS.values() if paper.method in names]
    tasks += [Task(experiments_job(PAPERS[name])) for name in papers]
    return list(dict.fromkeys(tasks))


def guess(job: str, recipe: Recipe, cohort: Description) -> float:
    """Seconds on one core for one task of a method, or for a paper's job."""
    if job in JOBS:
        return _FITS_A_PAPER_JOB * guess(JOBS[job][0].method, recipe, cohort)
    return method_named(job).seconds(cohort.rows, len(cohort.variables), recipe)


def check_methods(recipe: Recipe, cohort: Description) -> None:
    """Building each method checks the recipe's names against the cohort, before any worker starts."""
    setting = Setting(cohort, recipe, recipe.seed)
    setting.positions((*recipe.directions, *recipe.selection.force))
    for method in methods_of(recipe):
        method.build(setting)
