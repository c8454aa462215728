"""New patients' files, taken through the same steps as the cohort was."""

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from engine.cohort.assembly import add_scores, assemble
from engine.cohort.derived import unit_key
from engine.cohort.description import Description
from engine.cohort.linking import MAIN, Assembly, trusted
from engine.cohort.names import find, listed
from engine.errors import InputError
from engine.recipe import CohortRecipe, ColumnSpec, DerivedScore, Join, Source
from engine.tables import Column, Table, level_key, read_table

_BY_DAY = re.compile(r"_day_-?\d+$")


def read_patients(
    recipe: CohortRecipe, cohort: Description, needed: list[str], path: Path, tables: Mapping[str, Path]
) -> tuple[pd.DataFrame, dict[int, list[str]]]:
    """The `needed` variables for each row of the file, and the faults of rows that cannot be scored.

    A variable from a linked table comes from that table's new file in `tables`, or else ready made from
    the main file.
    """
    links = {link.name: link for link in recipe.linked}
    paths = {MAIN: path} | {find(name, links, "a table of this study"): tables[name] for name in tables}
    read = {name: _read_like(file, cohort.readings[name]) for name, file in paths.items()}
    given = [link.changed(source=Source(path=link.name)) for link in recipe.linked if link.name in paths]
    scores, inputs = _scores_to_compute(recipe, cohort, needed, read[MAIN])
    dates = [find(recipe.time_zero, cohort.readings[MAIN], "time zero")] if given and recipe.time_zero else []
    faults = _set_aside_bad_cells(read[MAIN], [*inputs, *dates])
    again = CohortRecipe(
        source=Source(path=MAIN),
        patient=recipe.patient if given else None,
        time_zero=recipe.time_zero,
        # Every row of the file gets one answer, matched or not.
        joins=[link.changed(required=False, keep="nearest") for link in given if isinstance(link, Join)],
        labs=[link for link in given if not isinstance(link, Join)],
        plausible=recipe.plausible,
    )
    assembly = assemble(again, lambda source: read[source.path])
    for name in inputs:
        if name not in assembly.columns:
            _find_among_labs(assembly, name, cohort.origins.get(name), again)
    # A linked table's "Age" must not stand in for the main table's.
    if absent := [
        name
        for name in inputs
        if name not in assembly.columns or assembly.origin.get(name) not in (None, cohort.origins.get(name))
    ]:
        raise InputError(
            f"{path.name} lacks {listed(absent)}, which the model needs. Add each column, with blank cells "
            "where it was not measured."
        )
    for name in inputs:
        trusted(name, assembly, "a variable")
    add_scores(assembly, scores, recipe.plausible)
    return assembly.frame[needed], faults


def _scores_to_compute(
    recipe: CohortRecipe, cohort: Description, needed: list[str], main: Table
) -> tuple[list[DerivedScore], list[str]]:
    """The scores that the file does not hold ready made, and every column that must come from a file."""
    scores: list[DerivedScore] = []
    inputs = list(needed)
    # Last first, since one score can be a part of the next.
    for score in reversed(recipe.scores):
        if score.column in inputs and score.column not in main.columns:
            scores.insert(0, score)
            parts = [find(part.column, cohort.readings[MAIN], score.column) for part in score.inputs.values()]
            inputs = [name for name in dict.fromkeys(inputs + parts) if name != score.column]
    return scores, inputs


def _set_aside_bad_cells(main: Table, names: list[str]) -> dict[int, list[str]]:
    """Turns each column's unreadable cells into faults of their rows, so that the other rows are scored."""
    faults = defaultdict(list)
    for name in names:
        if (column := main.columns.get(name)) and column.problem and column.unreadable:
            for row, text in column.unreadable.items():
                faults[int(np.searchsorted(main.frame.index, row))].append(
                    f'{name}: "{text}" is not a {column.type}.'
                )
            main.columns[name] = column.changed(problem=None)
    return dict(faults)


def _find_among_labs(assembly: Assembly, name: str, origin: str | None, recipe: CohortRecipe) -> None:
    """A long table may spell a test in another case, and a test or day that nobody had is not measured."""
    for labs in recipe.labs:
        if labs.name == origin and (labs.test or _BY_DAY.search(name)):
            spellings = (name, name.removesuffix(f" ({origin})"))
            theirs = [other for other, table in assembly.origin.items() if table == origin]
            alike = [other for other in theirs if level_key(other) in map(level_key, spellings)]
            values = assembly.frame.reindex(columns=alike[:1] or [name])
            assembly.add(values, [Column(name=name, label=name, type="number")], labs.name)


def _read_like(path: Path, readings: dict[str, ColumnSpec]) -> Table:
    """Columns are matched by name, whatever their letter case, and take the cohort's spelling."""
    # Without the cohort's units, so that the file's own can be checked against them.
    specs = {name: spec.changed(unit=None) for name, spec in readings.items()}
    table = read_table(Source(path=str(path), columns=specs))
    spelling = {level_key(name): name for name in readings if name not in table.columns}
    renamed = {name: spelling.pop(level_key(name)) for name in table.columns if level_key(name) in spelling}
    if renamed:
        specs |= {theirs: specs[ours] for theirs, ours in renamed.items()}
        table = read_table(Source(path=str(path), columns=specs))
    columns = {}
    for theirs, column in table.columns.items():
        name = renamed.get(theirs, theirs)
        unit = readings[name].unit if name in readings else None
        if unit and column.unit and unit_key(unit) != unit_key(column.unit):
            problem = (
                f'"{theirs}" is in {column.unit} in {path.name}, but the model expects {unit}. Convert it.'
            )
            column = column.changed(problem=problem, unreadable={})
        columns[name] = column.changed(name=name, unit=unit or column.unit)
    return Table(table.frame.rename(columns=renamed), columns, table.receipt)
