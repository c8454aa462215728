"""First guesses at how tables belong together. They go into the recipe, where the user sees them."""

import math
import re
from pathlib import PurePosixPath
from typing import Literal

import numpy as np

from engine.cohort.assembly.linking import patient_codes
from engine.cohort.assembly.steps import Reader, start
from engine.cohort.leakage.by_name import NOT_TIME_ZERO
from engine.errors import InputError
from engine.recipe import CohortRecipe, Join, Labs, Source
from engine.recipe.cohort import LinkedTable
from engine.tables import Table
from engine.tables.lookup import find
from engine.text import words

Kind = Literal["joins", "labs"]

_TIME = re.compile(r"\b(time|days?|hours?|offset|elapsed)\b")
_ROWS_A_PATIENT_IN_A_SERIES = 1.5
_SAMPLED_ROWS = 50_000
# A record that runs until death or discharge gives the outcome away, so only its start is proposed.
_FIRST_HOURS = 48


def propose_links[AnyRecipe: CohortRecipe](
    recipe: AnyRecipe, sources: list[Source], read: Reader, kind: Kind | None = None
) -> AnyRecipe:
    """The recipe with each new table linked, as `kind` or else as its shape suggests."""
    if recipe.source is None:
        raise InputError("The study has no main table yet.")
    main = read(recipe.source)
    for source in sources:
        table, name = read(source), PurePosixPath(source.path).name.partition(".")[0]
        while name in [link.name for link in recipe.linked]:
            name += "'"
        ours, theirs = _shared_patients(main, table, recipe.patient)
        times = _of_type(table, "date") + [
            each for each in _of_type(table, "number") if _TIME.search(words(each))
        ]
        in_series = len(table.frame) > _ROWS_A_PATIENT_IN_A_SERIES * table.frame[theirs].nunique()
        recipe, link = recipe.changed(patient=ours), LinkedTable(name=name, source=source, patient=theirs)
        time = next(iter(times), None) if in_series or kind == "labs" else None
        if kind == "labs" and time is None:
            raise InputError(f"{name} has no column of dates or times. Correct its columns' types first.")
        if time and table.columns[time].type == "date" and recipe.time_zero is None:
            recipe = recipe.changed(time_zero=_first_date(main))
        if time is None or kind == "joins":
            recipe = recipe.changed(joins=[*recipe.joins, Join(**dict(link), date=time)])
        else:
            recipe = recipe.changed(labs=[*recipe.labs, _labs(link, table, time, main)])
    return recipe


def relinked[AnyRecipe: CohortRecipe](
    recipe: AnyRecipe, link: LinkedTable, role: Kind | Literal["main"] | None, read: Reader
) -> AnyRecipe:
    """The recipe with one linked table given another role, or none."""
    if role == "main":
        return _promoted(recipe, link, read)
    rest = {
        kind: [each for each in getattr(recipe, kind) if each.name != link.name] for kind in ("joins", "labs")
    }
    return propose_links(recipe.changed(**rest), [link.source] if role else [], read, role)


def _promoted[AnyRecipe: CohortRecipe](recipe: AnyRecipe, link: LinkedTable, read: Reader) -> AnyRecipe:
    """The linked table and the main one change places. Every other link keeps its settings."""
    if recipe.source is None:
        raise InputError("The study has no main table yet.")
    patient = start(recipe, read(recipe.source)).patient
    kept = {
        # One that left its patient column unnamed took the name from the old main table.
        kind: [
            each.changed(patient=each.patient or patient)
            for each in getattr(recipe, kind)
            if each.name != link.name
        ]
        for kind in ("joins", "labs")
    }
    swapped = recipe.changed(source=link.source, patient=link.patient or patient, **kept)
    swapped = propose_links(swapped, [recipe.source], read)
    joins, zero = list(swapped.joins), recipe.time_zero
    if len(joins) > len(kept["joins"]):
        # First, since it may hold the time zero that the others count from.
        demoted = joins.pop()
        joins.insert(0, demoted.changed(patient=patient or demoted.patient))
        if demoted.date is None:
            return swapped.changed(joins=joins)
    if zero and zero not in read(link.source).columns:
        zero = _first_date(read(link.source))
    return swapped.changed(joins=joins, time_zero=zero or swapped.time_zero)


def _first_date(main: Table) -> str | None:
    return next((each for each in _of_type(main, "date") if not NOT_TIME_ZERO.search(words(each))), None)


def _of_type(table: Table, kind: str) -> list[str]:
    return [name for name, column in table.columns.items() if column.type == kind]


def _shared_patients(main: Table, other: Table, named: str | None) -> tuple[str, str]:
    """The pair of identifier columns with the most values in common."""

    def overlap(pair: tuple[str, str]) -> int:
        ours, theirs = patient_codes(main.frame[pair[0]], other.frame[pair[1]].head(_SAMPLED_ROWS))
        return len(np.intersect1d(ours[ours >= 0], theirs))

    def candidates(table: Table) -> list[str]:
        return _of_type(table, "identifier") or list(table.columns)[:1]

    pairs = [
        (ours, theirs)
        for ours in ([find(named, main.columns, "the patient")] if named else candidates(main))
        for theirs in candidates(other)
    ]
    return max(pairs, key=overlap)


def _labs(link: LinkedTable, table: Table, time: str, main: Table) -> Labs:
    labs = Labs(**dict(link), time=time)
    numbers = [name for name in _of_type(table, "number") if name not in (time, link.patient)]
    categories = _of_type(table, "category")
    if categories and 1 <= len(numbers) <= 3:
        test = max(categories, key=lambda name: len(table.frame[name].cat.categories))
        labs = labs.changed(test=test, value=max(numbers, key=lambda name: table.frame[name].nunique()))
        # A one-off entry such as age, which the main table has too, would be asked for twice at the bedside.
        results, patients = table.frame[test].value_counts(sort=False), table.frame[link.patient].nunique()
        once = [name for name, count in results.items() if count <= patients]
        labs = labs.changed(ignore=[name for name in once if name in main.columns])
    if "hour" in words(time) or any(note.column == time and note.kind == "hours" for note in table.receipt):
        # A clock that starts at admission: nothing precedes time zero, so the window follows it.
        latest = min(table.frame[time].max(), _FIRST_HOURS)
        labs = labs.changed(unit="hours", end=math.ceil(latest) if table.frame[time].min() >= 0 else 0)
    return labs
