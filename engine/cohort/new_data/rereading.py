"""Reading a later file as the cohort's file was read: the same names, types and units."""

from dataclasses import replace
from pathlib import PurePath

from engine.cohort.assembly.derived import unit_key
from engine.cohort.assembly.steps import Reader
from engine.cohort.units import quantity_named, unit_in, without_unit
from engine.recipe import CohortRecipe, ColumnSpec, Source
from engine.tables import Column, Note, Table, level_key, read_table


def like_the_studys(source: Source, recipe: CohortRecipe, table: str) -> Source:
    """A later file for one of the recipe's tables, given where no setting of the reading can be changed."""
    own = next((link.source for link in recipe.linked if link.name == table), recipe.source)
    return source.changed(adjustable=False, one_row_a_record=own and own.one_row_a_record)


def read_like(source: Source, readings: dict[str, ColumnSpec], read: Reader = read_table) -> Table:
    """Columns take the cohort's spelling, and a common lab's values take the cohort's unit."""
    # Without the cohort's units, so that the file's own can be checked against them.
    specs = {name: spec.changed(unit=None) for name, spec in readings.items()} | source.columns
    table = read(source.changed(columns=specs))
    renamed = _matches(table, readings)
    if renamed:
        table = read(
            source.changed(columns=specs | {theirs: specs[ours] for theirs, ours in renamed.items()})
        )
    frame, columns, receipt = table.frame.rename(columns=renamed), {}, list(table.receipt)
    for theirs, column in table.columns.items():
        name = renamed.get(theirs, theirs)
        unit, quantity = readings[name].unit if name in readings else None, quantity_named(name)
        given = quantity and (quantity.named(column.unit) or unit_in(theirs, quantity))
        wanted = quantity and (quantity.named(unit) or unit_in(name, quantity))
        if quantity and given and wanted and column.type == "number":
            # Under the cohort's own header, the unit that the user gave it stands, right or wrong as the header is.
            if given != wanted and (theirs != name or column.unit):
                frame[name] = quantity.convert(frame[name], given, wanted)
                said = f"{name}: converted from {given} to {wanted}."
                receipt.append(Note(column=name, kind="converted", count=frame[name].count(), sentence=said))
        elif unit and column.unit and unit_key(unit) != unit_key(column.unit):
            problem = f'"{theirs}" is in {column.unit} in {PurePath(source.path).name}, but the model expects {unit}.'
            column = column.changed(problem=f"{problem} Convert it.", unreadable={}, ambiguous={})
        columns[name] = column.changed(name=name, unit=unit or column.unit)
    return replace(table, frame=frame, columns=columns, receipt=tuple(receipt))


def _matches(table: Table, readings: dict[str, ColumnSpec]) -> dict[str, str]:
    """The cohort's name for each column that differs from it only in letter case, or in a known unit."""
    absent = {level_key(name): name for name in readings if name not in table.columns}
    strangers = [name for name in table.columns if name not in readings]
    renamed = {name: absent.pop(level_key(name)) for name in strangers if level_key(name) in absent}
    labs = {_lab_key(name, readings[name]): name for name in absent.values()}
    for name in strangers:
        if name not in renamed and (key := _lab_key(name, table.columns[name])) and key in labs:
            renamed[name] = labs.pop(key)
    return renamed


def _lab_key(name: str, column: Column | ColumnSpec) -> str | None:
    quantity = quantity_named(name)
    unit = quantity and (unit_in(name, quantity) or quantity.named(column.unit))
    return level_key(without_unit(name)) if unit else None
