"""Putting a newer export in place of one of a recipe's tables, and what that would change."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from engine.cohort.assembly.corrections import lapsed_warnings
from engine.cohort.assembly.references import absent_columns
from engine.cohort.assembly.steps import Reader, assemble
from engine.cohort.metadata import Cohort, CohortMetadata
from engine.errors import InputError
from engine.recipe import Recipe, Source
from engine.tables import Table
from engine.text import listed

_COHORT_COUNTS: dict[str, Callable[[CohortMetadata], int]] = {
    "Patients in the study": lambda cohort: cohort.patients,
    "Events": lambda cohort: cohort.events,
    "Variables": lambda cohort: len(cohort.predictors),
}


@dataclass(frozen=True)
class Preview:
    """`counts` gives each figure before and after; it is None where it cannot be worked out."""

    counts: dict[str, tuple[int | None, int | None]]
    notes: list[str]
    cautions: list[str]


def successor(old: Source, new: Source, read: Reader) -> Source:
    """The new file with the old one's corrections. Raises InputError if it holds no table.

    What was said of the old file's own cells, such as accepting every unreadable one, does not carry over.
    """
    columns = {
        name: spec.changed(unreadable_as_missing=False, swapped=None) for name, spec in old.columns.items()
    }
    given = new.model_dump(exclude_defaults=True, exclude={"columns", "adjustable"})
    alike = old.changed(
        path=new.path, names_file=new.names_file, encoding=None, unreadable_as_missing=False, columns=columns
    ).changed(**given)
    relaid = alike.changed(sheet=None, header_row=None, row_names=None)
    for source in (alike, alike.changed(encoding=old.encoding), relaid):
        with suppress(InputError):
            read(source)
            return source
    # The settings for reading a file are not at hand until it is in the study.
    read((whole := relaid.changed(keep_columns=(), keep_rows=())).changed(adjustable=False))
    return whole


def replaced(recipe: Recipe, at: int, source: Source) -> Recipe:
    """`at` counts in the order of `recipe.sources`."""
    sources = recipe.sources
    sources[at] = source
    return recipe.with_sources(sources)


def preview(
    recipe: Recipe, at: int, source: Source, read: Reader, cohort_of: Callable[[Recipe], Cohort]
) -> Preview:
    after, new, old = replaced(recipe, at, source), read(source), None
    with suppress(InputError):
        old = read(recipe.sources[at])
    counts: dict[str, tuple[int | None, int | None]] = {
        "Rows in the file": (len(old.frame) if old else None, len(new.frame)),
        "Columns": (len(old.columns) if old else None, len(new.columns)),
    }
    absent = absent_columns(after, read)
    cautions = [
        f'"{each.name}" is {" and ".join(each.roles)}, and will be missing. You will be asked what to do.'
        for each in absent
    ]
    if recipe.sources[at].picks and not source.picks:
        cautions.append(
            "The columns and rows that you picked do not fit this file, so all of it will be read."
        )
    if doubted := [name for name, column in new.columns.items() if column.problem]:
        cautions.append(f"You will be asked how to read {listed(doubted)}.")
    if recipe.corrections:
        with suppress(InputError):
            cautions += lapsed_warnings(assemble(after, read))
    if recipe.outcome and recipe.outcome.event:
        was = will = None
        with suppress(InputError):
            was = cohort_of(recipe).metadata
        try:
            will = cohort_of(after).metadata
        except InputError as error:
            cautions = cautions or [f"The study will not run until this is put right: {error}"]
        for title, count in _COHORT_COUNTS.items():
            counts[title] = (count(was) if was else None, count(will) if will else None)
    return Preview(counts, _column_changes(old, new) if old else [], cautions)


def _column_changes(old: Table, new: Table) -> list[str]:
    shared = [(column, new.columns[name]) for name, column in old.columns.items() if name in new.columns]
    found = {
        "New columns": [name for name in new.columns if name not in old.columns],
        "Columns no longer there": [name for name in old.columns if name not in new.columns],
        "Read as another type": [was.name for was, now in shared if was.type != now.type],
        "In another unit": [was.name for was, now in shared if was.unit != now.unit],
        "Now empty": [
            was.name for was, now in shared if now.missing == len(new.frame) and was.missing < len(old.frame)
        ],
    }
    return [f"{title}: {listed(names)}." for title, names in found.items() if names]
