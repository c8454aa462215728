"""Matching a file's columns, units and categories to a model's inputs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
import pandas as pd

from engine.arrays import Floats
from engine.bedside.portable.model_file import ModelFile, ModelInput, Unit
from engine.cohort.assembly.derived import unit_key
from engine.cohort.measurements import recognise
from engine.cohort.new_data.row_checks import set_aside_unreadable
from engine.cohort.units import quantity_named, unit_in, without_unit
from engine.errors import InputError
from engine.recipe import Source
from engine.recipe.base import Spec
from engine.tables import Column, Table, as_categories, level_finder, level_key
from engine.tables.lookup import find
from engine.text import listed, quoted

_ANSWERS = [{"yes", "y", "true", "t", "1"}, {"no", "n", "false", "f", "0"}]


class ColumnMatch(Spec):
    """Where an input is in a file. With no `column` it is not recorded there, and with no `unit` it is as stated.

    `levels` gives the model's category for each of the file's that is spelt otherwise.
    """

    column: str | None = None
    unit: str | None = None
    levels: dict[str, str] = {}


@dataclass(frozen=True)
class Matched:
    """A file's rows as a model takes them. `faults` and `strange` hold a position and what is wrong there.

    A `strange` category has been blanked. `notes` say what was converted or assumed.
    """

    table: Table
    rows: Floats
    faults: list[tuple[int, str]]
    strange: list[tuple[int, int, str]]
    notes: list[str]


def column_for(item: ModelInput, columns: Mapping[str, Column], guess: bool = False) -> str | None:
    """The one column with this input's name, or that name in another unit.

    A `guess` also takes another name for the same measurement. It may be the donor's, so a person must see it.
    """
    names = {level_key(name) for name in (item.name, item.label, item.title)}
    measurement = recognise(item.name) if guess else None
    tests: list[Callable[[Column], object]] = [
        lambda column: column.name == item.name,
        lambda column: level_key(column.name) in names,
        lambda column: level_key(without_unit(column.name)) in names | {level_key(without_unit(item.name))},
        lambda column: measurement and recognise(column.name) is measurement,
    ]
    found = next(filter(None, ([name for name in columns if test(columns[name])] for test in tests)), [])
    return found[0] if len(found) == 1 else None


def column_unit(item: ModelInput, column: Column) -> str | None:
    """The column's own unit. Under the model's own header, the unit that the study gave it stands."""
    if column.unit or column.name == item.name:
        return column.unit
    quantity = quantity_named(item.name) or quantity_named(item.label) or quantity_named(column.name)
    return unit_in(column.name, quantity) if quantity else None


def level_for(item: ModelInput, text: str) -> int | None:
    """The code of the category that a cell means. "Y", "yes" and "1" are one answer."""
    if (code := level_finder(item.levels)(text)) is not None:
        return code
    sides = [[level_key(level) in side for level in item.levels] for side in _ANSWERS]
    if len(item.levels) == 2 and all(map(any, sides)):
        return next(
            (at.index(True) for at, side in zip(sides, _ANSWERS, strict=True) if level_key(text) in side),
            None,
        )
    return None


def matched(
    model: ModelFile, source: Source, read: Callable[[Source], Table], given: Mapping[str, ColumnMatch]
) -> Matched:
    """`given` holds what the user has said, by input. The rest are matched by name."""
    source = source.changed(keep_bad_rows=True)

    def read_as(columns: Mapping[str, str | None]) -> Table:
        specs = {
            name: item.reading.changed(type="category" if item.levels else "number")
            for item in model.inputs
            if (name := columns[item.name])
        }
        for name, spec in source.columns.items():
            specs[name] = spec.changed(type=specs[name].type) if name in specs else spec
        return read(source.changed(columns=specs))

    table = read_as(own := {item.name: item.name for item in model.inputs})
    if (columns := _columns(model, table, given, PurePath(source.path).name)) != own:
        table = read_as(columns)
    table, unreadable = set_aside_unreadable(table)
    result = Matched(table, np.full((len(table.frame), len(model.inputs)), np.nan), [], [], [])
    result.faults.extend((table.frame.index.get_loc(row), why) for row, why in table.bad_rows.items())
    for at, item in enumerate(model.inputs):
        if (name := columns[item.name]) is None:
            result.notes.append(f"{item.label} is not in this file, so it counts as not measured.")
            continue
        if problem := table.columns[name].problem:
            raise InputError(problem)
        result.faults.extend((row, f"{name}: {fault}") for row, fault in unreadable.get(name, {}).items())
        take = _take_category if item.levels else _take_number
        take(result, at, item, name, given.get(item.name, ColumnMatch()))
    return result


def _columns(
    model: ModelFile, table: Table, given: Mapping[str, ColumnMatch], file: str
) -> dict[str, str | None]:
    columns: dict[str, str | None] = {}
    for item in model.inputs:
        if (match := given.get(item.name)) and "column" in match.model_fields_set:
            columns[item.name] = match.column and find(match.column, table.columns, item.label)
        elif name := column_for(item, table.columns):
            columns[item.name] = name
    required = {model.inputs[at].name for at in model.required}
    if absent := [
        item.name
        for item in model.inputs
        if item.name not in columns or (item.name in required and not columns[item.name])
    ]:
        raise UnmatchedError(f"{file} lacks {listed(absent)}, which the model needs.")
    taken = [name for name in columns.values() if name]
    if twice := [name for name in taken if taken.count(name) > 1]:
        raise InputError(f'"{twice[0]}" is matched to two of the model\'s inputs. Choose it for one.')
    return columns


class UnmatchedError(InputError):
    """Some inputs have no column. The caller may add how to name one."""


def _take_number(result: Matched, at: int, item: ModelInput, name: str, match: ColumnMatch) -> None:
    column, values = result.table.columns[name], result.table.frame[name].to_numpy(float)
    unit = match.unit or column_unit(item, column)
    if unit and (item.unit or match.unit) and unit_key(unit) != unit_key(item.unit or ""):
        values = _unit(item, name, unit).to_model(values)
        result.notes.append(f"{name}: converted from {unit} to {item.unit}.")
    elif not unit and item.unit and name != item.name:
        result.notes.append(f"{name} states no unit, and was taken to be in {item.unit}.")
    if codes := [code for code in column.proposed_missing if len(values) > 1]:
        result.notes.append(
            f"{name}: {listed(codes)} may be a code for a missing value, but was used as it is."
        )
    result.rows[:, at] = values


def _unit(item: ModelInput, name: str, unit: str) -> Unit:
    for accepted in item.units:
        if unit_key(accepted.name) == unit_key(unit):
            return accepted
    wanted = " or ".join(each.name for each in item.units) or item.unit or "the unit that its study used"
    raise InputError(f'"{name}" is in {unit}, but the model takes {wanted}. Convert it.')


def _take_category(result: Matched, at: int, item: ModelInput, name: str, match: ColumnMatch) -> None:
    places, texts = pd.factorize(as_categories(result.table.frame[name]))
    said = {level_key(theirs): ours for theirs, ours in match.levels.items()}
    if unknown := [ours for ours in said.values() if level_for(item, ours) is None]:
        raise InputError(
            f"{item.label} has no category {quoted(unknown[0])}. It has {listed(item.levels, 12)}."
        )
    codes = [level_for(item, said.get(level_key(text), text)) for text in texts]
    result.rows[:, at] = np.array([*codes, None], float)[places]
    for row in np.flatnonzero(np.isnan(result.rows[:, at]) & (places >= 0)).tolist():
        result.strange.append((row, at, str(texts[places[row]])))
