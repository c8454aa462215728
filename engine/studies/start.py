"""From a recipe and its files to a study folder with a run ready to start."""

from functools import partial
from pathlib import Path

from engine.cohort.holdout import study_cohort
from engine.recipe import Recipe
from engine.studies.plan import check_methods
from engine.studies.run import Run
from engine.studies.study import Study
from engine.tables import read_table


def prepare_study(recipe: Recipe, data_folder: Path | str, out: Path | str) -> Run:
    """The recipe's paths are relative to `data_folder`. Nothing is written unless the recipe is sound.

    If `out` is already a study, it takes the new recipe and keeps the runs that it has.
    """
    data_folder, out = Path(data_folder), Path(out)
    cohort = study_cohort(recipe, partial(read_table, folder=data_folder))
    check_methods(recipe, cohort.description)
    if recipe.outcome and recipe.outcome.event is None:
        recipe = recipe.changed(outcome=recipe.outcome.changed(event=cohort.description.event_value))
    study = Study(out) if (out / "study.json").exists() else Study.create(out, recipe.name)
    study.adopt(recipe, data_folder)
    return study.prepare(cohort=cohort)
