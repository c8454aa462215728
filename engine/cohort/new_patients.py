"""New patients, typed or in a file, taken through the same steps as the cohort was."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from engine.cohort.assembly import add_scores, assemble
from engine.cohort.description import Description
from engine.cohort.linking import MAIN, Assembly, trusted
from engine.cohort.names import find, listed
from engine.cohort.rereading import read_like
from engine.errors import InputError
from engine.recipe import CohortRecipe, DerivedScore, Join, Source
from engine.tables import Column, Table, level_key

_BY_DAY = re.compile(r"_day_-?\d+$")

Remarks = dict[int, list[str]]


@dataclass(frozen=True)
class Patients:
    """`frame` has the needed variables and their parts. By position, `faults` refuse a row and `notes` do not.

    `names` holds each row's identifier, if its file has one.
    """

    frame: pd.DataFrame
    faults: Remarks = field(default_factory=dict)
    notes: Remarks = field(default_factory=dict)
    names: pd.Series | None = None


def typed_patients(
    recipe: CohortRecipe, cohort: Description, needed: list[str], values: pd.DataFrame
) -> Patients:
    """`values` has a column for each raw input, in the cohort's units."""
    main = _with_values(Table(values[[]], {}, ()), cohort, values)
    return _through_recipe(recipe, cohort, needed, {MAIN: main}, "The form")


def read_patients(
    recipe: CohortRecipe,
    cohort: Description,
    needed: list[str],
    path: Path,
    tables: Mapping[str, Path],
    shared: Mapping[str, object] | None = None,
) -> Patients:
    """One patient for each row of the file. `shared` values, such as a donor's, go to every row.

    A variable from a linked table comes from that table's new file in `tables`, or else ready made from
    the main file.
    """
    links = {link.name: link for link in recipe.linked}
    paths = {MAIN: path} | {find(name, links, "a table of this study"): tables[name] for name in tables}
    read = {name: read_like(Source(path=str(file)), cohort.readings[name]) for name, file in paths.items()}
    read[MAIN] = _with_values(read[MAIN], cohort, pd.DataFrame(dict(shared or {}), read[MAIN].frame.index))
    return _through_recipe(recipe, cohort, needed, read, path.name)


def raw_inputs(
    recipe: CohortRecipe, cohort: Description, needed: list[str], at_hand: Collection[str] = ()
) -> tuple[list[DerivedScore], list[str]]:
    """The scores to compute, and the columns to be given. A score `at_hand` stands only if its parts are not."""
    scores: list[DerivedScore] = []
    inputs = list(needed)
    # Last first, since one score can be a part of the next.
    for score in reversed(recipe.scores):
        if score.column in inputs:
            parts = [find(part.column, cohort.readings[MAIN], score.column) for part in score.inputs.values()]
            if score.column not in at_hand or all(part in at_hand for part in parts):
                scores.insert(0, score)
                at = inputs.index(score.column)
                inputs = list(dict.fromkeys(inputs[:at] + parts + inputs[at + 1 :]))
    return scores, inputs


def _with_values(table: Table, cohort: Description, values: pd.DataFrame) -> Table:
    known = {variable.name: variable for variable in (*cohort.variables, *cohort.parts)}
    columns = {
        name: Column(name=name, label=name, type=known[name].kind, unit=known[name].unit) for name in values
    }
    frame = table.frame.drop(columns=values.columns, errors="ignore")
    return Table(pd.concat([frame, values], axis=1), table.columns | columns, table.receipt)


def _through_recipe(
    recipe: CohortRecipe, cohort: Description, needed: list[str], read: dict[str, Table], origin: str
) -> Patients:
    given = [link.changed(source=Source(path=link.name)) for link in recipe.linked if link.name in read]
    scores, inputs = raw_inputs(recipe, cohort, needed, read[MAIN].columns)
    computed = [score.column for score in scores]
    main = read[MAIN] = Table(
        read[MAIN].frame.drop(columns=computed, errors="ignore"),
        {name: column for name, column in read[MAIN].columns.items() if name not in computed},
        (),
    )
    dates = [find(recipe.time_zero, cohort.readings[MAIN], "time zero")] if given and recipe.time_zero else []
    faults = _set_aside_bad_cells(main, [*inputs, *dates])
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
            f"{origin} lacks {listed(absent)}, which the model needs. Add each column, with blank cells "
            "where it was not measured."
        )
    for name in inputs:
        trusted(name, assembly, "a variable")
    add_scores(assembly, scores, recipe.plausible)
    identifiers = [name for name, column in main.columns.items() if column.type == "identifier"]
    # A column with no header only counts the rows.
    identifier = min(identifiers, key=lambda name: (name != recipe.patient, name == "Column 1"), default=None)
    return Patients(
        assembly.frame[list(dict.fromkeys([*needed, *inputs]))],
        faults,
        _blanked(main.frame, assembly.frame, inputs, cohort) if recipe.plausible else {},
        main.frame[identifier] if identifier else None,
    )


def _blanked(before: pd.DataFrame, after: pd.DataFrame, names: list[str], cohort: Description) -> Remarks:
    notes = defaultdict(list)
    for name in (name for name in names if name in before):
        for at in np.flatnonzero(before[name].notna().to_numpy() & after[name].isna().to_numpy()).tolist():
            notes[at].append(
                f"{cohort.label_of(name)}: {before[name].iat[at]:g} is outside this study's plausible range, "
                "so it was not used."
            )
    return dict(notes)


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
