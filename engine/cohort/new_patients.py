"""New patients' files, taken through the same steps as the cohort was."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from engine.cohort.assembly import assemble
from engine.cohort.description import Description
from engine.cohort.linking import MAIN
from engine.cohort.names import find, listed
from engine.errors import InputError
from engine.recipe import CohortRecipe, ColumnSpec, Join, Source
from engine.tables import Table, level_key, read_table


def read_patients(
    recipe: CohortRecipe, cohort: Description, needed: list[str], path: Path, tables: Mapping[str, Path]
) -> tuple[pd.DataFrame, dict[int, list[str]]]:
    """The `needed` variables for each row of the file, and the faults of rows that cannot be scored.

    A variable from a linked table comes from that table's new file in `tables`, or else ready made from
    the main file.
    """
    links = {link.name: link for link in recipe.linked}
    paths = {MAIN: path} | {find(name, links, "a table of this study"): tables[name] for name in tables}
    read = {str(path): _read_like(path, cohort.readings[name]) for name, path in paths.items()}
    main = read[str(path)]
    given = [
        link.changed(source=Source(path=str(paths[link.name])))
        for link in recipe.linked
        if link.name in paths
    ]
    again = CohortRecipe(
        source=Source(path=str(path)),
        patient=recipe.patient if given else None,
        time_zero=recipe.time_zero,
        # Every row of the file gets one answer, matched or not.
        joins=[link.changed(required=False, keep="nearest") for link in given if isinstance(link, Join)],
        labs=[link for link in given if not isinstance(link, Join)],
        plausible=recipe.plausible,
        scores=[
            score for score in recipe.scores if score.column in needed and score.column not in main.columns
        ],
    )
    assembly = assemble(again, lambda source: read[source.path])

    origins = {variable.name: variable.origin for variable in cohort.variables}
    # A test that nobody in a new lab file had is simply not measured.
    unmeasured = [
        name
        for name in needed
        if name not in assembly.columns and origins[name] in {labs.name for labs in again.labs}
    ]
    if absent := [name for name in needed if name not in assembly.columns and name not in unmeasured]:
        raise InputError(
            f"{path.name} lacks {listed(absent)}, which the model needs. Add each column, with blank cells "
            "where it was not measured."
        )
    faults = defaultdict(list)
    measured = [name for name in needed if name not in unmeasured]
    for name in dict.fromkeys(part for each in measured for part in assembly.parts.get(each, (each,))):
        column = assembly.columns[name]
        if column.problem and (name not in main.columns or not column.unreadable):
            raise InputError(column.problem)
        for row, text in column.unreadable.items() if column.problem else ():
            faults[int(np.searchsorted(main.frame.index, row))].append(
                f'{name}: "{text}" is not a {column.type}.'
            )
    return assembly.frame.reindex(columns=needed), dict(faults)


def _read_like(path: Path, readings: dict[str, ColumnSpec]) -> Table:
    """Columns are matched by name, whatever their letter case, and take the cohort's spelling."""
    table = read_table(Source(path=str(path), columns=readings))
    spelling = {level_key(name): name for name in readings if name not in table.columns}
    renamed = {name: spelling.pop(level_key(name)) for name in table.columns if level_key(name) in spelling}
    if not renamed:
        return table
    respelt = readings | {theirs: readings[ours] for theirs, ours in renamed.items()}
    table = read_table(Source(path=str(path), columns=respelt))
    columns = [column.changed(name=renamed.get(name, name)) for name, column in table.columns.items()]
    return Table(
        table.frame.rename(columns=renamed), {column.name: column for column in columns}, table.receipt
    )
