"""Takes frames through CSV files and a recipe, as a user's exports would go."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from engine.cohort.assembly.steps import assemble
from engine.cohort.build import build_cohort
from engine.recipe import Recipe
from engine.tables import read_table

OTHER = {"name": "other", "source": {"path": "other.csv"}}


def save(path, table):
    path.write_text(table if isinstance(table, str) else table.to_csv(index=False), "utf-8")
    return path


def recipe_of(**settings):
    return Recipe(**{"source": {"path": "main.csv"}, "outcome": {"column": "y"}, **settings})


def assembled(main, other="", **settings):
    with TemporaryDirectory() as folder:
        save(Path(folder, "main.csv"), main)
        save(Path(folder, "other.csv"), other)
        return assemble(recipe_of(**settings), partial(read_table, folder=Path(folder)))


def built(main, other="", **settings):
    return build_cohort(recipe_of(**settings), assembled(main, other, **settings))


def kinds(cohort):
    return {found.column: found.kind for found in cohort.metadata.excluded}


def cells(column):
    return column.astype(object).where(column.notna(), None).tolist()
