"""From a recipe and its files to a study folder with a run ready to start."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from engine.cohort.assembly.steps import assemble
from engine.cohort.holdout import study_cohort
from engine.cohort.outcomes.follow_up import with_stated_unit
from engine.recipe import Recipe, Source
from engine.store.changes import file_name
from engine.store.plan import check_methods
from engine.studies.run import Run
from engine.studies.study import Study
from engine.tables import read_table
from engine.text import listed


def prepare_study(
    recipe: Recipe, data_folder: Path | str, out: Path | str, tell: Callable[[str], object] = lambda _: None
) -> Run:
    """Make a study of a recipe, and return its run, not yet started. Nothing is written unless the recipe is sound.

    Parameters
    ----------
    recipe : Recipe
        The data, outcome and methods.
    data_folder : Path or str
        The folder that the recipe's paths are relative to. The study keeps copies of the files.
    out : Path or str
        The study's folder. If it is already a study, it takes the new recipe and keeps the runs that it has.
    tell : callable, optional
        Given a sentence if the new recipe replaces a file that the study held.

    Raises
    ------
    InputError
        If the files or the recipe are at fault, with a message that says how.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> load_breast_cancer(as_frame=True).frame.iloc[::3, -6:].to_csv("export.csv", index=False)
    >>> outcome = {"column": "target", "event": "0"}
    >>> recipe = Recipe(source={"path": "export.csv"}, outcome=outcome, methods=["logistic"])
    >>> prepare_study(recipe, data_folder=".", out="study").metadata.rows
    190
    """
    data_folder, out = Path(data_folder), Path(out)
    read = partial(read_table, folder=data_folder)
    assembly = assemble(recipe, read)
    recipe = with_stated_unit(recipe, assembly)
    cohort = study_cohort(recipe, read, assembly)
    check_methods(recipe, cohort.metadata)
    if recipe.outcome and recipe.outcome.event is None:
        recipe = recipe.changed(outcome=recipe.outcome.changed(event=cohort.metadata.event_value))
    study = Study(out) if (out / "study.json").exists() else Study.create(out, recipe.name)
    held = study.recipe.sources
    study.adopt(recipe, data_folder)
    taken = study.recipe.sources
    if gone := _only_in(held, taken):
        new = _only_in(taken, held)
        tell(
            f"{out} held {listed(gone)}, "
            + (f"now replaced by {listed(new)}. " if new else "now no longer used. ")
            + "The earlier data and results stay in that folder, in the study's history."
        )
    return study.prepare(cohort=cohort)


def _only_in(these: list[Source], those: list[Source]) -> list[str]:
    """A stored file's folder is named after its content, so the same file under a new name replaces nothing."""
    contents = {Path(source.path).parent for source in those}
    return [file_name(source) for source in these if Path(source.path).parent not in contents]
