"""Comparing lab windows: each is a run of its own, with the liver paper's forest."""

from dataclasses import dataclass
from functools import cache

from engine.cohort.assembly.labs import describe_window
from engine.cohort.assembly.steps import Reader
from engine.cohort.holdout import study_cohort
from engine.errors import InputError
from engine.recipe import Recipe
from engine.store.jobs import ValidationJob
from engine.studies.run import Run
from engine.studies.study import Study
from engine.validation.comparison import ValidationResult

METHOD = "random-forest"


@dataclass(frozen=True)
class Window:
    recipe: Recipe
    run: Run | None

    @property
    def label(self) -> str:
        return describe_window(self.recipe.labs[0]).capitalize()

    @property
    def result(self) -> ValidationResult | None:
        finished = self.run.finished_methods(comparators=True) if self.run else []
        return next(
            (self.run.result(method) for method in finished if self.run and method.name == METHOD), None
        )


def with_window(recipe: Recipe, start: float, end: float) -> Recipe:
    return recipe.changed(labs=[labs.changed(start=start, end=end) for labs in recipe.labs])


def compared_windows(study: Study, recipe: Recipe) -> list[Window]:
    """The recipe's windows to compare, each with its run if it has been started."""
    if recipe.windows and not recipe.labs:
        raise InputError("There are lab windows to compare, but no table of repeated measurements.")
    variants = [with_window(recipe, *window) for window in recipe.windows]
    return [Window(variant, study.run_of(variant)) for variant in variants]


def prepare_windows(study: Study, recipe: Recipe, read: Reader | None = None) -> list[Run]:
    if read is None:
        sources = {source.path: source for source in recipe.sources}
        table = cache(lambda path: study.read(sources[path]))
        read = lambda source: table(source.path)  # noqa: E731
    runs = []
    for window in compared_windows(study, recipe):
        variant = window.recipe.changed(methods=[METHOD])
        cohort = study_cohort(variant, read)
        run = study.run_of(variant, cohort) or study.prepare(variant, cohort, latest=False)
        # As an extra, so that the study's own window keeps its candidates and its recommendation.
        run.ask_for(ValidationJob(METHOD))
        runs.append(run)
    return runs
